import type { ResponseInputContent, ResponseInputItem } from 'openai/resources/responses/responses';
import {
  type Call,
  callsOf,
  canRead,
  type Message,
  type Native,
  type Part,
  type Reasoning,
  type Result,
  sharesPlainState,
  type Turn,
} from '../../core/conversation/index.ts';
import { isOwnId } from '../../core/ids.ts';
import { asObject, asText, type JsonObject } from '../../core/json.ts';
import { isOpenAi, OPENAI_MODEL_ID, type Provider } from '../../core/provider/index.ts';
import type { AdapterRequest } from '../base.ts';
import { argumentsText, legalCallId } from '../functions.ts';
import { contentPartsToText } from '../image.ts';
import { ACKNOWLEDGEMENT, partsOf } from '../prompt.ts';

type TurnItem = Turn['items'][number];

/** OpenAI refuses an id with any other prefix. */
const ID_PREFIXES = new Map(
  Object.entries({
    message: 'msg',
    reasoning: 'rs',
    function_call: 'fc',
    function_call_output: 'fco',
    custom_tool_call: 'ctc',
    custom_tool_call_output: 'ctco',
    tool_search_call: 'tsc',
    tool_search_output: 'tso',
    web_search_call: 'ws',
  }),
);

/** Another model may have called a tool by a name that OpenAI refuses. */
const legalName = (name: string): string => name.replace(/[^\w-]/g, '_').slice(0, 128) || 'unnamed';

const takesOnlyFunctions = ({ quirks }: Provider) => quirks.functionsOnly || quirks.basicResponses;

/** State with no issuer came from plain Codex, and so from OpenAI. */
const readsUnmarkedState = ({ provider, model }: AdapterRequest): boolean =>
  sharesPlainState(provider) ||
  Boolean(provider.wire.mayBeOpenAi && (model.codexEntry || OPENAI_MODEL_ID.test(model.id)));

/** Many chat templates take one system message, first, and no user's message straight after a result. */
export function encodeTurn(request: AdapterRequest, turn: Turn, previous: Turn | undefined, lite: boolean): object[] {
  const { systemFirst, noUserAfterTool } = request.provider.quirks;
  if (systemFirst && turn.role === 'system') return [];
  const items = itemsOf(request, turn, lite);
  const followsTool = turn.role === 'user' && previous?.results.length;
  return noUserAfterTool && followsTool ? [{ type: 'message', ...ACKNOWLEDGEMENT }, ...items] : items;
}

/** Codex's own items, less what another provider put there. */
function itemsOf(request: AdapterRequest, turn: Turn, lite: boolean): object[] {
  // Reasoning is refused without the item that it led to.
  const last = turn.items.findLastIndex((item) => item.type !== 'reasoning');
  const encoded = turn.items.map((item, index) => (index <= last ? encodeItem(request, item, lite) : undefined));
  // An id makes OpenAI look for the reasoning that came with it.
  const lostReasoning = turn.items.some((item, index) => item.type === 'reasoning' && index < last && !encoded[index]);
  const outputs = callsOf(turn).map((call, index) => encodeResult(request, call, turn.results[index] as Result));
  return [...encoded, ...outputs].flatMap((item) => (item ? clean(request, item, lostReasoning) : []));
}

function clean({ provider, model }: AdapterRequest, original: object, lostReasoning: boolean): JsonObject[] {
  const item: JsonObject = { ...original };
  const id = asText(item.id);
  const prefix = ID_PREFIXES.get(asText(item.type));
  const isForeign = isOwnId(id) || lostReasoning;
  if (item.type === 'web_search_call' && isForeign) return [];
  if (prefix && (isForeign || !id.startsWith(`${prefix}_`) || !/^[\w-]{1,64}$/.test(id))) delete item.id;
  if (provider.auth === 'forward' && item.role === 'system') item.role = 'developer';
  if (provider.quirks.systemFirst && (item.role === 'system' || item.role === 'developer')) item.role = 'user';
  if (!model.codexEntry && !isOpenAi({ provider, model })) {
    delete item.internal_chat_message_metadata_passthrough;
    delete item.encrypted_function_args;
  }
  return [item];
}

function encodeItem(request: AdapterRequest, item: TurnItem, lite: boolean): object | undefined {
  if (request.provider.quirks.basicResponses && 'role' in item) return plainMessage(item);
  switch (item.type) {
    case 'message':
      return item.raw ?? encodeMessage(item);
    case 'call':
      if (!item.raw || takesOnlyFunctions(request.provider)) return encodeCall(request, item);
      return {
        ...item.raw,
        call_id: legalCallId(item.id),
        name: 'name' in item.raw ? legalName(item.name) : undefined,
      };
    case 'reasoning':
      return encodeReasoning(request, item);
    case 'native':
      if (item.role === 'developer') return lite ? item.raw : undefined;
      return item.standIn && !canRead(request.provider, item) ? encodeMessage(item.standIn) : item.raw;
  }
}

function encodeReasoning(request: AdapterRequest, item: Reasoning): object | undefined {
  const isOwn = item.issuer === undefined ? readsUnmarkedState(request) : item.issuer === request.issuer;
  const { content: _content, encrypted_content: _envelope, ...visible } = item.raw;
  const state = asObject(item.state);
  return isOwn && (state.encrypted_content || state.content) ? { ...visible, ...state } : undefined;
}

/** What the item says, and nothing that only OpenAI knows. */
function plainMessage(item: Message | Native): ResponseInputItem | undefined {
  const parts = partsOf(item);
  const { role } = (item.type === 'native' && item.standIn) || item;
  return parts.length > 0 ? encodeMessage({ role, parts }) : undefined;
}

function encodeMessage({ role, parts }: Pick<Message, 'role' | 'parts'>): ResponseInputItem {
  return { type: 'message', role, content: role === 'assistant' ? contentPartsToText(parts) : parts.map(encodePart) };
}

function encodePart(part: Part): ResponseInputContent {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  return {
    type: 'input_image',
    image_url: part.url,
    detail: part.detail === 'low' || part.detail === 'high' ? part.detail : 'auto',
  };
}

function encodeCall({ provider, names }: AdapterRequest, call: Call): ResponseInputItem {
  const call_id = legalCallId(call.id);
  if (takesOnlyFunctions(provider))
    return { type: 'function_call', call_id, name: names.nameOf(call), arguments: argumentsText(call) };
  const tool = { call_id, name: legalName(call.name), namespace: call.namespace };
  if (call.kind === 'custom') return { type: 'custom_tool_call', ...tool, input: call.input };
  return { type: 'function_call', ...tool, arguments: argumentsText(call) };
}

function encodeResult(
  { provider }: AdapterRequest,
  call: Call,
  { raw, parts }: Result,
): ResponseInputItem | JsonObject {
  const call_id = legalCallId(call.id);
  const kind = takesOnlyFunctions(provider) ? 'function' : call.kind;
  if (raw && kind === call.kind && !provider.quirks.basicResponses) return { ...raw, call_id };
  if (kind === 'tool_search')
    return { type: 'tool_search_output', call_id, status: 'completed', execution: 'client', tools: [] };
  const output = parts.every((part) => part.type === 'text') ? contentPartsToText(parts) : parts.map(encodePart);
  return { type: kind === 'custom' ? 'custom_tool_call_output' : 'function_call_output', call_id, output };
}

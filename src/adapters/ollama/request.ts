import { callsOf, imagesIn, type Part, type Turn, textPart } from '../../core/conversation/index.ts';
import { asObject, asText, isObject, type JsonObject } from '../../core/json.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { clampEffort, wantedEffort } from '../effort.ts';
import { argumentsObject, declareWith, legalCallId } from '../functions.ts';
import { contentPartsToText, parseDataUrl } from '../image.ts';
import { IMAGES_CAPTION, outputInstruction, ownState, partsOf, systemText, userParts } from '../prompt.ts';
import { standardSchema } from '../schema.ts';

interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  images?: string[];
  thinking?: string;
  tool_calls?: { id: string; function: { name: string; arguments: JsonObject } }[];
  tool_name?: string;
  tool_call_id?: string;
}

/** A recursive schema has no end, so references are followed only this deep. */
const MAX_REFERENCE_DEPTH = 2;

/** Ollama silently drops `$ref`, `oneOf` and `const`, and refuses `false` as a schema. */
function plainSchema({ $defs, definitions = $defs, ...schema }: JsonObject, depth = MAX_REFERENCE_DEPTH): JsonObject {
  return standardSchema(schema, ({ $ref, oneOf, const: only, ...node }) => {
    const referred = depth > 0 && asObject(definitions)[asText($ref).replace(/.*\//, '')];
    if (oneOf) node.anyOf ??= oneOf;
    if (only !== undefined) node.enum = [only];
    if (Array.isArray(node.anyOf)) node.anyOf = node.anyOf.map(asObject);
    if (isObject(node.properties)) {
      node.properties = Object.fromEntries(Object.entries(node.properties).map(([name, is]) => [name, asObject(is)]));
    }
    return isObject(referred) ? { ...plainSchema({ ...referred, definitions }, depth - 1), ...node } : node;
  });
}

const declareTools = declareWith((tool) => ({
  type: 'function',
  function: { ...tool, parameters: plainSchema(tool.parameters) },
}));

/** Ollama's OpenAI endpoint takes these as fields. Its own API ignores them anywhere but among the options. */
const SAMPLING = ['temperature', 'top_p', 'seed', 'stop', 'frequency_penalty', 'presence_penalty'];

function extrasOf({ quirks }: Provider) {
  const { options: given, max_tokens, ...fields } = quirks.extraBody ?? {};
  const options: JsonObject = max_tokens ? { num_predict: max_tokens } : {};
  for (const name of SAMPLING.filter((name) => name in fields)) {
    options[name] = name === 'stop' ? [fields[name]].flat() : fields[name];
    delete fields[name];
  }
  return { fields, options: { ...options, ...asObject(given) } };
}

export function buildRequest(request: AdapterRequest): UpstreamRequest<Message> {
  const { provider, model, output, names, turns } = request;
  // There is no `tool_choice`: the only way to rule out a call is to offer none.
  const tools = request.toolChoice === 'none' ? [] : declareTools(names);
  const { options, fields } = extrasOf(provider);
  // An enforced format rules out tool calls, and the model is not shown it.
  const format = tools.length === 0 && output ? (output === 'json' ? output : output.schema) : undefined;
  const system = systemText(request, output && outputInstruction(output));
  return {
    headers: {},
    fields: {
      model: model.id,
      stream: true,
      // By default Ollama drops old messages from a long prompt, and old tokens during a long reply.
      truncate: false,
      shift: false,
      think: thinkField(request),
      format,
      tools: tools.length > 0 ? tools : undefined,
      options: {
        num_predict: request.maxOutputTokens ?? model.maxOutputTokens,
        ...options,
        ...(!model.remote && { num_ctx: model.contextWindow }),
      },
      ...fields,
    },
    listName: 'messages',
    opening: system ? { role: 'system', content: system } : undefined,
    turns,
    encodeTurn: (turn) => encodeTurn(request, turn),
  };
}

function thinkField({ model, effort: asked }: AdapterRequest): string | false | undefined {
  const wanted = wantedEffort(model, asked);
  if (!wanted) return undefined;
  const effort = wanted === 'none' && !model.efforts?.length ? wanted : clampEffort(model, wanted);
  return effort !== 'none' && (effort === 'minimal' ? 'low' : effort === 'xhigh' ? 'high' : effort);
}

function encodeTurn({ names, issuer }: AdapterRequest, turn: Turn): Message[] {
  if (turn.role === 'system') return [];
  if (turn.role === 'user') return [userMessage(userParts(turn))];
  const calls = callsOf(turn).map((call) => ({
    id: legalCallId(call.id),
    function: { name: names.nameOf(call), arguments: argumentsObject(call) },
  }));
  const thinking = turn.items.map((item) => asText(ownState(item, issuer)?.text)).findLast(Boolean);
  const content = contentPartsToText(turn.items.flatMap(partsOf), '\n\n') || (calls.length > 0 ? '' : '(no reply)');
  const results = turn.results.map(
    ({ parts }, index): Message => ({
      role: 'tool',
      content: contentPartsToText(parts) || '(no output)',
      tool_name: calls[index]?.function.name,
      tool_call_id: calls[index]?.id,
    }),
  );
  // Not every model's renderer shows the images of a tool message.
  const images = imagesIn(turn.results);
  const shown = images.length > 0 ? [userMessage([textPart(IMAGES_CAPTION), ...images])] : [];
  return [
    { role: 'assistant', content, thinking, tool_calls: calls.length > 0 ? calls : undefined },
    ...results,
    ...shown,
  ];
}

function userMessage(parts: Part[]): Message {
  const images = parts.flatMap((part) => (part.type === 'image' && parseDataUrl(part.url)?.base64) || []);
  const text = parts.filter((part) => part.type === 'text');
  return { role: 'user', content: contentPartsToText(text, '\n\n'), images: images.length > 0 ? images : undefined };
}

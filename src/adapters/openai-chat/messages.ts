import type {
  ChatCompletionAssistantMessageParam,
  ChatCompletionContentPart,
  ChatCompletionMessageParam,
} from 'openai/resources/chat/completions';
import { callsOf, type Part, type Turn, textPart } from '../../core/conversation/index.ts';
import { digest } from '../../core/digest.ts';
import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import type { AdapterRequest } from '../base.ts';
import { FIVE_MINUTES } from '../cache.ts';
import type { ChatState } from '../chat-state.ts';
import { argumentsText, legalCallId } from '../functions.ts';
import { contentPartsToText, imagesIn } from '../image.ts';
import { ACKNOWLEDGEMENT, IMAGES_CAPTION, ownState, partsOf, userParts } from '../prompt.ts';

/** Vendors add their reasoning fields to the standard message. */
export type ChatMessage = ChatCompletionMessageParam | (ChatCompletionAssistantMessageParam & JsonObject);

const NO_REASONING = '(no reasoning recorded)';

export function encodeTurn(request: AdapterRequest, turn: Turn, previous?: Turn): ChatMessage[] {
  const messages = messagesOf(request, turn, previous);
  const last = messages.at(-1);
  return last && turn.endsCache ? messages.with(-1, withCacheMarker(last)) : messages;
}

/** Only a part of a message can carry the marker. */
export function withCacheMarker(message: ChatMessage): ChatMessage {
  const { content } = message;
  const parts = typeof content === 'string' ? [{ type: 'text', text: content }] : asObjects(content);
  const marked = parts.with(-1, { ...parts.at(-1), cache_control: FIVE_MINUTES });
  return { ...message, content: marked as unknown } as ChatMessage;
}

function messagesOf(request: AdapterRequest, turn: Turn, previous?: Turn): ChatMessage[] {
  if (turn.role === 'system') return [];
  const spacer = request.provider.quirks.noUserAfterTool ? [ACKNOWLEDGEMENT] : [];
  if (turn.role === 'user') {
    const followsTool = previous?.results.length && imagesIn(previous.results).length === 0;
    return [...(followsTool ? spacer : []), userMessage(userParts(turn))];
  }
  const results = turn.results.map(
    ({ callId, parts }): ChatMessage => ({
      role: 'tool',
      tool_call_id: wireId(request, callId),
      content: contentPartsToText(parts) || '(no output)',
    }),
  );
  // Tool messages take only text, and nothing may stand between them.
  const images = imagesIn(turn.results);
  const shown = images.length > 0 ? [...spacer, userMessage([textPart(IMAGES_CAPTION), ...images])] : [];
  return [assistantMessage(request, turn), ...results, ...shown];
}

function wireId({ provider }: AdapterRequest, id: string): string {
  if (provider.quirks.shortCallIds) return /^[A-Za-z0-9]{9}$/.test(id) ? id : digest(id, 9);
  // Kimi expects its own `functions.add:0` back.
  return legalCallId(id, /^[\w.:-]{1,40}$/);
}

function userMessage(parts: Part[]): ChatMessage {
  if (parts.every((part) => part.type === 'text')) return { role: 'user', content: contentPartsToText(parts, '\n\n') };
  const content = parts.map((part): ChatCompletionContentPart => {
    if (part.type === 'text') return { type: 'text', text: part.text };
    const detail = part.detail === 'low' || part.detail === 'high' ? part.detail : undefined;
    return { type: 'image_url', image_url: { url: part.url, detail } };
  });
  return { role: 'user', content };
}

function assistantMessage(request: AdapterRequest, turn: Turn): ChatMessage {
  // A reply may restate its reasoning once more of it is known, so the last statement counts.
  const state: ChatState = Object.assign({}, ...turn.items.map((item) => ownState(item, request.issuer)));
  const calls = callsOf(turn).map((call) => ({
    id: wireId(request, call.id),
    type: 'function' as const,
    function: { name: request.names.nameOf(call), arguments: argumentsText(call) },
    extra_content: asObjects(state.extras).find(({ id }) => id === call.issuedId)?.content,
  }));
  const content = contentPartsToText(turn.items.flatMap(partsOf), '\n\n') || (calls.length > 0 ? '' : '(no reply)');
  return {
    role: 'assistant',
    content,
    ...(request.provider.quirks.requiresReasoning && { reasoning_content: NO_REASONING }),
    ...replayedReasoning(state, content),
    ...(state.extra !== undefined && { extra_content: asObject(state.extra) }),
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

/** Reasoning goes back in the encoding that it came in. */
function replayedReasoning({ encoding, text: stored, details }: ChatState, content: string): JsonObject {
  const text = asText(stored);
  const signed = details ? { reasoning_details: details } : {};
  if (!text || (details && encoding !== 'reasoning_content')) return signed;
  if (encoding === 'tags') return { content: `<think>\n${text}\n</think>\n\n${content}` };
  if (encoding !== 'parts') return { [encoding === 'reasoning' ? encoding : 'reasoning_content']: text, ...signed };
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text }] };
  return { content: content ? [thinking, { type: 'text', text: content }] : [thinking] };
}

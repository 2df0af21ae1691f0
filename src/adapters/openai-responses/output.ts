import type { ItemEvent } from '../../core/conversation/events.ts';
import { type Call, type Item, type Source, textPart } from '../../core/conversation/index.ts';
import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';

const sourcesIn = (list: unknown): Source[] =>
  asObjects(list).flatMap(({ url, title }) => (typeof url === 'string' ? { url, title: asText(title) } : []));

/** A finished item of the provider's, in the gateway's terms. */
export function itemEvent(raw: JsonObject, index: number): ItemEvent {
  // Some servers leave a whole call in progress. Its JSON shows that it is whole, which free text cannot.
  const cutOff = raw.status === 'incomplete' || (raw.status === 'in_progress' && raw.type !== 'function_call');
  const event: ItemEvent = { type: 'item', item: readItem(raw), index, cutOff };
  if (raw.type === 'message') event.cited = asObjects(raw.content).flatMap((part) => sourcesIn(part.annotations));
  if (raw.type === 'web_search_call') event.consulted = sourcesIn(asObject(raw.action).sources);
  return event;
}

function readItem(raw: JsonObject): Item {
  const content = asObjects(raw.content);
  switch (raw.type) {
    case 'message':
      return { type: 'message', role: 'assistant', parts: content.map(({ text }) => textPart(asText(text))), raw };
    case 'reasoning': {
      const encrypted_content = raw.encrypted_content ?? undefined;
      return {
        type: 'reasoning',
        state: { encrypted_content, content: content.length > 0 ? content : undefined },
        raw,
      };
    }
    case 'function_call':
      return readCall(raw, 'function', asText(raw.arguments));
    case 'custom_tool_call':
      return readCall(raw, 'custom', asText(raw.input));
    default:
      return raw.type === 'tool_search_call' && raw.call_id
        ? { ...readCall(raw, 'tool_search', JSON.stringify(raw.arguments ?? {})), name: 'tool_search' }
        : { type: 'native', role: 'assistant', raw };
  }
}

function readCall(raw: JsonObject, kind: Call['kind'], input: string): Call {
  const id = asText(raw.call_id);
  const namespace = asText(raw.namespace) || undefined;
  return { type: 'call', kind, id, issuedId: id, name: asText(raw.name), namespace, input, raw };
}

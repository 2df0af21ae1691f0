import type {
  BetaBase64ImageSource,
  BetaContentBlockParam,
  BetaImageBlockParam,
  BetaMessageParam,
  BetaTextBlockParam,
  BetaToolResultBlockParam,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Part, Result, Turn } from '../../core/conversation/index.ts';
import { asObjects, type JsonObject } from '../../core/json.ts';
import type { AdapterRequest } from '../base.ts';
import { cacheControl } from '../cache.ts';
import { argumentsObject, legalCallId } from '../functions.ts';
import { contentPartsToText, parseDataUrl } from '../image.ts';
import { isBlank, ownState, partsOf, userParts } from '../prompt.ts';

const isThinking = (block?: { type?: unknown }): boolean =>
  block?.type === 'thinking' || block?.type === 'redacted_thinking';
export const ownBlocks = (item: Turn['items'][number], issuer: string): JsonObject[] =>
  asObjects(ownState(item, issuer)?.blocks);

export const opensWithThinking = ({ items: [first] }: Turn, issuer: string): boolean =>
  first !== undefined && isThinking(ownBlocks(first, issuer)[0]);

export function encodeTurn(request: AdapterRequest, turn: Turn, thinks: boolean) {
  const messages: BetaMessageParam[] = [];
  if (turn.role === 'assistant') {
    const content = turn.items.flatMap((item) => assistantBlocks(request, item, thinks));
    // An interrupted reply can end in thinking, which a message may not.
    while (isThinking(content.at(-1))) content.pop();
    messages.push({
      role: 'assistant',
      content: content.length > 0 ? content : [{ type: 'text', text: '(no reply)' }],
    });
  }
  const blocks = turn.role === 'user' ? userParts(turn).map(contentBlock) : turn.results.map(resultBlock);
  const last = blocks.at(-1);
  if (last && turn.endsCache) last.cache_control = cacheControl(request);
  if (last) messages.push({ role: 'user', content: blocks });
  return messages;
}

function assistantBlocks(
  request: AdapterRequest,
  item: Turn['items'][number],
  thinks: boolean,
): BetaContentBlockParam[] {
  if (item.type === 'call') {
    return [
      { type: 'tool_use', id: legalCallId(item.id), name: request.names.nameOf(item), input: argumentsObject(item) },
    ];
  }
  if (item.type === 'reasoning') {
    // Claude's own blocks, unchanged.
    const blocks: object[] = ownBlocks(item, request.issuer).filter((block) => thinks || !isThinking(block));
    return blocks as BetaContentBlockParam[];
  }
  const text = contentPartsToText(partsOf(item));
  return text ? [{ type: 'text', text }] : [];
}

function resultBlock({ callId, parts }: Result): BetaToolResultBlockParam {
  const content = parts.filter((part) => !isBlank(part)).map(contentBlock);
  return {
    type: 'tool_result',
    tool_use_id: legalCallId(callId),
    content: content.length > 0 ? content : '(no output)',
  };
}

function contentBlock(part: Part): BetaTextBlockParam | BetaImageBlockParam {
  if (part.type === 'text') return { type: 'text', text: part.text };
  const data = parseDataUrl(part.url);
  if (!data) return { type: 'image', source: { type: 'url', url: part.url } };
  const media_type = data.mediaType as BetaBase64ImageSource['media_type'];
  return { type: 'image', source: { type: 'base64', media_type, data: data.base64 } };
}

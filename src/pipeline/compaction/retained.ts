import { cached, cachedByLimits } from '../../core/cached.ts';
import type { Step } from '../../core/call.ts';
import { type Item, type Message, textPart } from '../../core/conversation/index.ts';
import { LOSSES } from '../../core/conversation/losses.ts';
import { headOf, promptIn, tokensIn } from './transcript.ts';

/** What Codex keeps of the user's messages, however small the window. */
const RETAINED_TOKENS = 20_000;
const MIN_TOKENS = 100;
const CUT = '\n[The rest of this message no longer fits. The summary below covers it.]';

const sizeOf = cached((item: Item) => tokensIn(promptIn(item)));

const shorten = cachedByLimits((message: Message, tokens: number): Message => {
  const images = message.parts.filter(({ type }) => type === 'image');
  return { type: 'message', role: message.role, parts: [textPart(headOf(promptIn(message), tokens) + CUT), ...images] };
});

/** The most that each may keep, so that together they fit `room` and only the longest are cut. */
function fairShare(sizes: number[], room: number): number {
  let left = room;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return Math.max(MIN_TOKENS, Math.floor(share));
    left -= size;
  }
  return Number.POSITIVE_INFINITY;
}

/** The messages that Codex keeps beside a summary can fill a small window alone, which no compaction would cure. */
export const shortenRetained: Step = (next) => (request, context, sink) => {
  const room = context.target.model.contextWindow / 3;
  if (room >= RETAINED_TOKENS) return next(request, context, sink);
  const end = request.items.findLastIndex((item) => item.type === 'message' && item.isSummary);
  if (end < 0) return next(request, context, sink);
  const retained = request.items.slice(0, end);
  const share = fairShare(retained.map(sizeOf), room);
  if (!retained.some((item) => sizeOf(item) > share)) return next(request, context, sink);
  const items = request.items.map((item, index) =>
    index < end && item.type === 'message' && sizeOf(item) > share ? shorten(item, share) : item,
  );
  return next({ ...request, items, notices: [...(request.notices ?? []), LOSSES.longMessages] }, context, sink);
};

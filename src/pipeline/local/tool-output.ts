import { cachedByLimits } from '../../core/cached.ts';
import type { Step } from '../../core/call.ts';
import { type Item, type Part, type Result, type TextPart, textPart } from '../../core/conversation/index.ts';
import { LOSSES } from '../../core/conversation/losses.ts';
import { isSmall, toolOutputCap } from '../../core/provider/window.ts';

/** As Codex counts when it caps an output. */
const CHARACTERS_PER_TOKEN = 4;
/** What Codex has capped already, with its heading and marker, is left alone. */
const TOLERANCE = 1000;

const isLong = (part: Part, limit: number): part is TextPart =>
  part.type === 'text' && part.text.length > limit + TOLERANCE;

const shorten = cachedByLimits((result: Result, limit: number): Result => {
  const parts = result.parts.map((part) => (isLong(part, limit) ? withoutMiddle(part.text, limit) : part));
  return { ...result, raw: undefined, parts };
});

/**
 * Codex caps tool output to the window in the catalog, which is a larger model's after a switch and where
 * `switchboard/auto` stands for several. The thread keeps the whole output.
 */
export const capToolOutput: Step = (next) => (request, context, sink) => {
  const { contextWindow } = context.target.model;
  // A summary must see it all, and is written in parts if that is too much.
  if (!isSmall(contextWindow) || context.purpose === 'compaction') return next(request, context, sink);
  const limit = toolOutputCap(contextWindow) * CHARACTERS_PER_TOKEN;
  const items = request.items.map((item): Item => {
    if (item.type !== 'result' || !item.parts.some((part) => isLong(part, limit))) return item;
    context.notify?.(LOSSES.toolOutput);
    return shorten(item, limit);
  });
  return next({ ...request, items }, context, sink);
};

function withoutMiddle(text: string, limit: number): Part {
  const gap = `\n[${text.length - limit} characters left out. Read them in smaller parts if you need them.]\n`;
  return textPart((text.slice(0, limit / 2) + gap + text.slice(-limit / 2)).toWellFormed());
}

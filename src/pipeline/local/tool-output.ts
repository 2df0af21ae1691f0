import { cached } from '../../core/cached.ts';
import type { Step } from '../../core/call.ts';
import { type Item, type Part, type Result, textPart } from '../../core/conversation/index.ts';
import { LOSSES } from '../../core/conversation/losses.ts';
import { isSmall, toolOutputCap } from '../../core/provider/window.ts';

/** As Codex counts when it caps an output. */
const CHARACTERS_PER_TOKEN = 4;
/** What Codex has capped already, with its heading and marker, is left alone. */
const TOLERANCE = 1000;

const shortened = cached((_result: Result) => new Map<number, Result>());

/**
 * Codex caps tool output to the window in the catalog, which is a larger model's after a switch and where
 * `switchboard/auto` stands for several. The thread keeps the whole output.
 */
export const capToolOutput: Step = (next) => (request, context, sink) => {
  const { contextWindow } = context.target.model;
  // A summary must see it all, and is written in parts if that is too much.
  if (!isSmall(contextWindow) || context.purpose === 'compaction') return next(request, context, sink);
  const limit = toolOutputCap(contextWindow) * CHARACTERS_PER_TOKEN;
  const isLong = (part: Part) => part.type === 'text' && part.text.length > limit + TOLERANCE;
  const items = request.items.map((item): Item => {
    if (item.type !== 'result' || !item.parts.some(isLong)) return item;
    context.notify?.(LOSSES.toolOutput);
    const short = shortened(item).get(limit) ?? {
      ...item,
      raw: undefined,
      parts: item.parts.map((part) => (part.type === 'text' && isLong(part) ? withoutMiddle(part.text, limit) : part)),
    };
    shortened(item).set(limit, short);
    return short;
  });
  return next({ ...request, items }, context, sink);
};

function withoutMiddle(text: string, limit: number): Part {
  const gap = `\n[${text.length - limit} characters left out. Read them in smaller parts if you need them.]\n`;
  return textPart((text.slice(0, limit / 2) + gap + text.slice(-limit / 2)).toWellFormed());
}

import type { Usage } from './activity.ts';
import type { Item, ModelRequest } from './conversation.ts';

const CHARACTERS_PER_TOKEN = 4;
const IMAGE_CHARACTERS = 4000;

function sizeOf(item: Item): number {
  if (item.type === 'call') return item.input.length;
  if (item.type !== 'message' && item.type !== 'result') return 0;
  return item.parts.reduce((sum, part) => sum + (part.type === 'text' ? part.text.length : IMAGE_CHARACTERS), 0);
}

/** For Codex alone, when a server reports no usage: without a count it never compacts. It is not billed or shown. */
export function estimateUsage({ instructions = '', tools, items }: ModelRequest): Usage {
  const characters = items.reduce(
    (sum, item) => sum + sizeOf(item),
    instructions.length + JSON.stringify(tools).length,
  );
  return { input: Math.ceil(characters / CHARACTERS_PER_TOKEN), cached: 0, cacheWrite: 0, output: 0, reasoning: 0 };
}

import type { Usage } from '../activity.ts';
import { cached } from '../cached.ts';
import { isRare, isSmall } from '../provider/window.ts';
import type { Item, ModelRequest } from './index.ts';

/** Bytes, since a character of Chinese is most of a token. */
const BYTES_PER_TOKEN = 4;
const IMAGE_BYTES = 4000;

export const NO_USAGE: Usage = { input: 0, cached: 0, cacheWrite: 0, output: 0, reasoning: 0 };

const sizeOf = cached((item: Item): number => {
  if (item.type === 'call') return Buffer.byteLength(item.input);
  if (item.type !== 'message' && item.type !== 'result') return 0;
  return item.parts.reduce((sum, part) => sum + (part.type === 'text' ? Buffer.byteLength(part.text) : IMAGE_BYTES), 0);
});

/** For deciding when and how to compact, where a server has reported no usage. It is not billed or shown. */
export function estimateUsage(
  { instructions = '', tools, items }: ModelRequest,
  window = Number.POSITIVE_INFINITY,
): Usage {
  // A small window is not sent the rarely used tools.
  const sent = isSmall(window) ? tools.filter((tool) => !isRare(tool)) : tools;
  const bytes = items.reduce((sum, item) => sum + sizeOf(item), instructions.length + JSON.stringify(sent).length);
  return { ...NO_USAGE, input: Math.ceil(bytes / BYTES_PER_TOKEN) };
}

import { createHash } from 'node:crypto';
import { demand } from './dialect.ts';

const LOOKBACK_BLOCKS = 20;
const SMALLEST_CACHED_TOKENS = 1024;
const IMAGE_TOKENS = 1000;

export const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

/** The prompt as the model reads it: tools, system, then messages, each block with a hash of all up to it. */
export function promptBlocks({ tools = [], system, messages }) {
  const placed = [
    ...tools.map((block) => ({ block, role: 'tools' })),
    ...blocksOf(system).map((block) => ({ block, role: 'system' })),
    ...messages.flatMap(({ role, content }, message) => blocksOf(content).map((block) => ({ block, role, message }))),
  ];
  const hash = createHash('sha256');
  let tokens = 0;
  return placed.map(({ block: { cache_control: marker, ...block }, role, message }) => {
    const json = JSON.stringify(block);
    tokens += Math.ceil(json.replace(/"data":"[^"]{4000,}"/g, 'x'.repeat(IMAGE_TOKENS * 4)).length / 4);
    return {
      marker,
      message,
      tokens,
      prefix: hash
        .update(role + json)
        .copy()
        .digest('hex'),
    };
  });
}

/** Reads and writes the prompt cache as Anthropic documents it, and returns the input's token counts. */
export function applyCache(body, cache) {
  const blocks = promptBlocks(body);
  const markers = blocks.flatMap(({ marker }, index) =>
    marker || (body.cache_control && index === blocks.length - 1) ? index : [],
  );
  demand(markers.length <= 4, 'A maximum of 4 blocks with cache_control may be provided.');
  // Thinking settings and the tool choice invalidate the messages, but not the tools or the system prompt.
  const settings = JSON.stringify([body.thinking, body.output_config, body.tool_choice]);
  const keyOf = ({ prefix, message }) => body.model + prefix + (message === undefined ? '' : settings);
  const hits = markers
    .flatMap((index) => blocks.slice(Math.max(0, index - LOOKBACK_BLOCKS), index + 1))
    .filter((block) => cache.has(keyOf(block)));
  const written = markers.map((index) => blocks[index]).filter(({ tokens }) => tokens >= SMALLEST_CACHED_TOKENS);
  for (const block of written) cache.add(keyOf(block));
  const cached = Math.max(0, ...hits.map(({ tokens }) => tokens));
  return { input: blocks.at(-1).tokens, cached, cacheWrite: Math.max(0, (written.at(-1)?.tokens ?? 0) - cached) };
}

import { createHash } from 'node:crypto';
import { cached } from '../../../src/core/cached.ts';
import { demand } from './dialect.ts';

const LOOKBACK_BLOCKS = 20;
const SMALLEST_CACHED_TOKENS = 1024;
const IMAGE_TOKENS = 1000;
const MINUTES = { '5m': 5, '1h': 60 };
/** Claude's prices, as multiples of the input's. */
const FACTORS = { read: 0.1, '5m': 1.25, '1h': 2, output: 5 };

export const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

/** The prompt as the model reads it: tools, system, then messages, each block with a hash of all up to it. */
export const promptBlocks = cached(({ tools = [], system, messages }) => {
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
});

function markersOf(body, blocks, onlyTtl) {
  const markers = blocks.flatMap((block, index) => {
    const marker = block.marker ?? (index === blocks.length - 1 && body.cache_control);
    return marker ? { block, index, ttl: onlyTtl ?? marker.ttl ?? '5m' } : [];
  });
  demand(markers.length <= 4, 'A maximum of 4 blocks with cache_control may be provided.');
  markers.forEach(({ ttl }, index) => {
    demand(ttl in MINUTES, "cache_control.ttl: Input should be '5m' or '1h'");
    const followsShorter = ttl === '1h' && markers[index - 1]?.ttl === '5m';
    demand(!followsShorter, "A ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.");
  });
  return markers;
}

/** The prompt cache as Anthropic documents it. Its clock moves only by `wait`. */
export class PromptCache {
  #now = 0;
  #entries = new Map();

  /** `onlyTtl` stands in for every marker's own, to show what that lifetime would have cost. */
  constructor(readonly onlyTtl = undefined) {}

  wait(minutes) {
    this.#now += minutes;
  }

  /** Reads and writes the cache, and returns the input's token counts. */
  apply(body) {
    const blocks = promptBlocks(body);
    const markers = markersOf(body, blocks, this.onlyTtl);
    // Thinking settings and the tool choice invalidate the messages, but not the tools or the system prompt.
    const settings = JSON.stringify([body.thinking, body.output_config, body.tool_choice]);
    const keyOf = ({ prefix, message }) => body.model + prefix + (message === undefined ? '' : settings);
    const hits = markers
      .flatMap(({ index }) => blocks.slice(Math.max(0, index - LOOKBACK_BLOCKS), index + 1))
      .filter((block) => this.#read(keyOf(block)));
    const read = Math.max(0, ...hits.map(({ tokens }) => tokens));
    const written = markers.filter(({ block }) => block.tokens >= SMALLEST_CACHED_TOKENS && !hits.includes(block));
    for (const { block, ttl } of written) this.#entries.set(keyOf(block), { usedAt: this.#now, ttl });
    const upTo = (marker) => Math.max(0, (marker?.block.tokens ?? 0) - read);
    const hourCacheWrite = upTo(written.findLast(({ ttl }) => ttl === '1h'));
    const cacheWrite = upTo(written.at(-1));
    return { input: blocks.at(-1).tokens, cached: read, cacheWrite, ...(hourCacheWrite > 0 && { hourCacheWrite }) };
  }

  /** A read renews the entry. */
  #read(key) {
    const entry = this.#entries.get(key);
    if (!entry || this.#now - entry.usedAt > MINUTES[entry.ttl]) return false;
    entry.usedAt = this.#now;
    return true;
  }
}

export const cacheOf = ({ state }) => (state.cache ??= new PromptCache());

/** What Anthropic would charge for these requests, with input at `dollars` per million. */
export function billFor(requests, dollars = 3) {
  const units = requests.map(
    ({ usage: { input, cached, cacheWrite, hourCacheWrite = 0, output } }) =>
      input -
      cached -
      cacheWrite +
      cached * FACTORS.read +
      (cacheWrite - hourCacheWrite) * FACTORS['5m'] +
      hourCacheWrite * FACTORS['1h'] +
      output * FACTORS.output,
  );
  return (units.reduce((sum, unit) => sum + unit, 0) * dollars) / 1e6;
}

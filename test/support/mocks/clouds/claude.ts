import { blocksOf } from '../anthropic-cache.ts';
import { demand } from '../dialect.ts';

/** What every cloud asks of a request to Claude, besides Anthropic's own rules. */
export function checkHostedClaude({ body, raw }, megabytes) {
  demand(raw.length <= megabytes * 2 ** 20, 'Request payload size exceeds the limit.', 413);
  const blocks = body.messages.flatMap(({ content }) => blocksOf(content));
  for (const block of [...blocks, ...blocks.flatMap(({ content }) => (Array.isArray(content) ? content : []))]) {
    demand(block.source?.type !== 'url', 'URL sources are not supported');
  }
}

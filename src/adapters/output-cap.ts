import { cached } from '../core/cached.ts';
import type { Turn } from '../core/conversation/index.ts';
import type { ToolNames } from '../core/conversation/tool-names.ts';
import type { AdapterRequest } from './base.ts';

/** On the low side, since a prompt that is taken for smaller than it is has its request refused. */
const BYTES_PER_TOKEN = 3;
const IMAGE_BYTES = 6000;
export const ANSWER_ROOM = 8192;

const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);

function itemBytes(item: Turn['items'][number] | Turn['results'][number]): number {
  if (item.type === 'call') return Buffer.byteLength(item.input);
  if (item.type === 'reasoning') return Buffer.byteLength(JSON.stringify(item.state ?? ''));
  const parts = (item.type === 'native' ? item.standIn : item)?.parts ?? [];
  return sum(parts.map((part) => (part.type === 'text' ? Buffer.byteLength(part.text) : IMAGE_BYTES)));
}

const turnBytes = cached(({ items, results }: Turn) => sum([...items, ...results].map(itemBytes)));
const toolBytes = cached((names: ToolNames) => Buffer.byteLength(JSON.stringify(names.tools)));

/** The largest cap up to `wanted` that a server which counts it against the context will take with this prompt. */
export function fitOutputCap({ provider, model, turns, names, instructions = '' }: AdapterRequest, wanted: number) {
  const promptBytes = Buffer.byteLength(instructions) + toolBytes(names) + sum(turns.map(turnBytes));
  const room = model.contextWindow - Math.ceil(promptBytes / BYTES_PER_TOKEN);
  // Codex compacts at nine tenths of the window, so this much is free whatever the estimate says.
  const kept = Math.min(ANSWER_ROOM, Math.floor(model.contextWindow / 10));
  return Math.min(wanted, provider.quirks.maxOutputTokens ?? wanted, Math.max(room, kept));
}

// Prompt caches that must be asked for, in the form that Anthropic began and others copied.
import type { Turn } from '../core/conversation/index.ts';
import type { AdapterRequest } from './base.ts';

export interface CacheControl {
  type: 'ephemeral';
  ttl?: '1h';
}

export const FIVE_MINUTES: CacheControl = { type: 'ephemeral' };
const ONE_HOUR: CacheControl = { ...FIVE_MINUTES, ttl: '1h' };
/** A marker finds earlier entries only about 20 blocks back. */
const LOOKBACK_BLOCKS = 16;

/**
 * An hour costs 2 times the input's price to write, against 1.25. A person's pauses repay that, since each one that
 * outlasts the cache has the whole thread written again. Unattended work does not pause.
 */
export function cacheControl({ oneOff, interactive, model }: AdapterRequest): CacheControl | undefined {
  if (oneOff) return undefined;
  return interactive && model.hourCache ? ONE_HOUR : FIVE_MINUTES;
}

const marked = (turns: readonly Turn[], index: number): readonly Turn[] =>
  turns[index] ? turns.with(index, { ...turns[index], endsCache: true }) : turns;

/** After a wide round of calls, marks where the last request ended, since the closing marker cannot see that far. */
export function markForCache(turns: readonly Turn[]): readonly Turn[] {
  const latest = turns.findLastIndex((turn) => turn.role === 'assistant');
  const blocks = turns.slice(latest).reduce((sum, turn) => sum + turn.items.length + turn.results.length, 0);
  return blocks > LOOKBACK_BLOCKS ? marked(turns, latest - 1) : turns;
}

/** The closing marker, for a provider that does not place it by itself. */
export const markLastTurn = (turns: readonly Turn[]): readonly Turn[] => marked(turns, turns.length - 1);

import type { Turn } from '../../core/conversation/index.ts';
import type { AdapterRequest } from '../base.ts';
import { ownBlocks } from './messages.ts';

/**
 * Claude leaves a search waiting when it pauses or calls a tool beside it, and runs it on the next request. If the user
 * spoke first, another model took over or search is now off, it refuses the whole history, so that search is left out.
 */
export function withoutAbandonedSearches({ turns, issuer, webSearch }: AdapterRequest): readonly Turn[] {
  const halves = new Map<unknown, { item: Turn['items'][number]; turn: Turn; canRun: boolean }>();
  for (const turn of turns) {
    for (const item of turn.items) {
      if (item.type !== 'reasoning') continue;
      const [block] = ownBlocks(item, issuer);
      const isCall = block?.type === 'server_tool_use';
      const id = isCall ? block.id : block?.tool_use_id;
      if (id && !halves.delete(id)) halves.set(id, { item, turn, canRun: isCall && turn === turns.at(-1) });
    }
  }
  const abandoned = [...halves.values()].filter(({ canRun }) => !(canRun && webSearch));
  if (abandoned.length === 0) return turns;
  return turns.map((turn) => {
    if (!abandoned.some((half) => half.turn === turn)) return turn;
    return { ...turn, items: turn.items.filter((item) => !abandoned.some((half) => half.item === item)) };
  });
}

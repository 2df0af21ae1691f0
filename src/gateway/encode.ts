import { isDeepStrictEqual } from 'node:util';
import type { UpstreamRequest } from '../adapters/base.ts';
import type { Turn } from '../core/conversation.ts';
import { Pace } from '../core/pace.ts';
import { extend, firstBytes, type Rope } from './rope.ts';

/** The turns that a thread last sent, and their bytes. */
export interface EncodeMemo {
  /** Everything but the turns that their encoding depends on. */
  key: string;
  turns: readonly Turn[];
  /** Where each turn's bytes end. Every entry there has a comma before it. */
  ends: readonly number[];
  bytes: Rope;
}

const CLOSING = Buffer.from(']}');

const sameItems = (some: readonly object[], others: readonly object[]): boolean =>
  some.length === others.length &&
  some.every((item, index) => item === others[index] || isDeepStrictEqual(item, others[index]));

const sameTurn = (turn: Turn, other?: Turn): boolean =>
  turn.role === other?.role &&
  turn.endsCache === other.endsCache &&
  sameItems(turn.items, other.items) &&
  sameItems(turn.results, other.results);

/** The request's body, in which only the turns that `memo` lacks are translated. */
export async function encodeRequest(
  request: UpstreamRequest,
  key: string,
  memo?: EncodeMemo,
): Promise<{ body: Rope; memo: EncodeMemo }> {
  const { turns, opening = [] } = request;
  const known = memo?.key === key ? memo : undefined;
  const firstNew = turns.findIndex((turn, index) => !sameTurn(turn, known?.turns[index]));
  const ends = known?.ends.slice(0, firstNew < 0 ? turns.length : firstNew) ?? [];
  const kept = firstBytes(known?.bytes ?? [], ends.at(-1) ?? 0);

  const added: Buffer[] = [];
  const pace = new Pace();
  for (let index = ends.length; index < turns.length; index++) {
    const entries = request.encodeTurn(turns[index] as Turn, turns[index - 1]);
    const piece = entries.length > 0 ? Buffer.from(JSON.stringify(entries)).subarray(0, -1).fill(',', 0, 1) : undefined;
    if (piece) added.push(piece);
    ends.push((ends.at(-1) ?? 0) + (piece?.length ?? 0));
    if (pace.due) await pace.rest();
  }

  const bytes = extend(kept, added);
  const head = Buffer.from(
    JSON.stringify({ ...request.fields, [request.listName]: opening }).slice(0, -CLOSING.length),
  );
  const list = opening.length > 0 || !bytes[0] ? bytes : bytes.with(0, bytes[0].subarray(1));
  return { body: [head, ...list, CLOSING], memo: { key, turns, ends, bytes } };
}

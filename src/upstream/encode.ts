import type { UpstreamRequest } from '../adapters/base.ts';
import type { Turn } from '../core/conversation/index.ts';
import { isObject, type JsonObject } from '../core/json.ts';
import { Recurring } from '../memo/recurring.ts';
import { extend, firstBytes, type Rope } from '../memo/rope.ts';
import { Pace } from '../platform/pace.ts';

/** The turns that a thread last sent, and their bytes. */
export interface EncodeMemo {
  /** Everything but the turns that their encoding depends on. */
  key: string;
  turns: readonly Turn[];
  /** Where each turn's bytes end. Every entry there has a comma before it. */
  ends: readonly number[];
  bytes: Rope;
}

/** Short texts are encoded here, which spares each a buffer of its own and a pass to measure it. */
const scratch = Buffer.allocUnsafeSlow(64 * 1024);
const MAX_BYTES_PER_CHARACTER = 3;
const COMMA = 0x2c;
const CLOSING = Buffer.from(']}');

const RECURRING = new Set(['tools', 'instructions', 'system', 'systemInstruction']);

/** Whether two values are written as the same JSON, keys in the same order. Mostly they are one and the same. */
function same(value: unknown, other: unknown): boolean {
  if (value === other) return true;
  if (Array.isArray(value)) {
    if (!Array.isArray(other) || value.length !== other.length) return false;
    for (let at = 0; at < value.length; at++) if (value[at] !== other[at] && !same(value[at], other[at])) return false;
    return true;
  }
  return (
    isObject(value) &&
    isObject(other) &&
    same(Object.keys(value), Object.keys(other)) &&
    same(Object.values(value), Object.values(other))
  );
}

const sameTurn = (turn: Turn, other?: Turn): boolean =>
  turn === other ||
  (turn.role === other?.role &&
    turn.endsCache === other.endsCache &&
    same(turn.items, other.items) &&
    same(turn.results, other.results));

const recurring = new Recurring();

function encodeRecurring(value: unknown): Buffer {
  const known = recurring.entries.find((entry) => same(entry.value, value));
  if (known) return known.bytes;
  const bytes = Buffer.from(JSON.stringify(value));
  recurring.add(value, bytes);
  return bytes;
}

/** The body up to its first turn. */
function encodeHead({ fields, listName, opening }: UpstreamRequest): Buffer[] {
  const pieces: Buffer[] = [];
  let text = '{';
  const addRecurring = (value: unknown) => {
    pieces.push(Buffer.from(text), encodeRecurring(value));
    text = '';
  };
  for (const name in fields) {
    const value = (fields as JsonObject)[name];
    if (value === undefined || name === listName) continue;
    text += `${JSON.stringify(name)}:`;
    if (RECURRING.has(name)) addRecurring(value);
    else text += JSON.stringify(value);
    text += ',';
  }
  text += `"${listName}":[`;
  if (opening) addRecurring(opening);
  return [...pieces, Buffer.from(text)];
}

/** The next turns after `ends`, which it adds to, up to the first that overflows the scratch buffer. */
function encodeBatch(request: UpstreamRequest, ends: number[]): Buffer[] {
  const { turns } = request;
  const start = ends.at(-1) ?? 0;
  let used = 0;
  for (let index = ends.length; index < turns.length; index++) {
    const entries = request.encodeTurn(turns[index] as Turn, turns[index - 1]);
    // The list's opening bracket becomes a comma, and its closing one is dropped.
    const text = entries.length > 0 ? JSON.stringify(entries).slice(0, -1) : '';
    if (used + text.length * MAX_BYTES_PER_CHARACTER > scratch.length) {
      const last = Buffer.from(text).fill(COMMA, 0, 1);
      ends.push(start + used + last.length);
      return [Buffer.copyBytesFrom(scratch, 0, used), last];
    }
    const length = scratch.write(text, used);
    scratch[used] = COMMA;
    used += length;
    ends.push(start + used);
  }
  return [Buffer.copyBytesFrom(scratch, 0, used)];
}

/** The request's body, in which only the turns that `memo` lacks are translated. */
export async function encodeRequest(
  request: UpstreamRequest,
  key: string,
  memo?: EncodeMemo,
): Promise<{ body: Rope; memo: EncodeMemo }> {
  const { turns } = request;
  const known = memo?.key === key ? memo : undefined;
  const firstNew = turns.findIndex((turn, index) => !sameTurn(turn, known?.turns[index]));
  const ends = known?.ends.slice(0, firstNew < 0 ? turns.length : firstNew) ?? [];
  let bytes = firstBytes(known?.bytes ?? [], ends.at(-1) ?? 0);

  const pace = new Pace();
  while (ends.length < turns.length) {
    bytes = extend(bytes, encodeBatch(request, ends));
    if (pace.due) await pace.rest();
  }

  const list = request.opening || !bytes[0] ? bytes : bytes.with(0, bytes[0].subarray(1));
  // Small pieces are joined, since each is a write of its own.
  return { body: extend([], [...encodeHead(request), ...list, CLOSING]), memo: { key, turns, ends, bytes } };
}

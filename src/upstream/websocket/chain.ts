import { isDeepStrictEqual } from 'node:util';
import { asObject, isObject, type JsonObject } from '../../core/json.ts';
import type { Rope } from '../../memo/rope.ts';

/** A request as a socket takes it. */
export interface SocketBody {
  /** All but `input` and `client_metadata`. */
  fields: JsonObject;
  metadata?: JsonObject;
  /** The items of `input` as JSON, each with a comma before it. */
  items: Rope;
}

/** What the provider remembers of a socket's last exchange. */
export interface Chain extends SocketBody {
  responseId: string;
  output: JsonObject[];
}

/** Codex adds this to the items that it keeps. No model sees it. */
const BOOKKEEPING = 'internal_chat_message_metadata_passthrough';

/** Whether `kept` is Codex's copy of `given`. Codex leaves out the fields that it has no use for, such as `status`. */
function isCopy(kept: unknown, given: unknown): boolean {
  if (Array.isArray(kept)) {
    const list: unknown = given ?? [];
    return Array.isArray(list) && list.length === kept.length && kept.every((value, at) => isCopy(value, list[at]));
  }
  if (!isObject(kept)) return (kept ?? null) === (given ?? null);
  return Object.entries(kept).every(([name, value]) => name === BOOKKEEPING || isCopy(value, asObject(given)[name]));
}

/** The bytes of `rope` after `prefix`, if it begins so. Pieces that the two share are not read. */
function after(prefix: Rope, rope: Rope): Buffer | undefined {
  const rest = [...rope];
  for (let piece of prefix) {
    while (piece.length > 0) {
      const next = rest.shift();
      const length = Math.min(piece.length, next?.length ?? 0);
      if (!next || (next !== piece && next.compare(piece, 0, length, 0, length) !== 0)) return undefined;
      if (next.length > length) rest.unshift(next.subarray(length));
      piece = piece.subarray(length);
    }
  }
  return Buffer.concat(rest);
}

/** What `body` adds to the chain's input and output, if it differs in nothing else. */
function appendedTo(chain: Chain, body: SocketBody): unknown[] | undefined {
  const added = isDeepStrictEqual(chain.fields, body.fields) ? after(chain.items, body.items) : undefined;
  if (!added) return undefined;
  const items: unknown[] = JSON.parse(`[${added.toString('utf8', 1)}]`);
  return isCopy(items.splice(0, chain.output.length), chain.output) ? items : undefined;
}

/** The message that asks for a response to `body`, with only what is new when it extends `chain`. */
export function messageFor(body: SocketBody, chain?: Chain): Rope {
  const head = { type: 'response.create', ...body.fields, client_metadata: body.metadata };
  const input = chain && appendedTo(chain, body);
  if (input) return [Buffer.from(JSON.stringify({ ...head, previous_response_id: chain.responseId, input }))];
  const [first = Buffer.alloc(0), ...rest] = body.items;
  return [Buffer.from(`${JSON.stringify(head).slice(0, -1)},"input":[`), first.subarray(1), ...rest, Buffer.from(']}')];
}

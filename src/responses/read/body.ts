import { textMessage } from '../../core/conversation/index.ts';
import { invalidField } from '../../core/errors.ts';
import { JsonCursor } from '../../memo/json-cursor.ts';
import { Recurring } from '../../memo/recurring.ts';
import { Pace } from '../../platform/pace.ts';
import { appendItem, emptyHistory, forkHistory, type History } from './history.ts';

type Field = readonly [name: string, value: unknown];

/** A body as read up to the end of its last input item, which is where a thread's next request differs. */
export interface Checkpoint {
  /** The fields that stood before `input`. */
  fields: readonly Field[];
  history: History;
  itemCount: number;
}

export interface ReadBody {
  fields: Field[];
  history: History;
  /** Where to resume, and how many of the given bytes lead there. */
  resume?: { checkpoint: Checkpoint; offset: number };
}

const recurring = new Recurring();

function readField(cursor: JsonCursor, name: string): unknown {
  if (name !== 'tools' && name !== 'instructions') return cursor.value(name.slice(0, 64));
  const known = recurring.entries.find(({ bytes }) => cursor.skip(bytes));
  if (known) return known.value;
  const start = cursor.position;
  const value = cursor.value(name);
  // A number could be the start of a longer one. Strings and arrays show their end.
  if (typeof value === 'string' || Array.isArray(value))
    recurring.add(value, cursor.bytes.subarray(start, cursor.position));
  return value;
}

/** Reads a request's body, or with `from`, the rest of one that began like an earlier body. */
export async function readBody(bytes: Buffer, from?: Checkpoint): Promise<ReadBody> {
  const cursor = new JsonCursor(bytes);
  const body: ReadBody = {
    fields: from?.fields.slice() ?? [],
    history: from ? forkHistory(from.history) : emptyHistory(),
  };
  let hasInput = from !== undefined;

  if (from) await readItems(cursor, body, from.itemCount);
  else if (!cursor.take('{')) throw invalidField('body', 'must be a JSON object');
  for (let more = from ? cursor.take(',') : cursor.peek() !== 0x7d; more; more = cursor.take(',')) {
    const name = cursor.value('body');
    if (typeof name !== 'string') throw invalidField('body', 'is not valid JSON');
    cursor.expect(':', 'body');
    if (name !== 'input') body.fields.push([name, readField(cursor, name)]);
    else if (hasInput) throw invalidField(name, 'is given twice');
    else if (cursor.take('[')) await readItems(cursor, body, 0);
    else readPrompt(cursor, body);
    hasInput ||= name === 'input';
  }
  cursor.expect('}', 'body');
  if (cursor.peek() !== undefined) throw invalidField('body', 'has more text after its JSON');
  if (!hasInput) throw invalidField('input', 'is required');
  return body;
}

function readPrompt(cursor: JsonCursor, body: ReadBody): void {
  const prompt = cursor.value('input');
  if (typeof prompt !== 'string') throw invalidField('input', 'must be a string or an array');
  body.history.items.push(textMessage('user', prompt));
}

async function readItems(cursor: JsonCursor, body: ReadBody, itemsBefore: number): Promise<void> {
  const pace = new Pace();
  let itemCount = itemsBefore;
  let offset = cursor.position;
  while (!cursor.take(']')) {
    if (itemCount > 0) cursor.expect(',', 'input');
    for (const item of cursor.elements('input', itemCount)) appendItem(body.history, item, itemCount++);
    offset = cursor.position;
    if (pace.due) await pace.rest();
  }
  body.resume = { checkpoint: { fields: body.fields.slice(), history: body.history, itemCount }, offset };
}

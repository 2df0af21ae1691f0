import assert from 'node:assert/strict';
import fc from 'fast-check';
import { encodeRequest } from '../../src/upstream/encode.ts';

/** Of one to four bytes a character, and from nothing to well past the buffer that short texts share. */
const text = fc
  .tuple(fc.constantFrom('a', '"\n', 'é', '→', '🌍', '\ud800'), fc.oneof(fc.nat(20), fc.nat(12_000), fc.nat(40_000)))
  .map(([unit, count]) => unit.repeat(count));
const turn = fc.array(text, { maxLength: 2 }).map((items) => ({ role: 'user', items, results: [] }));
const turns = fc.array(turn, { maxLength: 12 });

const requestOf = (turns, opening) => ({
  fields: { model: 'm' },
  listName: 'messages',
  opening,
  turns,
  encodeTurn: ({ items }) => items,
});

describe("a request's encoding", () => {
  it('is its JSON, whatever the sizes of its turns and wherever it leaves the last one', async () => {
    const opening = fc.constantFrom(undefined, { role: 'system' });
    await fc.assert(
      fc.asyncProperty(turns, fc.nat(12), turns, opening, async (first, kept, added, opening) => {
        const second = [...first.slice(0, kept), ...added];
        const one = await encodeRequest(requestOf(first, opening), 'key');
        const two = await encodeRequest(requestOf(second, opening), 'key', one.memo);
        // The first is read only now, when the second has reused whatever they share.
        for (const [{ body }, turns] of [
          [one, first],
          [two, second],
        ]) {
          const messages = [...(opening ? [opening] : []), ...turns.flatMap(({ items }) => items)];
          assert.ok(Buffer.concat(body).toString() === JSON.stringify({ model: 'm', messages }));
        }
      }),
      { seed: 20270104, numRuns: 150 },
    );
  });
});

import assert from 'node:assert/strict';
import { createPatch } from 'diff';
import fc from 'fast-check';
import { applyHunks } from '../../../src/pipeline/edits/hunks.ts';
import { parsePatch } from '../../../src/pipeline/edits/parse-patch.ts';
import { EditError } from '../../../src/pipeline/edits/tools.ts';

const line = fc.oneof(fc.constantFrom('', '}', ' }', '@@', '+a', '-a', '*** End Patch'), fc.nat(30).map(String));
const rows = fc.array(fc.tuple(line, fc.option(fc.array(line, { maxLength: 2 }), { freq: 2 }), fc.nat(5)), {
  minLength: 1,
  maxLength: 40,
  size: 'max',
});
const fileOf = (lines) => lines.map((text) => `${text}\n`).join('');

describe('generated unified diffs', () => {
  it('give the text that they were made from, or are refused for matching twice', () => {
    let applied = 0;
    const property = fc.property(rows, fc.integer({ min: 1, max: 3 }), (given, context) => {
      const before = fileOf(given.map(([text]) => text));
      const after = fileOf(given.flatMap(([text, others, dice]) => (dice === 0 ? (others ?? []) : text)));
      fc.pre(before !== after);
      const diff = createPatch('f', before, after, '', '', { context }).replace(/^Index.*\n=+\n/, '');
      const [{ hunks }] = parsePatch(diff, []);
      try {
        assert.equal(applyHunks(before, hunks, []), after);
        applied++;
      } catch (error) {
        if (!(error instanceof EditError && /has ([2-9]|\d\d) matches/.test(error.message))) throw error;
      }
    });
    fc.assert(property, { seed: 14, numRuns: 1000 });
    assert.ok(applied > 900, `${applied} were applied`);
  });
});

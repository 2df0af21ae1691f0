import assert from 'node:assert/strict';
import fc from 'fast-check';
import { RowPlaces } from '../../src/editor/ui/row-places.ts';

const MAX_ROWS = 6;
const lists = fc.array(fc.uniqueArray(fc.nat(7), { maxLength: MAX_ROWS }), { maxLength: 60, size: 'max' });

function holdsFor(check) {
  const property = fc.property(lists, (drawings) => {
    const places = new RowPlaces(
      (row, other) => row.value === other?.value,
      ({ value }) => ({ value, isHidden: true }),
    );
    let before = [];
    for (const values of drawings) {
      const all = places.place(values.map((value) => ({ value })));
      check({ values, all, before });
      before = all;
    }
  });
  fc.assert(property, { seed: 1 });
}

describe('the places of rows in a list that is drawn again', () => {
  it('show the new rows and no others', () =>
    holdsFor(({ values, all }) =>
      assert.deepEqual(
        all.filter(({ isHidden }) => !isHidden).map(({ value }) => value),
        values,
      ),
    ));

  it('give an index of the list before the same value', () =>
    holdsFor(({ all, before }) => {
      for (const [index, { value, isHidden }] of before.entries()) if (!isHidden) assert.equal(all[index].value, value);
    }));

  it('do not grow with the number of changes', () => holdsFor(({ all }) => assert.ok(all.length < 3 * MAX_ROWS)));
});

import assert from 'node:assert/strict';
import { within } from '../../src/editor/deadline.ts';

describe('a deadline', () => {
  const fail = () => assert.fail('too late');

  it('passes on an answer that comes in time', async () => {
    assert.equal(await within(60_000, Promise.resolve('key'), fail), 'key');
  });

  it('ends a wait for one that never comes', async () => {
    await assert.rejects(within(1, new Promise(() => {}), fail), /too late/);
  });
});

import assert from 'node:assert/strict';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Secrets } from '../../src/editor/credentials/secrets.ts';

describe("a window's secrets", () => {
  let folder;
  let shared;
  let reads;
  let time;
  function openWindow(stored = shared) {
    const storage = {
      async get(name) {
        reads++;
        return stored.get(name);
      },
      store: async (name, value) => stored.set(name, value),
      delete: async (name) => stored.delete(name),
    };
    return new Secrets(storage, folder, () => time);
  }
  async function keyIn(window, name = 'acme') {
    const { value, isOutdated } = await window.get(name);
    return isOutdated ? 'outdated' : value?.key;
  }

  beforeEach(async () => {
    folder = await mkdtemp(join(tmpdir(), 'secrets-'));
    [shared, reads, time] = [new Map([['acme', '{"key":"old"}']]), 0, 1000];
  });
  afterEach(() => rm(folder, { recursive: true }));

  it('are read from the editor once a minute', async () => {
    const window = openWindow();
    for (; time <= 60_000; time += 1000) assert.equal(await keyIn(window), 'old');
    assert.equal(reads, 1);
    shared.set('acme', '{"key":"from another machine"}');
    assert.equal(await keyIn(window), 'from another machine');
  });

  it("have another window's change or deletion on the next request, and no file holds one", async () => {
    const [serving, other] = [openWindow(), openWindow()];
    for (const key of ['sk-new', 'sk-newer', undefined]) {
      await keyIn(serving);
      await other.set('acme', key && { key });
      assert.deepEqual([await keyIn(serving), await keyIn(other)], [key, key]);
      for (const file of await readdir(folder)) assert.doesNotMatch(await readFile(join(folder, file), 'utf8'), /sk-/);
    }
  });

  for (const [what, name, key] of [
    ['replaced', 'acme', 'new'],
    ['added', 'other', 'new'],
    ['deleted', 'acme', undefined],
  ]) {
    it(`are outdated until the storage shows the one that another window ${what}`, async () => {
      const copy = new Map(shared);
      const tab = openWindow(copy);
      await keyIn(tab, name);
      await openWindow().set(name, key && { key });
      assert.deepEqual([await keyIn(tab, name), await tab.isAnyOutdated()], ['outdated', true]);
      assert.equal(await keyIn(tab, 'unchanged'), undefined);
      copy.set(name, shared.get(name));
      assert.deepEqual([await keyIn(tab, name), await tab.isAnyOutdated()], [key, false]);
    });
  }

  it('are not outdated in a browser that opens later with a storage of its own', async () => {
    await openWindow().set('acme', { key: 'new' });
    assert.equal(await keyIn(openWindow(new Map())), undefined);
  });

  it('keep nothing from a read that a change overtook', async () => {
    const window = openWindow();
    const reading = keyIn(window);
    shared.set('acme', '{"key":"new"}');
    window.forget();
    await reading;
    assert.equal(await keyIn(window), 'new');
  });
});

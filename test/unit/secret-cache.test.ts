import assert from 'node:assert/strict';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SecretCache } from '../../src/editor/secret-cache.ts';

describe("a window's copy of the secrets", () => {
  let folder;
  let stored;
  let reads;
  let time;
  const storage = {
    async get(name) {
      reads++;
      return stored.get(name);
    },
    store: async (name, value) => stored.set(name, value),
    delete: async (name) => stored.delete(name),
  };
  const openWindow = () => new SecretCache(storage, folder, () => time);

  beforeEach(async () => {
    folder = await mkdtemp(join(tmpdir(), 'secrets-'));
    [stored, reads, time] = [new Map([['acme', 'old']]), 0, 0];
  });
  afterEach(() => rm(folder, { recursive: true }));

  it('asks the editor once a minute', async () => {
    const window = openWindow();
    for (; time < 60_000; time += 1000) assert.equal(await window.get('acme'), 'old');
    assert.equal(reads, 1);
    stored.set('acme', 'from another machine');
    assert.equal(await window.get('acme'), 'from another machine');
  });

  it("has another window's change or deletion on the next request, and no file holds the secret", async () => {
    const [serving, other] = [openWindow(), openWindow()];
    for (const value of ['sk-new', 'sk-newer', undefined]) {
      time += 10_000;
      await serving.get('acme');
      await other.set('acme', value);
      assert.deepEqual([await serving.get('acme'), await other.get('acme')], [value, value]);
      for (const file of await readdir(folder)) assert.doesNotMatch(await readFile(join(folder, file), 'utf8'), /sk-/);
    }
  });

  it('keeps nothing that it read while a change was still on its way', async () => {
    const serving = openWindow();
    await openWindow().set('acme', 'new');
    stored.set('acme', 'old');
    assert.equal(await serving.get('acme'), 'old');
    stored.set('acme', 'new');
    time += 10_000;
    assert.equal(await serving.get('acme'), 'new');
  });

  it('keeps nothing from a read that a change overtook', async () => {
    const window = openWindow();
    const reading = window.get('acme');
    stored.set('acme', 'new');
    window.forget();
    await reading;
    time += 10_000;
    assert.equal(await window.get('acme'), 'new');
  });
});

import assert from 'node:assert/strict';
import { appendFile, mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Ledger } from '../../src/platform/ledger.ts';

describe('a ledger', () => {
  let path;
  beforeEach(async () => {
    path = join(await mkdtemp(join(tmpdir(), 'switchboard-ledger-')), 'state', 'ledger.txt');
  });
  afterEach(() => rm(join(path, '../..'), { recursive: true }));

  it("reads another process's latest lines, and skips one that a crash cut short", async () => {
    const [mine, theirs] = [new Ledger(path), new Ledger(path)];
    await mine.set('a', 'first');
    await theirs.set('a', 'second, with é \u2028 and spaces');
    await appendFile(path, 'b cut');
    await mine.load();
    assert.deepEqual([mine.get('a'), mine.get('b')], ['second, with é \u2028 and spaces', undefined]);
  });

  it('stays within its bound, and keeps the newest', async () => {
    const ledger = new Ledger(path);
    for (let key = 0; key < 250; key++) await ledger.set(`k${key}`, 'x'.repeat(10_000));
    assert.ok((await stat(path)).size < 1.1 * 1024 * 1024);
    const reopened = new Ledger(path);
    await reopened.load();
    assert.deepEqual([reopened.get('k0'), reopened.get('k249').length], [undefined, 10_000]);
  });
});

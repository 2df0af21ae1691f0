import assert from 'node:assert/strict';
import { appendFile, mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { Ledger } from '../../src/platform/ledger.ts';

describe('a ledger', () => {
  let path;
  beforeEach(async () => {
    path = join(await mkdtemp(join(tmpdir(), 'switchboard-ledger-')), 'state', 'ledger.txt');
  });
  const open = () => new Ledger(basename(path), { stateDir: dirname(path), log: { warn: assert.fail } });
  afterEach(() => rm(join(path, '../..'), { recursive: true }));

  it("reads another process's latest lines, and skips one that a crash cut short", async () => {
    const [mine, theirs] = [open(), open()];
    await mine.set('a', 'first');
    await theirs.set('a', 'second, with é \u2028 and spaces');
    await appendFile(path, 'b cut');
    await mine.load();
    assert.deepEqual([mine.get('a'), mine.get('b')], ['second, with é \u2028 and spaces', undefined]);
  });

  it('carries on when its folder is removed', async () => {
    const ledger = open();
    await ledger.set('a', 'first');
    await rm(dirname(path), { recursive: true });
    await ledger.load();
    await ledger.set('b', 'second');
    const reopened = open();
    await reopened.load();
    assert.deepEqual([ledger.get('a'), reopened.get('b')], ['first', 'second']);
  });

  it('stays within its bound, and keeps the newest', async () => {
    const ledger = open();
    for (let key = 0; key < 250; key++) await ledger.set(`k${key}`, 'x'.repeat(10_000));
    assert.ok((await stat(path)).size < 1.1 * 1024 * 1024);
    const reopened = open();
    await reopened.load();
    assert.deepEqual([reopened.get('k0'), reopened.get('k249').length], [undefined, 10_000]);
  });
});

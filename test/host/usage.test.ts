import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dayOf, USAGE_FILE, UsageHistory } from '../../src/host/usage.ts';

const DAY_MS = 86_400_000;
const usage = { input: 100, cached: 40, cacheWrite: 0, output: 10, reasoning: 0 };

describe('usage history', () => {
  let folder;
  let warnings;
  const now = Date.now();
  const file = () => join(folder, USAGE_FILE);
  const open = () => new UsageHistory(folder, { warn: (text) => warnings.push(text) });
  async function record(...activities) {
    const history = open();
    for (const fields of activities)
      history.record({ state: 'completed', slug: 'a/m', startedAt: now, usage, ...fields });
    await history.saved();
  }

  beforeEach(async () => {
    folder = await mkdtemp(join(tmpdir(), 'usage-'));
    warnings = [];
  });
  afterEach(() => rm(folder, { recursive: true }));

  it('adds to what an earlier run saved, and keeps nothing but counts', async () => {
    await record({ cost: 0.5, cwd: '/private', notices: ['private'] });
    await record({ cost: 0.25 }, {});
    const counts = { requests: 3, input: 300, cached: 120, output: 30, cost: 0.75, unpriced: 1 };
    assert.deepEqual(JSON.parse(await readFile(file(), 'utf8')), {
      version: 1,
      rows: [{ day: dayOf(now), slug: 'a/m', ...counts }],
    });
  });

  it('counts what was billed, and neither a start nor a refusal', async () => {
    await record({ state: 'running' }, { state: 'failed', usage: undefined }, { state: 'cancelled' });
    assert.equal((await open().read())[0].requests, 1);
  });

  it('keeps 90 days and 2,000 rows at most', async () => {
    await record({ startedAt: now - 92 * DAY_MS }, { startedAt: now - 87 * DAY_MS });
    assert.equal((await open().read()).length, 1);
    await record(...Array.from({ length: 2100 }, (_, index) => ({ slug: `a/${index}` })));
    const rows = await open().read();
    assert.deepEqual([rows.length, rows.at(-1).slug], [2000, 'a/2099']);
  });

  it("leaves a later release's file alone", async () => {
    await writeFile(file(), '{"version":2}');
    await record({});
    assert.equal(await readFile(file(), 'utf8'), '{"version":2}');
    assert.match(warnings.join(), /later release/);
  });

  it('starts again after a damaged file', async () => {
    await writeFile(file(), '{"version":1,"rows":[{');
    await record({});
    assert.equal((await open().read()).length, 1);
  });
});

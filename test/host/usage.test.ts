import assert from 'node:assert/strict';
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { dayOf, sum, USAGE_FILE, UsageHistory } from '../../src/host/usage.ts';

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

  it('shows that a reply which was stopped before its counts came has an unknown cost', async () => {
    await record({ state: 'cancelled', usage: undefined, firstOutputMs: 0 });
    assert.equal((await open().read())[0].unpriced, 1);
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

  const row = { day: dayOf(now), slug: 'a/old', requests: 1, input: 1, cached: 0, output: 1, cost: 2, unpriced: 0 };
  const whole = JSON.stringify({ version: 1, rows: [row] });
  for (const [fault, bytes] of [
    ['is cut short', whole.replace(']}', ',{"day":')],
    ['has a broken row', whole.replace(']}', ',{"day":7}]}')],
    ['is not text', Buffer.concat([Buffer.from(whole), Buffer.from([0xff, 0])])],
  ]) {
    it(`sets aside a file that ${fault}, and carries on with its whole rows`, async () => {
      await writeFile(file(), bytes);
      await record({});
      assert.deepEqual(
        (await open().read()).map(({ slug, cost }) => `${slug} ${cost}`),
        ['a/old 2', 'a/m 0'],
      );
      const [aside] = (await readdir(folder)).filter((name) => name !== USAGE_FILE);
      assert.deepEqual(await readFile(join(folder, aside)), Buffer.from(bytes));
      assert.ok(warnings[0].includes(aside));
    });
  }

  it('opens whole what the first release saved, also after an editor gave it a BOM', async () => {
    const sample = await readFile(join(import.meta.dirname, 'samples/usage-0.1.0.json'), 'utf8');
    const recent = sample.replace(/\d{4}-\d\d-\d\d/g, dayOf(now));
    for (const text of [recent, `\uFEFF${recent}\r\n`]) {
      await writeFile(file(), text);
      await record({});
      assert.deepEqual((await open().read()).slice(0, -1), JSON.parse(recent).rows);
      assert.deepEqual(warnings, []);
    }
  });

  it('loses nothing when several windows save at once', async () => {
    await Promise.all(Array.from({ length: 8 }, () => record({ cost: 1 })));
    assert.equal((await open().read())[0].cost, 8);
  });

  it('counts each request once, at every moment of its saving', async () => {
    const history = open();
    for (let count = 1; count <= 30; count++) {
      history.record({ state: 'completed', slug: 'a/m', startedAt: now, usage });
      let isSaved = false;
      void history.saved().then(() => (isSaved = true));
      while (!isSaved) {
        assert.equal(sum(history.knownRows()).requests, count);
        await setImmediate();
      }
    }
  });
});

import assert from 'node:assert/strict';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dayOf, UsageHistory } from '../../src/host/usage.ts';
import { until } from '../support/loopback.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

describe('the daily budget, in the built gateway', () => {
  const rig = useRig();

  /** Each request to `paid` costs 45 cents. */
  async function start(settings) {
    const models = {
      paid: { price: { input: 0, output: 1000 } },
      free: { price: { input: 0, output: 0 }, remote: true },
      unpriced: { remote: true },
      local: {},
    };
    const acme = await rig.mock('chat', { models, script: { text: 'Done.', usage: { input: 10, output: 450 } } });
    const gateway = await rig.own(startServeProcess({ acme }, { settings }));
    return { acme, gateway, state: join(gateway.folder, 'state') };
  }
  const on = (model) => ({ model: `acme/${model}` });

  it('warns, then stops paid requests until it is raised, while the others carry on', async () => {
    const { acme, gateway } = await start({ dailyBudget: 1, fallbackModels: ['acme/unpriced'] });
    for (let count = 0; count < 3; count++) await gateway.ask();
    const { error } = await gateway.attempt();
    assert.match(
      error.message,
      /spending of \$1\.35 has reached the daily budget of \$1\.00.*switchboard\.dailyBudget/,
    );
    assert.deepEqual([error.code, acme.requests.length], ['invalid_prompt', 3]);

    for (const model of ['free', 'local', 'unpriced']) await gateway.ask('Hello.', on(model));
    await until(() => gateway.output.includes('no known price'));
    assert.equal(gateway.output.match(/Over 80%/g).length, 1);
    assert.deepEqual(gateway.output.match(/acme\/\w+(?=.*no known price)/g), ['acme/unpriced']);

    const file = join(gateway.folder, 'settings.json');
    await writeFile(file, (await readFile(file, 'utf8')).replace('dailyBudget":1', 'dailyBudget":20'));
    await gateway.ask();
  });

  it("counts what earlier runs and other windows spent today, and not yesterday's", async () => {
    const { gateway, state } = await start({ dailyBudget: 5 });
    await mkdir(state, { recursive: true });
    const other = new UsageHistory(state, console);
    const spend = (slug, cost, startedAt) => {
      other.record({ state: 'completed', slug, cost, startedAt });
      return other.saved();
    };
    await spend('acme/paid', 50, new Date(`${dayOf(Date.now(), 1)}T23:59`).getTime());
    await gateway.ask();
    // Its provider has reported a cost, so it is paid for although it has no price.
    await spend('acme/unpriced', 5, Date.now());
    for (const model of ['paid', 'unpriced']) {
      assert.match((await gateway.attempt('Hello.', on(model))).error.message, /spending of \$5\.45/);
    }
  });
});

import assert from 'node:assert/strict';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dayOf, UsageHistory } from '../../src/host/usage.ts';
import { until } from '../support/loopback.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

describe('the daily budget, in the built gateway', () => {
  const rig = useRig();

  /** Each request to `paid` costs 45 cents. */
  async function start(settings, entry = { local: true }) {
    const models = {
      paid: { price: { input: 0, output: 1000 } },
      free: { price: { input: 0, output: 0 }, remote: true },
      unpriced: { remote: true },
      local: {},
    };
    const script = { text: 'Done.', usage: { input: 10, output: 450 } };
    const acme = await rig.mock('chat', { models, script, settings: entry });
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

  it('names an unpriced model of a server on this machine, which may be a proxy', async () => {
    const { gateway } = await start({ dailyBudget: 1 }, {});
    await gateway.ask('Hello.', on('local'));
    await until(() => /acme\/local.*no known price/.test(gateway.output));
  });

  it('counts forwarded calls, and stops them', async () => {
    const openai = await rig.mock('responses', { models: ['gpt-5.5'], settings: { preset: 'openai' } });
    let forwarded = 0;
    openai.server.on('request', ({ method }) => method === 'POST' && forwarded++);
    const gateway = await rig.own(startServeProcess({ openai }, { settings: { dailyBudget: 0.01 } }));
    assert.equal((await gateway.send('POST', '/alpha/search', { model: 'switchboard/auto' })).status, 200);
    for (const path of ['/alpha/search', '/images/generations']) {
      const { json } = await gateway.send('POST', path, { prompt: 'model', model: 'gpt-image-2' });
      assert.match(json.error.message, /spending of \$0\.01 has reached/);
    }
    assert.equal(forwarded, 1);
  });

  it('holds, as locks do, when nothing can be stored', async () => {
    const { gateway, state } = await start({ dailyBudget: 0.4, localOnlyFolders: ['/locked'] });
    await rm(state, { recursive: true, force: true });
    await writeFile(state, '');
    const from = (cwd) => ({ role: 'user', content: `<environment_context><cwd>${cwd}</cwd></environment_context>` });
    await gateway.ask([from('/locked'), from('/other')], {}, { 'thread-id': 'parent' });
    const child = { 'thread-id': 'child', 'x-codex-parent-thread-id': 'parent' };
    assert.match((await gateway.attempt([from('/other')], on('free'), child)).error.message, /local-only/);
    assert.match((await gateway.attempt([from('/other')])).error.message, /daily budget/);
    await until(() => gateway.output.includes('kept in memory only'));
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

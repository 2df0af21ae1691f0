import assert from 'node:assert/strict';
import { INSTRUCTIONS } from '../../src/providers/codex-catalog/instructions.ts';
import { PRESETS } from '../../src/providers/presets/index.ts';
import { createCodex } from '../support/codex/index.ts';
import { useRig } from '../support/rig.ts';

describe('the catalog in real Codex', () => {
  const rig = useRig();

  async function bundledEntries() {
    const codex = await rig.own(createCodex());
    return JSON.parse((await codex.run(['debug', 'models', '--bundled'])).stdout).models;
  }

  it("loads with every preset's models and Codex's own entries", async () => {
    // Listing the catalog calls no provider; the address is a mock's all the same.
    const { baseUrl } = await rig.mock('chat');
    const providers = Object.fromEntries(PRESETS.map(({ id }) => [id, { preset: id, baseUrl }]));
    const known = { codexEntries: await bundledEntries() };
    const gateway = await rig.gateway({ providers, model: 'chatgpt/gpt-5.5' }, { known });
    const server = await (await rig.own(createCodex(gateway))).appServer();

    const { data } = await server.request('model/list', { includeHidden: true, limit: 1000 });
    const served = JSON.parse(gateway.registry.catalog().body).models.map(({ slug }) => slug);
    assert.ok(served.length > 20);
    assert.deepEqual(
      data.map(({ model }) => model),
      served,
    );
  });

  it('teaches a patch that Codex applies', async () => {
    const { mock, gateway } = await rig.start('chat');
    const codex = await rig.own(createCodex(gateway));
    const add = (path, ...lines) => `*** Add File: ${path}\n${lines.map((line) => `+${line}\n`).join('')}`;
    const shop = ['def total(items):', '    prices = [item.price for item in items]', '    return max(prices)'];
    const before = `*** Begin Patch\n${add('src/shop.py', ...shop)}${add('old.txt', 'old')}*** End Patch`;
    const [example] = /\*\*\* Begin Patch.*\*\*\* End Patch/s.exec(INSTRUCTIONS);
    mock.reply(...[before, example].map((input) => ({ calls: [{ name: 'apply_patch', input }] })), 'Done.');

    assert.equal((await codex.exec('Fix the total.')).answer, 'Done.');
    assert.ok(mock.last.system.includes(example));
    assert.match(await codex.read('src/shop.py'), /return sum\(prices\)\n$/);
    assert.match(await codex.read('docs/notes.md'), /^Every line/);
    await assert.rejects(codex.read('old.txt'), { code: 'ENOENT' });
  });

  it("gives an OpenAI model Codex's own prompt", async () => {
    const codexEntries = await bundledEntries();
    const acme = await rig.mock('responses', { models: ['gpt-5.5'] });
    const gateway = await rig.gateway({ providers: { acme } }, { known: { codexEntries } });
    const codex = await rig.own(createCodex(gateway));

    assert.equal((await codex.exec('Hello.')).answer, 'OK');
    const prompt = codexEntries.find(({ slug }) => slug === 'gpt-5.5').base_instructions;
    assert.ok(JSON.stringify(acme.last.body).includes(JSON.stringify(prompt).slice(1, 500)));
  });

  for (const [dialect, model] of [
    ['chat', 'acme-coder'],
    ['responses', 'gpt-6-sol'],
  ]) {
    it(`leaves it to features.multi_agent whether ${model} can start sub-agents on their role model`, async () => {
      const [acme, other] = [await rig.mock(dialect, { models: [model] }), await rig.mock('chat')];
      const settings = { providers: { acme, other }, roleModels: { subagent: `other/${other.model}` } };
      const gateway = await rig.gateway(settings, { known: { codexEntries: await bundledEntries() } });
      for (const isOn of [true, false]) {
        const codex = await rig.codex(gateway, { config: { 'features.multi_agent': isOn } });
        assert.equal((await codex.exec('Hello.')).answer, 'OK');
        const sent = JSON.stringify(acme.last.body);
        assert.deepEqual([sent.includes('spawn_agent'), sent.includes('multi_agent_v1')], [isOn, isOn]);
      }
    });
  }
});

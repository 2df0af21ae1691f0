import assert from 'node:assert/strict';
import fc from 'fast-check';
import { digest } from '../../src/core/digest.ts';
import { fetchJson } from '../../src/host/requests.ts';
import { listModels } from '../../src/providers/models/discovery.ts';
import { describeModel } from '../../src/providers/models/index.ts';
import { snapshotSection } from '../../src/providers/models/snapshot.ts';
import { parseProvider } from '../../src/providers/settings/provider-entry.ts';
import { schemaNodes } from '../support/mocks/dialect.ts';
import {
  assistant,
  call,
  developer,
  functionTool,
  namespaceTool,
  objectOf,
  PATCH,
  result,
  resultsFor,
  SEARCH_TOOL,
  TOOLS,
  user,
} from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const tokens = (count) => 'word'.repeat(count);
const describeOn = (preset, id, listed = undefined) =>
  describeModel(parseProvider('p', { preset }), id, { listed, codexEntries: [] });
const listOn = (preset, ...data) => listModels(parseProvider('p', { preset }), async () => ({ data }));

describe("presets, against their vendors' rules", () => {
  const rig = useRig();
  const start = (variant, options = {}) => rig.start('chat', { variant, ...options });

  describe('the output cap', () => {
    for (const variant of ['together', 'groq', 'mistral', 'fireworks']) {
      it(`leaves room for a long answer on ${variant}`, async () => {
        const { mock, gateway } = await start(variant);
        mock.reply(tokens(9000));
        assert.equal((await gateway.ask()).text, tokens(9000));
        assert.equal(mock.last.body.max_tokens, 32_768);
      });
    }

    it("stays within the model's maximum, from the snapshot or the list", async () => {
      const { mock, gateway } = await start('groq', { models: ['qwen/qwen3.8-27b'] });
      await gateway.ask();
      assert.equal(mock.last.body.max_tokens, 16_384);
      const listed = await listOn('groq', { id: 'new', max_completion_tokens: 8192 });
      assert.equal(describeOn('groq', 'new', listed).maxOutputTokens, 8192);
    });

    for (const [dialect, variant] of [
      ['chat', 'together'],
      ['anthropic', 'minimax'],
    ]) {
      it(`shrinks as the window fills on ${variant}, and stays at 8,192 or more until Codex compacts`, async () => {
        const { mock, gateway } = await rig.start(dialect, { variant });
        for (const share of [0.1, 0.5, 0.8, 0.9]) {
          await gateway.ask(tokens(mock.models[mock.model].contextWindow * share));
          assert.ok(mock.last.body.max_tokens >= 8192);
        }
      });
    }

    it("is the user's own, where there is one", async () => {
      const { mock, gateway } = await start('together', { models: { big: { maxOutputTokens: 100_000 } } });
      await gateway.ask();
      assert.equal(mock.last.body.max_tokens, 100_000);
    });

    it("is clamped to MiniMax's maximum", async () => {
      const models = { 'MiniMax-M2.7': { contextWindow: 1_000_000, maxOutputTokens: 400_000 } };
      const { mock, gateway } = await rig.start('anthropic', { variant: 'minimax', models });
      await gateway.ask();
      assert.equal(mock.last.body.max_tokens, 196_608);
    });
  });

  describe('the prompt cache', () => {
    async function twoSteps({ mock, gateway }) {
      const first = [user(tokens(2000)), call('abcdefghi'), result('abcdefghi')];
      await gateway.ask(first);
      await gateway.ask([...first, call('jklmnopqr'), result('jklmnopqr')]);
      return mock.requests;
    }

    for (const variant of ['fireworks', 'cerebras', 'kimi', 'mistral', 'openrouter', 'qwen']) {
      it(`holds the whole of the last request on ${variant}`, async () => {
        const [first, second] = await twoSteps(await start(variant, { models: ['qwen3.6-plus'] }));
        assert.equal(second.cachedMessages, first.body.messages.length);
        assert.ok(!second.raw.includes('thread-1'), "Codex's own id of the thread stays here");
      });
    }

    it('holds it on MiniMax, which needs the last block marked', async () => {
      const [first, second] = await twoSteps(await rig.start('anthropic', { variant: 'minimax' }));
      assert.equal(second.usage.cached, first.usage.input);
    });

    it("is marked for Qwen's models on OpenRouter, and for no model that takes no marker", async () => {
      const { mock, gateway } = await start('openrouter', { models: ['qwen/qwen3.6-plus', 'acme/coder'] });
      await gateway.ask();
      assert.deepEqual(mock.last.body.messages.at(-1).content[0].cache_control, { type: 'ephemeral' });
      gateway.choose(mock, 'acme/coder');
      await gateway.ask();
      assert.ok(!mock.last.raw.includes('cache_control'));
    });
  });

  it("has Qwen read an earlier prompt's reasoning", async () => {
    const { mock, gateway } = await start('qwen');
    mock.reply({ reasoning: 'The plan.', text: 'Done.' });
    const { items } = await gateway.ask();
    await gateway.ask([user('Hello'), ...items, user('Next')]);
    assert.equal(mock.last.turns[1].reasoning, 'The plan.');
  });

  describe("Kimi's schemas", () => {
    const declare = (field) => ({ tools: [functionTool('f', objectOf({ field }))] });

    it("move a union's type into its forms, where it keeps its meaning", async () => {
      const { mock, gateway } = await start('kimi');
      const properties = { id: { type: 'number' }, name: { type: 'string' } };
      await gateway.ask('Go', declare({ type: 'object', properties, anyOf: [{ required: ['id'] }, { type: 'null' }] }));
      assert.deepEqual(mock.last.tools[0].schema.properties.field, {
        properties,
        anyOf: [{ type: 'object', required: ['id'] }, { type: 'null' }],
      });
    });

    it('are accepted however unions and types are nested', async () => {
      const { mock, gateway } = await start('kimi');
      const { node } = fc.letrec((tie) => {
        const type = fc.constantFrom('object', 'string', ['string', 'null']);
        const forms = fc.array(tie('node'), { minLength: 1, maxLength: 2 });
        const branch = { type, anyOf: forms, oneOf: forms, properties: fc.record({ a: tie('node') }) };
        const leaf = fc.record({ type }, { requiredKeys: [] });
        return { node: fc.oneof({ maxDepth: 3 }, leaf, fc.record(branch, { requiredKeys: [] })) };
      });
      for (const field of fc.sample(node, { seed: 1, numRuns: 40 })) {
        await gateway.ask('Go', declare(field));
        assert.equal(schemaNodes(mock.last.tools[0].schema).length, schemaNodes(field).length + 1);
      }
    });
  });

  describe('model lists', () => {
    it("leave out Together's models that are not serverless", async () => {
      const { mock, gateway } = await start('together');
      const listed = await listModels(parseProvider('acme', mock.entry), (...call) =>
        fetchJson(gateway.access, ...call),
      );
      assert.deepEqual(Object.keys(listed), Object.keys(mock.models));
    });

    it("leave out OpenRouter's batch models, as the snapshot does", async () => {
      assert.deepEqual(Object.keys(await listOn('openrouter', { id: 'a/b' }, { id: 'a/b:batch' })), ['a/b']);
      const bundled = Object.keys(snapshotSection('openrouter'));
      assert.ok(bundled.length > 100 && !bundled.some((id) => id.endsWith(':batch')));
    });

    it("give OpenRouter's efforts, and a request keeps to them", async () => {
      const listed = await listOn(
        'openrouter',
        { id: 'some', reasoning: { mandatory: false, supported_efforts: ['max', 'high', null, 'none'] } },
        { id: 'any', reasoning: { mandatory: true, supported_efforts: null } },
      );
      assert.deepEqual(listed.any.efforts, ['minimal', 'low', 'medium', 'high', 'xhigh', 'max']);
      assert.deepEqual(listed.some.efforts, ['none', 'high', 'max']);
      const { mock, gateway } = await start('openrouter', { models: listed });
      await gateway.ask();
      assert.deepEqual(mock.last.body.reasoning, { effort: 'high' });
    });

    it("give OpenRouter's long-context prices and Together's cache price", async () => {
      const overrides = [
        { utc_start: 100, prompt: '0.000009' },
        { min_prompt_tokens: 200_000, prompt: '0.000004' },
      ];
      const { a } = await listOn('openrouter', {
        id: 'a',
        pricing: { prompt: '0.000002', completion: '0.00001', overrides },
      });
      assert.deepEqual(a.price, { input: 2, output: 10, tiers: [{ above: 200_000, input: 4, output: 10 }] });
      const { b } = await listOn('together', { id: 'b', pricing: { input: 1, output: 2, cached_input: 0.1 } });
      assert.deepEqual(b.price, { input: 1, output: 2, cacheRead: 0.1 });
    });

    it("give GPT-5's input limit as its window, wherever it is served", async () => {
      const listed = await listOn('openrouter', { id: 'openai/gpt-5', context_length: 400_000 });
      const models = [
        ...['gpt-5', 'gpt-5.2', 'gpt-5.4-mini'].map((id) => describeOn('openai', id)),
        describeOn('openrouter', 'openai/gpt-5.1'),
        describeOn('openrouter', 'openai/gpt-5', listed),
      ];
      for (const { id, contextWindow } of models) assert.equal(contextWindow, 272_000, id);
      assert.equal(describeOn('openai', 'gpt-5.5-pro').contextWindow, 922_000);
    });
  });

  describe('too many tools', () => {
    for (const [dialect, variant, count] of [
      ['chat', 'groq', 150],
      ['chat', 'deepseek', 150],
      ['chat', 'kimi', 150],
      ['chat', 'zai', 150],
      ['responses', 'xai', 250],
      ['google', 'gemini', 600],
    ]) {
      it(`do not fail a turn on ${variant}`, async () => {
        const { mock, gateway } = await rig.start(dialect, { variant });
        const many = Array.from({ length: count }, (_, index) => functionTool(`tool_${index}`));
        await gateway.ask('Go', { tools: [...TOOLS, namespaceTool('mcp__many', ...many)] });
        assert.deepEqual([mock.refusals, mock.last.tools[0].name], [[], 'exec_command']);
      });
    }
  });

  it('carries on without summaries for an organisation that OpenAI has not verified', async () => {
    const { mock, gateway } = await rig.start('responses', { variant: 'openai', unverified: true });
    await gateway.ask('Hello', {}, { 'thread-id': 't' });
    await gateway.ask('Hello', {}, { 'thread-id': 't' });
    assert.deepEqual([mock.refusals.length, mock.last.body.reasoning], [1, { effort: 'medium' }]);
  });

  describe('xAI', () => {
    // An entry as it has always been saved: the preset names the adapter.
    const startXai = (settings = {}) =>
      rig.start('responses', { variant: 'xai', settings: { adapter: undefined, ...settings } });

    it('gets its reasoning back between calls, and stores nothing', async () => {
      const { mock, gateway } = await startXai();
      const calls = [
        { name: 'apply_patch', input: PATCH },
        { name: 'add', args: { a: 1, b: 2 } },
      ];
      mock.reply({ reasoning: 'The plan.', text: 'Editing.', calls });
      const { items, calls: made } = await gateway.ask('Go', { store: true, include: [] });
      assert.deepEqual([made[0].input, made[1].namespace], [PATCH, 'mcp__tiny']);
      await gateway.ask([user('Go'), ...items, ...resultsFor(items)]);
      assert.equal(mock.last.turns[1].reasoning, 'The plan.');
      assert.deepEqual(mock.requests[0].body.include, ['reasoning.encrypted_content']);
    });

    it('continues a thread that was begun on its Chat API', async () => {
      const { mock, gateway } = await startXai();
      const issuer = digest(JSON.stringify(['acme', 'openai-chat', mock.baseUrl, mock.key, mock.model]), 16);
      const envelope = JSON.stringify({ issuer, state: { encoding: 'reasoning_content', text: 'Hm.' } });
      const encrypted_content = `switchboard:1:${Buffer.from(envelope).toString('base64url')}`;
      const thought = { type: 'reasoning', summary: [], content: null, encrypted_content };
      await gateway.ask([
        user('Go'),
        thought,
        call('call_1'),
        result('call_1', 'a.txt'),
        assistant('Seen.'),
        user('On'),
      ]);
      assert.deepEqual([mock.refusals, mock.last.results[0].text, mock.last.prompt], [[], 'a.txt', 'On']);
    });

    it("is sent nothing that is OpenAI's alone", async () => {
      const { mock, gateway } = await startXai();
      const history = [
        developer('You are Codex, an agent based on GPT-6.'),
        user('Go'),
        { type: 'compaction', encrypted_content: 'gAAAAAsummary' },
        { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'gAAAAAthought' },
        { type: 'web_search_call', id: 'ws_1', status: 'completed', action: { type: 'search', query: 'x' } },
        { ...assistant('Seen.'), phase: 'final_answer' },
        user('On'),
      ];
      const tools = [...TOOLS, SEARCH_TOOL, { type: 'web_search', external_web_access: false }];
      const extras = { tools, service_tier: 'priority', text: { verbosity: 'low' }, client_metadata: { a: 'b' } };
      await gateway.ask(history, extras, { 'x-openai-internal-codex-residency': 'us' });
      assert.deepEqual(mock.refusals, []);
      assert.doesNotMatch(mock.last.raw + JSON.stringify(mock.last.headers), /gAAAAA|GPT-6|verbosity|x-openai/);
      await gateway.ask('No tools', { tools: [] });
    });

    it("keeps the user's output cap, and searches only when told to", async () => {
      const models = { 'grok-4.7': { maxOutputTokens: 5000 } };
      const { mock, gateway } = await startXai({ models, quirks: { webSearch: true } });
      await gateway.ask('Go', { tools: [{ type: 'web_search', external_web_access: true }] });
      assert.deepEqual([mock.refusals, mock.last.search, mock.last.body.max_output_tokens], [[], true, 5000]);
    });

    it('stays on Chat for an entry that names that adapter', async () => {
      const { mock, gateway } = await start('xai');
      await gateway.ask();
      assert.match(mock.last.headers['x-grok-conv-id'], /^\w{32}$/);
    });
  });
});

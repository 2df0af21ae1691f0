import assert from 'node:assert/strict';
import { registryOf } from '../support/registry.ts';

const custom = (adapter, more = {}) => ({ adapter, baseUrl: 'https://llm.acme.example', ...more });
const modelOf = (entry, id, listed = undefined, codexEntries = []) =>
  registryOf({ providers: { p: entry } }, { discovered: { p: listed }, codexEntries }).target(`p/${id}`).model;

const ALL = 'none minimal low medium high xhigh max';
const FAMILIES = [
  ['anthropic', 'claude-3-haiku-20240307', false, 200_000, 4096],
  ['anthropic', 'claude-3-5-sonnet-latest', false, 200_000, 8192],
  ['anthropic', 'claude-3-7-sonnet-20250219', 'budget', 200_000, 64_000, ALL],
  ['anthropic', 'claude-sonnet-4-20250514', 'budget', 200_000, 64_000, ALL],
  ['anthropic', 'claude-opus-4-1@20250805', 'budget', 200_000, 32_000, ALL],
  ['anthropic', 'us.anthropic.claude-sonnet-4-5-20250929-v1:0', 'budget', 200_000, 64_000, ALL],
  ['anthropic', 'Claude-4.5-Haiku', 'budget', 200_000, 64_000, ALL],
  ['anthropic', 'claude-opus-4-6', 'adaptive', 1_000_000, 128_000, 'none low medium high max'],
  ['anthropic', 'anthropic/claude-opus-4.7', 'adaptive', 1_000_000, 128_000, 'none low medium high xhigh max'],
  ['anthropic', 'claude-haiku-5-5', 'adaptive', 1_000_000, 128_000, 'none low medium high xhigh max'],
  ['anthropic', 'claude-sonnet-5-5', 'adaptive', 1_000_000, 128_000, 'low medium high xhigh max'],
  ['anthropic', 'claude-fable-5', 'adaptive', 1_000_000, 128_000, 'low medium high xhigh max'],
  ['anthropic', 'claude-opus-10', 'adaptive', 1_000_000, 128_000, 'low medium high xhigh max'],
  ['anthropic', 'claude-next', 'adaptive', 200_000, 64_000, 'low medium high xhigh max'],
  ['anthropic', 'acme-coder', 'adaptive', 128_000],
  ['google', 'gemini-2.0-flash', false, 1_048_576, 8192],
  ['google', 'models/gemini-2.5-flash', 'budget', 1_048_576, 65_536, ALL],
  ['google', 'gemini-2.5-pro-preview-06-05', 'budget', 1_048_576, 65_536, 'minimal low medium high xhigh max'],
  ['google', 'gemini-3.6-flash-001', 'adaptive', 1_048_576, 65_536, 'minimal low medium high'],
  ['google', 'gemini-3.9-flash', 'adaptive', 1_048_576, 65_536, 'low medium high'],
  ['google', 'gemini-4-neon', 'adaptive', 1_048_576, 65_536, 'low medium high xhigh'],
];

describe('model facts', () => {
  for (const [adapter, id, thinking, contextWindow, maxOutputTokens, efforts] of FAMILIES) {
    it(`follow from the id ${id} on an endpoint with no preset`, () => {
      const model = modelOf(custom(adapter), id);
      assert.deepEqual(
        [
          model.reasoning !== false && model.thinking,
          model.contextWindow,
          model.maxOutputTokens,
          model.efforts?.join(' '),
        ],
        [thinking, contextWindow, maxOutputTokens, efforts],
      );
      assert.equal(model.price, undefined);
    });
  }

  it('claim nothing about an unknown chat model', () => {
    const expected = { id: 'm', name: 'm', contextWindow: 128_000, images: true, tools: true };
    assert.deepEqual(modelOf(custom('openai-chat'), 'm'), expected);
  });

  it('come from settings, else the list, else the snapshot', () => {
    const id = 'deepseek-v4-pro';
    const entry = { preset: 'deepseek', models: { [id]: { contextWindow: 3 } } };
    const model = modelOf(entry, id, { [id]: { contextWindow: 2, name: 'Listed', images: undefined } });
    assert.deepEqual([model.contextWindow, model.name, model.images], [3, 'Listed', false]);
    assert.ok(model.price.input > 0);
  });

  it("take a new model's efforts from its preset, without claiming that it reasons", () => {
    const model = modelOf({ preset: 'mistral' }, 'mistral-next');
    assert.deepEqual([model.efforts, model.reasoning], [['none', 'high'], undefined]);
  });

  it('hold no price for a plan', () => {
    assert.ok(modelOf({ preset: 'zai' }, 'glm-5.3').price);
    assert.equal(modelOf({ preset: 'zai-coding' }, 'glm-5.3').price, undefined);
  });

  it("cap a chat model's output only at the user's word", () => {
    assert.equal(modelOf(custom('openai-chat'), 'm', { m: { maxOutputTokens: 9 } }).maxOutputTokens, undefined);
    assert.equal(modelOf(custom('openai-chat', { models: { m: { maxOutputTokens: 9 } } }), 'm').maxOutputTokens, 9);
  });

  it('honour noReasoningModels', () => {
    const model = modelOf({ preset: 'deepseek', noReasoningModels: ['deepseek-flash'] }, 'deepseek-flash');
    assert.deepEqual([model.reasoning, model.efforts], [false, undefined]);
  });

  it('describe an Azure deployment by the model behind it', () => {
    const entry = custom('azure', { models: { prod: { baseModel: 'gpt-5.5' }, 'gpt-5.5': { baseModel: 'gpt-4o' } } });
    const codexEntry = { slug: 'gpt-5.5', context_window: 250_000 };
    const prod = modelOf(entry, 'prod', undefined, [codexEntry]);
    assert.deepEqual([prod.name, prod.contextWindow, prod.codexEntry], ['prod', 250_000, codexEntry]);
    const misnamed = modelOf(entry, 'gpt-5.5', undefined, [codexEntry]);
    assert.deepEqual([misnamed.reasoning, misnamed.codexEntry], [false, undefined]);
  });

  it("take a self-hosted model's context from its server, never from its name", () => {
    assert.equal(modelOf({ preset: 'ollama' }, 'claude-opus-4-6-distill').contextWindow, 32_768);
    assert.equal(modelOf({ preset: 'ollama' }, 'm', { m: { contextWindow: 4096 } }).contextWindow, 4096);
  });
});

describe("a provider's models", () => {
  const idsOf = (entry, known = {}, more = {}) => {
    const registry = registryOf({ providers: { p: entry }, ...more }, known);
    return registry.models(registry.settings.providers[0]).map(({ id }) => id);
  };

  it("are the snapshot's until its own list is known", () => {
    assert.ok(idsOf({ preset: 'deepseek' }).includes('deepseek-flash'));
    assert.deepEqual(idsOf({ preset: 'deepseek' }, { discovered: { p: { fresh: {} } } }), ['fresh']);
  });

  it('include those in settings and those that were typed', () => {
    const entry = custom('azure', { preset: 'azure', models: { prod: {} } });
    assert.deepEqual(idsOf(entry, { recent: ['p/prod', 'q/other'] }, { model: 'p/a/b' }), ['prod', 'a/b']);
  });

  it("are Codex's visible ones for ChatGPT", () => {
    const codexEntries = [
      { slug: 'gpt-a', visibility: 'list' },
      { slug: 'gpt-b', visibility: 'hide' },
    ];
    assert.deepEqual(idsOf({ preset: 'chatgpt' }, { codexEntries }), ['gpt-a']);
  });
});

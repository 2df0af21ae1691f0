import assert from 'node:assert/strict';
import fc from 'fast-check';
import { GatewayError } from '../../src/core/errors.ts';
import { listModels } from '../../src/providers/models/discovery.ts';
import { parseProvider } from '../../src/providers/settings/provider-entry.ts';

/** `replies` is a function, or the replies by path and query. */
function list(preset, replies, entry = {}) {
  return listModels(parseProvider('p', { preset, ...entry }), async (_, url, body) => {
    const { pathname, search } = new URL(url);
    const reply = typeof replies === 'function' ? replies(url) : replies[pathname + search];
    if (reply === undefined) throw new GatewayError('url', `Nothing at ${url}`);
    return body ? reply[body.model] : reply;
  });
}

const [YES, NO] = [{ supported: true }, { supported: false }];

describe("a provider's model list", () => {
  it("is paged, with capabilities, on Anthropic's API", async () => {
    const adaptive = { thinking: { ...YES, types: { adaptive: YES, disabled: NO } }, effort: { max: NO, xhigh: null } };
    const budget = { thinking: { ...YES, types: { adaptive: NO, enabled: YES } }, image_input: NO };
    const first = { id: 'claude-opus-5', max_input_tokens: 900, max_tokens: 90, capabilities: adaptive };
    const rest = [
      { id: 'b', display_name: 'B', capabilities: budget },
      { id: 'c', capabilities: null },
      { id: 'd', lifecycle: 'retired' },
    ];
    const models = await list('anthropic', {
      '/v1/models?limit=1000': { data: [first], has_more: true, last_id: 'a' },
      '/v1/models?limit=1000&after_id=a': { data: rest, has_more: false, last_id: 'd' },
    });
    assert.deepEqual(models, {
      'claude-opus-5': {
        contextWindow: 900,
        maxOutputTokens: 90,
        reasoning: true,
        thinking: 'adaptive',
        efforts: ['low', 'medium', 'high'],
      },
      b: { name: 'B', images: false, reasoning: true, thinking: 'budget' },
      c: {},
    });
  });

  it("is paged, with chat models only, on Gemini's API", async () => {
    const model = (id, method) => ({ name: `models/${id}`, inputTokenLimit: 9, supportedGenerationMethods: [method] });
    const models = await list('gemini', {
      '/v1beta/models?pageSize=1000': { models: [model('aqa', 'generateAnswer')], nextPageToken: 'a+b' },
      '/v1beta/models?pageSize=1000&pageToken=a%2Bb': {
        models: [model('g', 'generateContent'), model('g-tts', 'generateContent')],
      },
    });
    assert.deepEqual(models, { g: { contextWindow: 9 } });
  });

  const ENTRIES = [
    [
      'openrouter',
      {
        name: 'M',
        context_length: 900,
        top_provider: { context_length: 800 },
        architecture: { input_modalities: ['text'], output_modalities: ['text'] },
        supported_parameters: ['reasoning'],
        pricing: { prompt: '0.0000003', completion: '0.000015', input_cache_read: '0' },
      },
      {
        name: 'M',
        contextWindow: 800,
        images: false,
        tools: false,
        reasoning: true,
        price: { input: 0.3, output: 15, cacheRead: 0 },
      },
    ],
    ['openrouter', { pricing: { prompt: '-1', completion: '-1' } }, {}],
    ['groq', { context_window: 900, active: true }, { contextWindow: 900 }],
    [
      'mistral',
      { max_context_length: 900, capabilities: { function_calling: true, vision: false } },
      { contextWindow: 900, images: false, tools: true },
    ],
    ['together', { type: 'chat', pricing: { input: 1, output: 2 } }, { price: { input: 1, output: 2 } }],
    ['together', { type: 'chat', pricing: { input: 0, output: 0 } }, {}],
    ['vllm', { max_model_len: 900 }, { contextWindow: 900 }],
    ['llamacpp', { meta: { n_ctx: 900, n_ctx_train: 131_072 } }, { contextWindow: 900 }],
    ['llamacpp', { meta: { n_ctx_train: 131_072 } }, {}],
  ];
  for (const [preset, entry, facts] of ENTRIES) {
    it(`reads ${Object.keys(entry).join(', ')} from ${preset}`, async () => {
      const data = [{ id: 'm', ...entry }];
      assert.deepEqual(await list(preset, () => (preset === 'together' ? data : { data })), { m: facts });
    });
  }

  it('leaves out what cannot chat', async () => {
    const named = ['text-embedding-3-small', 'whisper-1', 'gpt-image-1', 'gpt-4o-mini-tts', 'gpt-5.5'].map((id) => ({
      id,
    }));
    const marked = [
      { id: 'a', type: 'image' },
      { id: 'b', active: false },
      { id: 'c', capabilities: { completion_chat: false } },
    ];
    const data = [...named, ...marked, { id: 7 }, null, { id: 'a\nb' }];
    assert.deepEqual(await list('openai', () => ({ data })), { 'gpt-5.5': {} });
  });

  it("holds Ollama's context where Codex can work in it, capabilities and cloud models", async () => {
    const model_info = { 'general.architecture': 'x', 'x.context_length': 262_144 };
    const tags = ['loaded', 'roomy', 'short', 'sized', 'idle', 'vectors', 'unshown'].map((name) => ({ name }));
    const models = await list('ollama', {
      '/api/tags': { models: [...tags, { name: 'alias', remote_host: 'https://ollama.com' }] },
      '/api/ps': {
        models: [
          { name: 'loaded', context_length: 4096 },
          { name: 'roomy', context_length: 49_152 },
        ],
      },
      '/api/show': {
        loaded: { model_info, capabilities: ['completion', 'tools', 'thinking'] },
        sized: { model_info, parameters: 'stop "x"\nnum_ctx     65536' },
        idle: { model_info, parameters: 'num_ctx 8192' },
        roomy: { model_info },
        short: { model_info: { ...model_info, 'x.context_length': 8192 } },
        vectors: { capabilities: ['embedding'] },
        alias: { model_info },
      },
    });
    assert.deepEqual(models, {
      loaded: { images: false, tools: true, reasoning: true },
      roomy: { contextWindow: 49_152 },
      short: { contextWindow: 8192 },
      sized: { contextWindow: 65_536 },
      idle: {},
      unshown: {},
      alias: { contextWindow: 262_144, remote: true },
    });
  });

  it("holds LM Studio's loaded context", async () => {
    const data = [
      { id: 'loaded', type: 'vlm', max_context_length: 131_072, loaded_context_length: 8192 },
      { id: 'idle', type: 'llm', max_context_length: 131_072 },
      { id: 'small', type: 'llm', max_context_length: 2048 },
      { id: 'vectors', type: 'embeddings' },
    ];
    assert.deepEqual(await list('lmstudio', { '/api/v0/models': { data } }), {
      loaded: { contextWindow: 8192, images: true },
      idle: { images: false },
      small: { contextWindow: 2048, images: false },
    });
  });

  it("falls back on /v1 when the server's own API is missing", async () => {
    assert.deepEqual(await list('ollama', { '/v1/models': { data: [{ id: 'm' }] } }), {
      m: { adapter: 'openai-chat' },
    });
  });

  it("holds the context of a model that llama.cpp's router has not loaded", async () => {
    const entry = (id, args) => ({ id, owned_by: 'llamacpp', status: { value: 'unloaded', args: args.split(' ') } });
    const data = [
      entry('one', '--ctx-size 12288'),
      entry('split', '--ctx-size 65536 --parallel 4'),
      entry('shared', '--ctx-size 65536 --parallel 4 --kv-unified'),
      entry('trained', '--ctx-size 0'),
      entry('unsaid', '--threads 8'),
    ];
    const sizes = Object.values(await list('llamacpp', { '/v1/models': { data } })).map((facts) => facts.contextWindow);
    assert.deepEqual(sizes, [12_288, 16_384, 65_536, undefined, undefined]);
  });

  it("holds the least of what LiteLLM says of a name's deployments", async () => {
    const deployment = (model_name, max_input_tokens, supports_vision) => ({
      model_name,
      model_info: { max_input_tokens, supports_vision },
    });
    const data = ['pool', 'unknown'].map((id) => ({ id, owned_by: 'openai' }));
    const info = [
      deployment('pool', 200_000, true),
      deployment('pool', 16_000, false),
      deployment('unknown', null, null),
    ];
    const replies = { '/v1/models': { data }, '/v1/model/info': { data: info } };
    const models = await list('custom-openai-chat', replies, { baseUrl: 'http://127.0.0.1:4000/v1' });
    assert.deepEqual(models, { pool: { contextWindow: 16_000, images: false }, unknown: {} });
  });

  it('ends when the pages do not', async () => {
    let asked = 0;
    await list('gemini', () => ({ models: [], nextPageToken: `page ${++asked}` }));
    assert.equal(asked, 20);
  });

  it('is an error when the reply is something else', async () => {
    await assert.rejects(
      list('groq', () => ({ status: 'ok' })),
      { kind: 'url', message: /list of models/ },
    );
  });

  it('is not asked of ChatGPT', async () => {
    assert.deepEqual(await list('chatgpt', () => assert.fail('asked')), {});
  });

  it('keeps a model whose fields have the wrong type', async () => {
    const field = fc.constantFrom(
      'capabilities',
      'pricing',
      'architecture',
      'meta',
      'type',
      'model_info',
      'parameters',
    );
    const preset = fc.constantFrom('anthropic', 'gemini', 'openrouter', 'ollama', 'lmstudio');
    const value = fc.jsonValue().filter((junk) => !Array.isArray(junk));
    const property = fc.asyncProperty(preset, field, value, async (id, name, junk) => {
      const data = [{ id: 'm', name: 'm', [name]: junk }];
      assert.deepEqual(Object.keys(await list(id, () => ({ data }))), ['m']);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

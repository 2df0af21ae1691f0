import assert from 'node:assert/strict';
import fc from 'fast-check';
import { searchesNatively } from '../../src/core/provider/index.ts';
import { snapshotSection } from '../../src/providers/models/snapshot.ts';
import { PRESETS } from '../../src/providers/presets/index.ts';
import { parseSettings } from '../../src/providers/settings/index.ts';
import { registryOf, settingsOf } from '../support/registry.ts';
import firstRelease from './samples/settings-0.1.0.json' with { type: 'json' };
import asFirstRead from './samples/settings-0.1.0.read.json' with { type: 'json' };

const ACME = { adapter: 'openai-chat', baseUrl: 'https://llm.acme.example/v1' };
const turnUrl = (provider, id) => provider.wire.turnUrl(provider, id);
const providerOf = (entry, id = 'acme') => settingsOf({ providers: { [id]: entry } }).providers[0];

describe('settings', () => {
  it('are off and safe when empty', () => {
    const { model, problems, locksEverything, silenceTimeoutSeconds, connectCodexExtension } = settingsOf({});
    assert.deepEqual([model, problems, locksEverything], ['', [], false]);
    assert.deepEqual([silenceTimeoutSeconds, connectCodexExtension], [600, 'ask']);
  });

  it('give a bare entry a key, and clean its address', () => {
    const provider = providerOf({ ...ACME, baseUrl: ' HTTPS://LLM.acme.example/v1/chat/completions/ ' });
    assert.deepEqual([provider.auth, provider.baseUrl, provider.name], ['key', ACME.baseUrl, 'acme']);
  });

  it('let fields override the preset, one quirk at a time', () => {
    const { baseUrl, quirks } = providerOf({
      preset: 'mistral',
      baseUrl: ACME.baseUrl,
      quirks: { shortCallIds: false },
    });
    assert.deepEqual([baseUrl, quirks.shortCallIds, quirks.noStreamOptions], [ACME.baseUrl, false, true]);
  });

  it('take no behaviour from an id', () => {
    assert.deepEqual({ ...providerOf(ACME, 'deepseek'), id: 'acme', name: 'acme' }, providerOf(ACME));
  });

  it('take the deployment and version from an Azure target URI', () => {
    const baseUrl = 'https://r.openai.azure.com/openai/deployments/prod/responses?api-version=2025-04-01-preview';
    const provider = providerOf({ preset: 'azure', baseUrl });
    assert.deepEqual(provider.models, { prod: {} });
    assert.equal(
      turnUrl(provider, 'prod'),
      'https://r.openai.azure.com/openai/responses?api-version=2025-04-01-preview',
    );
  });

  it('of the first release are read as it read them', () => {
    const { providers, ...settings } = parseSettings((name) => firstRelease[`switchboard.${name}`]);
    const { providers: expectedProviders, ...expected } = asFirstRead;
    const like = (actual, sample) => Object.fromEntries(Object.keys(sample).map((name) => [name, actual[name]]));
    assert.deepEqual(like(settings, expected), expected);
    assert.deepEqual(
      expectedProviders.map((sample, index) => like(providers[index], sample)),
      expectedProviders,
    );
  });

  it('read what has one meaning', () => {
    const facts = { contextWindow: 128000, images: false, effort: 'high', price: { input: 3, output: 0.5 } };
    const clean = { preset: 'deepseek', headers: { 'x-n': '2' }, noReasoningModels: ['a'], models: { m: facts } };
    for (const contextWindow of ['128000', ' 128,000', '128 000', '128k', '0.128M']) {
      const m = { name: '', contextWindow, images: 'False', effort: ' High', price: { input: '$3', output: '.5' } };
      const typed = { preset: 'DeepSeek ', name: ' ', baseUrl: null, headers: { 'X-N': 2 }, noReasoningModels: 'a' };
      assert.deepEqual(providerOf({ ...typed, models: { ' m': m } }), providerOf(clean));
    }
    assert.deepEqual(providerOf(clean).models, { m: facts });
    assert.deepEqual(providerOf({ ...ACME, models: ['a', 'b'] }).models, { a: {}, b: {} });
    assert.deepEqual(
      settingsOf({ fallbackModels: 'a/b', dailyBudget: '$5', notifyOnFailure: 'false' }),
      settingsOf({ fallbackModels: ['a/b'], dailyBudget: 5, notifyOnFailure: false }),
    );
  });

  it('give a model its own adapter and address', () => {
    const models = { a: { adapter: 'anthropic', baseUrl: '/claude' }, b: { baseUrl: `${ACME.baseUrl}/b/` }, c: {} };
    const registry = registryOf({ providers: { acme: { ...ACME, models } } });
    assert.deepEqual(
      Object.keys(models).map((id) => turnUrl(registry.target(`acme/${id}`).provider, id)),
      ['claude/v1/messages', 'v1/b/chat/completions', 'v1/chat/completions'].map(
        (path) => `https://llm.acme.example/${path}`,
      ),
    );
  });

  it("refuse an address on another origin from the provider's own list", () => {
    const discovered = { acme: { m: { baseUrl: 'https://b.example' }, n: {} } };
    const registry = registryOf({ providers: { acme: ACME } }, { discovered });
    assert.throws(() => registry.target('acme/m'), /must be on https:..llm.acme.example/);
    assert.deepEqual(
      registry.models(registry.settings.providers[0]).map(({ id }) => id),
      ['n'],
    );
  });

  it('take a budget that cannot be read as nothing to spend', () => {
    const { dailyBudget, problems } = settingsOf({ dailyBudget: '5,50' });
    assert.equal(dailyBudget, 0);
    assert.match(problems[0], /^switchboard.dailyBudget must be a number, 0 or more/);
    assert.equal(settingsOf({ dailyBudget: '' }).dailyBudget, null);
  });

  const BAD_ENTRIES = [
    ['the entry must be an object', 'deepseek'],
    ['"preset" must be one of', { preset: 'constructor' }],
    ['"adapter" is missing', { baseUrl: ACME.baseUrl }],
    ['"baseUrl" is missing', { preset: 'azure' }],
    ['"baseURL" is not a known field (write "baseUrl")', { preset: 'openai', baseURL: ACME.baseUrl }],
    ['"baseUrl" cannot be used', { ...ACME, baseUrl: 'https://me:SECRET@acme.example' }],
    ['"apiKey" is not allowed', { ...ACME, apiKey: 'SECRET' }],
    ['"auth" must be one of', { ...ACME, auth: 'SECRET' }],
    ['"auth" can be oauth only', { ...ACME, auth: 'oauth' }],
    ['"auth" can be microsoft only', { ...ACME, auth: 'microsoft' }],
    ['"auth" can be forward only with', { ...ACME, baseUrl: 'http://127.0.0.1:1', auth: 'forward' }],
    ['"auth" can be forward only at', { preset: 'chatgpt', baseUrl: 'https://chatgpt.com.acme.example' }],
    ['"auth" can be forward only at', { preset: 'chatgpt', baseUrl: 'http://chatgpt.com' }],
    ['"headers.Authorization" is not allowed', { ...ACME, headers: { Authorization: 'SECRET' } }],
    ['"headers.X-Goog-Api-Key" is not allowed', { ...ACME, headers: { 'X-Goog-Api-Key': 'SECRET' } }],
    ['"headers.Host" is not allowed', { ...ACME, headers: { Host: 'x' } }],
    ['"headers.a b" is not a valid header name', { ...ACME, headers: { 'a b': 'x' } }],
    ['"headers.x-team" must be one line', { ...ACME, headers: { 'x-team': 'a\r\nb: SECRET' } }],
    ['"models" must be an object', { ...ACME, models: [{ id: 'm' }] }],
    ['"models.m.contextWindow" must be a whole number', { ...ACME, models: { m: { contextWindow: '128.000' } } }],
    ['"models.m.efforts[1]" must be one of', { ...ACME, models: { m: { efforts: ['low', 'huge'] } } }],
    ['"models.m.price.output" must be a number', { ...ACME, models: { m: { price: { input: 1 } } } }],
    [
      '"models.m.baseUrl" must be on https://llm.acme.example',
      { ...ACME, models: { m: { baseUrl: 'https://b.example' } } },
    ],
    ['"models.m.baseUrl" must be on', { ...ACME, models: { m: { baseUrl: 'http://llm.acme.example' } } }],
    ['"authCommand" must be a list of the program', { ...ACME, authCommand: 'get-token SECRET' }],
    ['"authCommand" must be a list of the program', { ...ACME, authCommand: [] }],
    ['"authHeader" is not a valid header name', { ...ACME, authHeader: 'x-key: SECRET' }],
    ['"secretHeaders" must be a list of header names', { ...ACME, secretHeaders: { 'x-key': 'SECRET' } }],
    ['"secretHeaders[0]" is not allowed', { ...ACME, secretHeaders: ['Host'] }],
    ['"query.key" is not allowed', { ...ACME, query: { key: 'SECRET' } }],
    ['"region" must be a region', { ...ACME, region: 'elsewhere.example/' }],
    ['"project" must be', { ...ACME, project: '../other' }],
    ['"profile" must be', { ...ACME, profile: '--debug' }],
    ['"quirks.toString" is not a known field', { ...ACME, quirks: { toString: true } }],
  ];
  for (const [fault, bad] of BAD_ENTRIES) {
    it(`report that ${fault}, and keep the other providers`, () => {
      const registry = registryOf({ providers: { bad, acme: ACME } });
      const [problem, ...others] = registry.settings.problems;
      assert.ok(problem.startsWith('Provider "bad"') && problem.includes(fault), problem);
      assert.doesNotMatch(problem, /SECRET/);
      assert.deepEqual(others, []);
      assert.throws(() => registry.route({ slug: 'bad/m' }), { kind: 'settings', message: problem });
      assert.equal(registry.route({ slug: 'acme/m' }).target.provider.id, 'acme');
    });
  }

  it('refuse ids that a slug cannot carry', () => {
    for (const id of ['a/b', 'switchboard', 'Switchboard', '', 'a b', '__proto__']) {
      const { providers, problems } = settingsOf({ providers: Object.fromEntries([[id, ACME]]) });
      assert.deepEqual(providers, []);
      assert.match(problems[0], /its id/);
    }
  });

  it('treat the names of built-in properties like any other', () => {
    const registry = registryOf({ providers: { constructor: ACME } }, { discovered: {} });
    for (const id of ['name', 'constructor', '__proto__']) {
      assert.equal(registry.target(`constructor/${id}`).model.name, id);
    }
    assert.throws(() => registry.target('toString/m'), /no provider "toString"/);
  });

  it('fall back on a value of the wrong type, and say so', () => {
    const { silenceTimeoutSeconds, problems } = settingsOf({ silenceTimeoutSeconds: -1, fallbackModels: 5 });
    assert.equal(silenceTimeoutSeconds, 600);
    assert.deepEqual(
      problems.map((problem) => problem.split(' ')[0]),
      ['switchboard.fallbackModels', 'switchboard.silenceTimeoutSeconds'],
    );
  });

  it('yield a catalog whatever they hold', () => {
    const field = fc.constantFrom('preset', 'baseUrl', 'auth', 'models', 'headers', 'quirks', 'noReasoningModels');
    const property = fc.property(fc.jsonValue(), field, (value, name) => {
      const values = new Proxy(
        { providers: { a: { ...ACME, [name]: value }, b: value } },
        { get: (set, key) => set[key] ?? value },
      );
      assert.equal(JSON.parse(registryOf(values).catalog().body).models[0].slug, 'switchboard/auto');
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe('presets', () => {
  it('are each valid, with an address that cleaning leaves alone', () => {
    assert.equal(new Set(PRESETS.map(({ id }) => id)).size, PRESETS.length);
    const own = 'https://llm.acme.example';
    for (const { id, baseUrl, auth, keyUrl, snapshot } of PRESETS) {
      const provider = providerOf({ preset: id, ...(!baseUrl && { baseUrl: own }) });
      assert.equal(provider.baseUrl, baseUrl ?? own);
      if (baseUrl && auth === 'key') assert.match(keyUrl, /^https:/, id);
      if (snapshot) assert.notDeepEqual(snapshotSection(snapshot), {}, id);
    }
  });

  it('post to the documented endpoints', () => {
    const endpoints = {
      chatgpt: 'https://chatgpt.com/backend-api/codex/responses',
      openai: 'https://api.openai.com/v1/responses',
      anthropic: 'https://api.anthropic.com/v1/messages',
      gemini: 'https://generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent?alt=sse',
      deepseek: 'https://api.deepseek.com/chat/completions',
      'minimax-cn': 'https://api.minimaxi.com/anthropic/v1/messages',
      'zai-coding': 'https://api.z.ai/api/coding/paas/v4/chat/completions',
    };
    for (const [preset, url] of Object.entries(endpoints)) assert.equal(turnUrl(providerOf({ preset }), 'm'), url);
  });

  it('search only where the provider can', () => {
    const searches = (preset) => searchesNatively(registryOf({ providers: { p: { preset } } }).target('p/m'));
    assert.deepEqual(['anthropic', 'openrouter', 'minimax', 'groq'].map(searches), [true, true, false, false]);
  });
});

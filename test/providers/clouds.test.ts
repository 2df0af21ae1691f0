import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { fetchModelList } from '../../src/host/model-lists.ts';
import { Registry } from '../../src/providers/routing/registry.ts';
import { chunkFrame, frame } from '../support/mocks/clouds/event-stream.ts';
import { CLOUDS, startCloud } from '../support/mocks/clouds/index.ts';
import { describeWithStandIns, useStandIns } from '../support/mocks/clouds/programs.ts';
import { registryOf, settingsOf } from '../support/registry.ts';
import { call, functionTool, image, objectOf, png, result, TOOLS, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { dataFiles, describeWithData, readData, readJsonData } from '../support/shared-data.ts';

const THREAD = { 'thread-id': 'thread-1' };

const targetOf = (entry, model) => registryOf({ providers: { p: entry } }).target(`p/${model}`);
function urlOf(entry, model) {
  const { provider } = targetOf(entry, model);
  return provider.wire.turnUrl(provider, model).replace('https://', '');
}

describe("a cloud's addresses", () => {
  const bedrock = { preset: 'bedrock', region: ' EU-West-1 ' };
  const runtime = 'bedrock-runtime.eu-west-1.amazonaws.com';
  const invoke = 'invoke-with-response-stream';
  const vertex = (region) => ({ preset: 'vertex', project: 'acme', region });
  const gemini = 'publishers/google/models/gemini-3.5-flash:streamGenerateContent?alt=sse';
  const foundry = (baseUrl) => ({ preset: 'foundry', baseUrl, models: { main: { baseModel: 'gpt-5.5' } } });
  const resource = 'acme.services.ai.azure.com';

  for (const [entry, model, url] of [
    [bedrock, 'eu.anthropic.claude-opus-5-5', `${runtime}/anthropic/v1/messages`],
    [bedrock, 'eu.anthropic.claude-opus-4-7', `${runtime}/anthropic/v1/messages`],
    [bedrock, 'eu.anthropic.claude-opus-4-6-v1', `${runtime}/model/eu.anthropic.claude-opus-4-6-v1/${invoke}`],
    [
      bedrock,
      'eu.anthropic.claude-sonnet-4-20250514-v1:0',
      `${runtime}/model/eu.anthropic.claude-sonnet-4-20250514-v1%3A0/${invoke}`,
    ],
    [bedrock, 'global.openai.gpt-6-sol', `${runtime}/openai/v1/responses`],
    [bedrock, 'openai.gpt-oss-120b-1:0', `${runtime}/openai/v1/chat/completions`],
    [{ ...bedrock, adapter: 'openai-responses' }, 'xai.grok-4.6', `${runtime}/openai/v1/responses`],
    [
      { ...bedrock, models: { 'arn:a/b': { baseModel: 'claude-opus-5' } } },
      'arn:a/b',
      `${runtime}/anthropic/v1/messages`,
    ],
    [
      { preset: 'bedrock', baseUrl: `${runtime}/anthropic/v1/messages` },
      'zai.glm-5',
      `${runtime}/openai/v1/chat/completions`,
    ],
    [{ preset: 'vertex' }, 'gemini-3.5-flash', `aiplatform.googleapis.com/v1beta1/${gemini}`],
    [vertex(), 'gemini-3.5-flash', `aiplatform.googleapis.com/v1beta1/projects/acme/locations/global/${gemini}`],
    [
      vertex('eu'),
      'claude-opus-4-5@20251101',
      'aiplatform.eu.rep.googleapis.com/v1/projects/acme/locations/eu/publishers/anthropic/models/claude-opus-4-5@20251101:streamRawPredict',
    ],
    [
      vertex('us-east5'),
      'xai/grok-4.7',
      'us-east5-aiplatform.googleapis.com/v1/projects/acme/locations/us-east5/endpoints/openapi/chat/completions',
    ],
    [
      {
        preset: 'vertex',
        baseUrl: `https://us-east5-aiplatform.googleapis.com/v1/projects/acme/locations/us-east5/${gemini}`,
      },
      'gemini-3.5-flash',
      `us-east5-aiplatform.googleapis.com/v1beta1/projects/acme/locations/us-east5/${gemini}`,
    ],
    [foundry('acme'), 'claude-opus-5-5', `${resource}/anthropic/v1/messages`],
    [foundry(`https://${resource}/anthropic/v1/messages`), 'main', `${resource}/openai/v1/responses`],
    [foundry(`https://${resource}/api/projects/dev`), 'grok-4.7', `${resource}/openai/v1/chat/completions`],
    [foundry(`https://${resource}/openai/v1/`), 'gpt-oss-120b', `${resource}/openai/v1/chat/completions`],
    [
      foundry(`https://${resource}/models/chat/completions?api-version=2024-05-01-preview`),
      'Kimi-K3',
      `${resource}/openai/v1/chat/completions`,
    ],
  ]) {
    it(`${JSON.stringify(entry)} sends ${model} to the right one`, () => assert.equal(urlOf(entry, model), url));
  }

  for (const [entry, problem] of [
    [{ preset: 'bedrock' }, /"region" is missing/],
    [{ preset: 'bedrock', region: 'acme.example/' }, /"region" must be/],
    [{ preset: 'bedrock', auth: 'aws', baseUrl: 'https://llm.acme.example' }, /"region" is missing/],
    [{ preset: 'bedrock', region: 'us-east-1', local: true }, /"local" cannot be true/],
    [{ preset: 'vertex', auth: 'google' }, /"project" is missing/],
    [{ preset: 'vertex', region: 'eu' }, /"region" needs a "project"/],
    [{ preset: 'foundry' }, /"baseUrl" is missing/],
  ]) {
    it(`${JSON.stringify(entry)} is refused`, () =>
      assert.match(settingsOf({ providers: { p: entry } }).problems.join(), problem));
  }

  it("has Microsoft's token made for the model's own service", () => {
    const scopeOf = (model) => targetOf({ ...foundry('acme'), auth: 'microsoft' }, model).provider.wire.microsoftScope;
    assert.deepEqual(['claude-opus-5-5', 'main'].map(scopeOf), ['https://ai.azure.com/.default', undefined]);
  });
});

describe("Claude's price", () => {
  const priceOf = (entry, model) => targetOf(entry, model).model.price;
  const listPrice = (model) => priceOf({ preset: 'anthropic' }, model);
  const vertex = (region) => ({ preset: 'vertex', project: 'acme', region });

  it("is Anthropic's own on Foundry and on Vertex's global endpoint", () => {
    const foundry = { preset: 'foundry', baseUrl: 'acme', models: { main: { baseModel: 'claude-opus-5-5' } } };
    const prices = [
      priceOf(foundry, 'main'),
      priceOf(foundry, 'Claude-Opus-5-5'),
      priceOf(vertex(), 'claude-opus-5-5'),
    ];
    assert.ok(listPrice('claude-opus-5-5').input > 0);
    assert.deepEqual(prices, Array(3).fill(listPrice('claude-opus-5-5')));
  });

  it("is a tenth more on Vertex's other endpoints, in every tier, but not for a search", () => {
    const [regional, list] = [priceOf(vertex('eu'), 'claude-haiku-5-5'), listPrice('claude-haiku-5-5')];
    assert.deepEqual(
      [regional.cacheRead, regional.tiers[0].output, regional.tiers[0].above, regional.search],
      [list.cacheRead * 1.1, list.tiers[0].output * 1.1, list.tiers[0].above, list.search],
    );
    assert.equal(
      priceOf(vertex('us-east5'), 'claude-haiku-4-5@20251001').input,
      listPrice('claude-haiku-4-5').input * 1.1,
    );
  });
});

describeWithStandIns('a cloud', () => {
  const rig = useRig();
  const programs = useStandIns();

  async function start(preset, options = { auth: 'key' }) {
    const cloud = await rig.own(startCloud(preset, options));
    process.env.PATH = cloud.programs.env.PATH;
    const gateway = await rig.gateway({ providers: { work: cloud } }, { mayRunCommand: async () => true });
    return { cloud, gateway };
  }
  async function listedIds({ access, registry }) {
    const [provider] = registry.settings.providers;
    const discovered = { work: await fetchModelList(access, provider) };
    return new Registry(registry.settings, { discovered }).models(provider).map(({ id }) => id);
  }

  for (const [preset, { models }] of Object.entries(CLOUDS)) {
    it(`${preset} takes every kind of request at the first try`, async () => {
      const { cloud, gateway } = await start(preset, {});
      const remote = { type: 'input_image', image_url: 'https://img.acme.example/a.png' };
      const format = { type: 'json_schema', name: 'verdict', schema: objectOf({ ok: { type: 'boolean' } }) };
      for (const model of models) {
        gateway.choose(cloud, model);
        await gateway.ask([user('Look', image(), remote)], { tools: [...TOOLS, { type: 'web_search' }] });
        await gateway.ask('Judge', { text: { format } });
      }
      assert.deepEqual(cloud.refusals, []);
    });

    it(`${preset}'s errors are told apart`, async () => {
      const { cloud, gateway } = await start(preset, {});
      for (const model of models) {
        gateway.choose(cloud, model);
        for (const kind of ['auth', 'model', 'context']) {
          cloud.script = { error: kind };
          await gateway.attempt('Hi', { prompt_cache_key: model + kind });
          assert.equal(gateway.finished.at(-1).error.kind, kind, model);
        }
      }
    });
  }

  for (const [preset, models] of [
    ['bedrock', CLOUDS.bedrock.models],
    ['foundry', CLOUDS.foundry.models],
    ['vertex', ['gemini-3.1-pro-preview']],
  ]) {
    it(`${preset} takes a key, and runs no program`, async () => {
      const { cloud, gateway } = await start(preset);
      for (const model of models) await gateway.ask('Hi', { model: `work/${model}` });
      assert.deepEqual([cloud.refusals, cloud.runs()], [[], []]);
    });
  }

  for (const [preset, model, kept] of [
    ['bedrock', 'eu.anthropic.claude-sonnet-4-6', 3],
    ['vertex', 'claude-opus-5-5', 5],
    ['foundry', 'reviewer', 5],
  ]) {
    it(`${preset} is sent only the newest images that its limit on a request leaves room for`, async () => {
      const { cloud, gateway } = await start(preset, { model });
      // Each is 4.4 MB as base64, and all eight are too much for any of the three.
      const images = Array.from({ length: 8 }, (_, index) =>
        image(Buffer.concat([png(2, 2, index), Buffer.alloc(3.3 * 2 ** 20)])),
      );
      await gateway.ask([user('Look', ...images)]);
      const sent = cloud.last.body.messages[0].content.filter(({ type }) => type === 'image');
      const headOf = (base64) => base64.slice(0, 120);
      assert.deepEqual(
        sent.map(({ source }) => headOf(source.data)),
        images.slice(-kept).map(({ image_url }) => headOf(image_url.split(',')[1])),
      );
      assert.deepEqual(cloud.refusals, []);
    });
  }

  it("reads Claude's prompt from the cache at the next step", async () => {
    for (const [preset, model] of [
      ['bedrock', 'eu.anthropic.claude-sonnet-4-6'],
      ['vertex', 'claude-opus-5-5'],
      ['foundry', 'reviewer'],
    ]) {
      const { gateway } = await start(preset, { model });
      const prompt = user('A long task. '.repeat(3000));
      const first = await gateway.ask([prompt]);
      const { usage } = await gateway.ask([prompt, call('c1'), result('c1')]);
      assert.ok(usage.input_tokens_details.cached_tokens > 0.9 * first.usage.input_tokens, preset);
    }
  });

  it("Foundry is asked again with the editor's newer token", async () => {
    const cloud = await rig.own(startCloud('foundry', { auth: 'microsoft' }));
    const tokens = ['token-that-has-ended', cloud.key];
    const gateway = await rig.gateway({ providers: { work: cloud } }, { credential: async () => tokens.shift() });
    await gateway.ask();
    assert.equal(cloud.requests.length, 2);
  });

  it("Bedrock's unknown route is an error, although its status is 200", async () => {
    const { cloud, gateway } = await start('bedrock');
    const models = { 'zai.glm-5': { baseUrl: '/v1' } };
    gateway.configure({ model: 'work/zai.glm-5', providers: { work: { ...cloud.entry, models } } });
    assert.match((await gateway.attempt()).error.message, /no such API.*UnknownOperationException/);
  });

  it('an older Claude goes to the Messages API behind a proxy that has no InvokeModel', async () => {
    const { cloud, gateway } = await start('bedrock', {
      model: 'eu.anthropic.claude-sonnet-4-6',
      hasNoInvokeModel: true,
    });
    await gateway.ask('Hi', {}, THREAD);
    await gateway.ask('Hi', {}, THREAD);
    assert.deepEqual([cloud.refusals.length, cloud.last.path], [1, '/anthropic/v1/messages']);
  });

  it("an exception in the middle of Bedrock's stream is told by its type", async () => {
    const { cloud, gateway } = await start('bedrock', { model: 'eu.anthropic.claude-sonnet-4-6' });
    const exception = frame(
      { ':message-type': 'exception', ':exception-type': 'validationException' },
      { message: 'No.' },
    );
    cloud.script = {
      handle: ({ response }) => response.end(Buffer.concat([chunkFrame('{"type":"ping"}'), exception])),
    };
    assert.match((await gateway.attempt()).error.message, /rejected the request: No\./);
  });

  it('Bedrock lists the profiles and models that we can call', async () => {
    const { gateway } = await start('bedrock', {});
    assert.deepEqual(await listedIds(gateway), CLOUDS.bedrock.models);
  });

  it("Bedrock's list comes from the control plane of the same region", async () => {
    const hosts = new Set();
    const send = async ({ url }) => {
      hosts.add(url.host);
      return { status: 200, headers: {}, body: Readable.from([Buffer.from('{}')], { objectMode: false }) };
    };
    const providers = { work: { preset: 'bedrock', region: 'eu-west-1' } };
    await listedIds(await rig.gateway({ providers }, { keys: { work: 'key' }, transport: { send, close() {} } }));
    assert.deepEqual([...hosts], ['bedrock.eu-west-1.amazonaws.com']);
  });

  it("Vertex lists Google's Gemini, or the snapshot's without a quota project, and Claude in its own spelling", async () => {
    const without = await listedIds((await start('vertex', {})).gateway);
    const folder = join(programs().home, '.config', 'gcloud');
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'application_default_credentials.json'), '{"quota_project_id":"acme-dev"}');
    const ids = await listedIds((await start('vertex', {})).gateway);
    assert.deepEqual(
      ids.filter((id) => !id.startsWith('claude')),
      ['gemini-3.1-pro-preview'],
    );
    for (const id of ['gemini-3.5-flash', 'claude-opus-5-5', 'claude-haiku-4-5@20251001'])
      assert.ok(without.includes(id), id);
    assert.ok(!without.includes('claude-haiku-4-5'));
  });

  it('an express key lists nothing, and is told why it cannot reach Claude', async () => {
    const { cloud, gateway } = await start('vertex');
    assert.ok((await listedIds(gateway)).every((id) => id.startsWith('gemini')));
    const { error } = await gateway.attempt('Hi', { model: 'work/claude-opus-5-5' });
    assert.match(error.message, /express key reaches only Google's own models/);
    assert.deepEqual([cloud.requests, cloud.otherRequests], [[], []]);
  });

  it("Vertex's refusal of call ids costs one request", async () => {
    const { cloud, gateway } = await start('vertex', { refusesCallIds: true });
    await gateway.ask([user('Go'), call('c1'), result('c1')], {}, THREAD);
    await gateway.ask([user('Go'), call('c1'), result('c1'), call('c2'), result('c2')], {}, THREAD);
    assert.equal(cloud.refusals.length, 1);
  });

  describeWithData('recordings/vertex')("Vertex's recorded traffic", () => {
    for (const file of dataFiles('recordings/vertex/', /\.expected\.json$/)) {
      const name = `recordings/vertex/${file.replace('.expected.json', '')}`;
      it(file, async () => {
        const expected = readJsonData(`${name}.expected.json`);
        const [, recordedPath, model] = /^(.*\/models\/(.+):)/.exec(readJsonData(`${name}.request.json`).path);
        const { cloud, gateway } = await start('vertex', { models: [model], strict: false });
        const { status, toolCalls = [] } = expected;
        cloud.script = status ? { status, body: readData(`${name}.json`) } : { raw: readData(`${name}.sse`) };
        const tools = [...new Set(toolCalls.map((call) => call.name))].map((tool) =>
          functionTool(tool, { type: 'object' }),
        );
        const reply = await gateway.attempt('Hi', { tools });
        assert.ok(
          cloud.last.path.startsWith(recordedPath.replace(/PROJECT\/locations\/[^/]+/, 'acme-dev/locations/us-east5')),
        );
        if (status) return assert.match(JSON.stringify(reply.error), /context_length_exceeded|Cannot fetch content/);
        const calls = reply.calls.map((call) => ({ name: call.name, arguments: JSON.parse(call.arguments) }));
        assert.deepEqual(
          [reply.ending, reply.text, calls, reply.usage.input_tokens, reply.usage.output_tokens],
          ['completed', expected.text, toolCalls, expected.usage.input, expected.usage.output],
        );
      });
    }
  });
});

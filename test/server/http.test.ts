import assert from 'node:assert/strict';
import { once } from 'node:events';
import { zstdCompressSync } from 'node:zlib';
import { until } from '../support/loopback.ts';
import { codexRequest, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const CATALOG_FIELDS = `slug display_name priority visibility supported_in_api shell_type supported_reasoning_levels
  support_verbosity truncation_policy experimental_supported_tools base_instructions supports_reasoning_summaries
  supports_parallel_tool_calls context_window`.split(/\s+/);

const withItem = (item) => ({ input: [user('Go'), item] });
const MALFORMED = [
  [{ model: undefined }, /model/],
  [{ model: 7 }, /model/],
  [{ input: undefined }, /input/],
  [{ input: {} }, /input/],
  [{ tools: 'all' }, /tools/],
  [{ tools: [{ type: 'function' }] }, /tools\W+0\W+name/],
  [{ stream: 'yes' }, /stream/],
  [{ reasoning: { effort: 3 } }, /reasoning\.effort/],
  [withItem(null), /input\W+1/],
  [withItem({ type: 'message', role: 'user', content: 5 }), /input\W+1\W+content/],
  [withItem({ type: 'message', role: 'robot', content: 'Hi' }), /input\W+1\W+role/],
  [withItem({ type: 'function_call', call_id: 'c', name: 'f', arguments: {} }), /input\W+1\W+arguments/],
  [withItem({ type: 'function_call_output', call_id: 'c', output: 5 }), /input\W+1\W+output/],
];

describe("the gateway's HTTP surface", () => {
  const rig = useRig();
  let mock;
  let gateway;
  beforeEach(async () => {
    ({ mock, gateway } = await rig.start('chat'));
  });
  const post = (body, headers = {}) => gateway.send('POST', '/responses', body, headers);
  const statusOf = async (request) => {
    const [response] = await once(
      request.on('error', () => {}),
      'response',
    );
    request.destroy();
    return response.statusCode;
  };

  it('takes the token as a bearer too, and sends it no further', async () => {
    await gateway.ask('Hi', {}, { 'x-switchboard-token': undefined, authorization: `Bearer ${gateway.token}` });
    assert.equal(mock.last.headers.authorization, `Bearer ${mock.key}`);
  });

  for (const token of [undefined, '', 'wrong', 'gateway-token-for-test']) {
    it(`refuses the token ${JSON.stringify(token)} before the body has come`, async () => {
      const request = gateway.open('POST', '/responses', { 'x-switchboard-token': token, 'content-length': 1000 });
      request.write('{');
      assert.equal(await statusOf(request), 401);
      assert.equal((await gateway.send('GET', '/models', undefined, { 'x-switchboard-token': token })).status, 401);
    });
  }

  for (const headers of [
    { origin: 'https://example.com' },
    { origin: 'null' },
    { origin: 'http://127.0.0.1' },
    { host: 'example.com' },
    { host: '127.0.0.1.example.com' },
  ]) {
    it(`refuses ${JSON.stringify(headers)} even with the token`, async () => {
      assert.deepEqual([(await post(codexRequest(), headers)).status, mock.requests], [403, []]);
    });
  }

  it('answers a WebSocket upgrade with 426', async () => {
    const upgrade = {
      connection: 'Upgrade',
      upgrade: 'websocket',
      'sec-websocket-version': '13',
      'sec-websocket-key': btoa('0123456789abcdef'),
    };
    assert.equal(await statusOf(gateway.open('GET', '/responses', upgrade).end()), 426);
  });

  it('answers an unknown path with 404', async () => {
    assert.equal((await gateway.send('POST', '/chat/completions', {})).status, 404);
  });

  it('reads a zstd body, and refuses a cut-off or false one', async () => {
    const headers = { 'content-encoding': 'zstd' };
    const body = zstdCompressSync(JSON.stringify(codexRequest('Grüße 🌍')));
    await gateway.post(body, headers);
    assert.equal(mock.last.prompt, 'Grüße 🌍');
    for (const bad of [body.subarray(0, -9), codexRequest()]) assert.equal((await post(bad, headers)).status, 400);
  });

  it('takes the input as a plain string', async () => {
    await gateway.post({ model: 'switchboard/auto', stream: true, input: 'Hi' });
    assert.equal(mock.last.prompt, 'Hi');
  });

  for (const body of ['', '{"model":', '[]', 'null', `${JSON.stringify(codexRequest())}x`]) {
    it(`refuses the body "${body.slice(-12)}" and keeps serving`, async () => {
      assert.equal((await post(body)).status, 400);
      await gateway.ask();
    });
  }

  for (const broken of ['{"role":}', '{"role":"user"]', '', '1 2', '"\\x"']) {
    it(`names the item that holds ${broken || 'nothing'}, wherever it stands`, async () => {
      const items = ['Short', 'Long'.repeat(10_000), 'Short', 'Short'].map((text) => JSON.stringify(user(text)));
      for (let index = 0; index <= items.length; index++) {
        const { json } = await post(`{"model":"switchboard/auto","input":[${items.toSpliced(index, 0, broken)}]}`);
        assert.equal(json.error.param, `input[${index}]`);
      }
    });
  }

  for (const [fields, named] of MALFORMED) {
    it(`names ${named} for ${JSON.stringify(fields.input?.[1] ?? fields)} and keeps serving`, async () => {
      const { status, json } = await post(codexRequest('Go', fields));
      assert.equal(status, 400);
      assert.match(json.error.message, named);
      assert.equal(mock.requests.length, 0);
      await gateway.ask();
    });
  }

  it('says that it stores no conversation when asked to continue one', async () => {
    const { raw } = await post(codexRequest('Go', { previous_response_id: 'resp_1' }));
    assert.match(raw, /previous_response_id/);
    assert.equal(mock.requests.length, 0);
  });

  it("lists models in Codex's form, under an etag that every reply carries and a switch changes", async () => {
    mock.models['acme-mini'].contextWindow = 32_000;
    const etags = [];
    for (const [model, window] of [
      ['acme-coder', 200_000],
      ['acme-mini', 32_000],
    ]) {
      gateway.choose(mock, model);
      const { json, headers } = await gateway.send('GET', '/models?client_version=0.177.4');
      assert.deepEqual(json.models.map(({ slug }) => slug).sort(), [
        'acme/acme-coder',
        'acme/acme-mini',
        'switchboard/auto',
      ]);
      for (const entry of json.models)
        assert.deepEqual(
          CATALOG_FIELDS.filter((field) => !(field in entry)),
          [],
        );
      assert.equal(json.models.find(({ slug }) => slug === 'switchboard/auto').context_window, window);
      assert.equal((await gateway.ask()).headers['x-models-etag'], headers.etag);
      etags.push(headers.etag);
    }
    assert.equal(new Set(etags).size, 2);
  });

  it('tells Codex not to count our reasoning envelopes as context', async () => {
    assert.equal((await gateway.ask()).headers['x-reasoning-included'], 'true');
  });

  it('opens the stream before the provider answers', async () => {
    mock.reply(() => new Promise(() => {}));
    const [response] = await once(gateway.open('POST', '/responses').end(JSON.stringify(codexRequest())), 'response');
    for await (const chunk of response) {
      assert.deepEqual(String(chunk).match(/^event: .*/gm), ['event: response.created']);
      break;
    }
  });

  it('sends data events, which reset the idle timer in Codex, while the provider is silent', async () => {
    const patient = await rig.gateway({ providers: { mock } }, { keepAliveMs: 5 });
    mock.reply(() => new Promise(() => {}));
    const [response] = await once(patient.open('POST', '/responses').end(JSON.stringify(codexRequest())), 'response');
    let raw = '';
    for await (const chunk of response) {
      raw += chunk;
      if (raw.match(/^data:/gm)?.length > 4) break;
    }
    assert.doesNotMatch(raw, /response\.(failed|completed)/);
  });

  describe('routing', () => {
    for (const [slug, model] of [
      ['acme/acme-mini', 'acme-mini'],
      ['switchboard/auto', 'acme-coder'],
      ['gpt-6.1-terra', 'acme-coder'],
      ['codex-auto-review', 'acme-coder'],
    ]) {
      it(`sends ${slug} to ${model}, and reports where it went`, async () => {
        await gateway.ask('Go', { model: slug }, { 'x-openai-subagent': 'guardian' });
        const [{ slug: reported, purpose }] = gateway.finished;
        assert.deepEqual([mock.last.model, reported, purpose], [model, `acme/${model}`, 'side']);
      });
    }

    it('splits a slug at its first slash', async () => {
      mock.models['org/model:free'] = {};
      await gateway.ask('Go', { model: 'acme/org/model:free' });
      assert.equal(mock.last.model, 'org/model:free');
    });

    it("keeps a side job's model on an OpenAI provider that serves it, but spends nothing there unless it is chosen", async () => {
      const { home, away, gateway } = await rig.startPair('responses', 'chat');
      await gateway.ask('Go', { model: 'gpt-5.4' });
      gateway.choose(away);
      await gateway.ask('Go', { model: 'gpt-5.4' });
      assert.deepEqual(
        [home, away].map(({ requests }) => requests.map(({ model }) => model)),
        [['gpt-5.4'], [away.model]],
      );
    });

    for (const [fault, prepare, slug, words] of [
      ['an unknown provider', () => {}, 'nobody/model', /nobody/],
      ['no chosen model', () => gateway.configure({ model: '' }), 'switchboard/auto', /model/i],
      ['a missing key', () => delete gateway.keys.acme, 'switchboard/auto', /key/i],
    ]) {
      it(`explains ${fault} and sends nothing`, async () => {
        prepare();
        const { error } = await gateway.attempt('Go', { model: slug });
        assert.deepEqual([error.code, mock.requests], ['invalid_prompt', []]);
        assert.match(error.message, words);
      });
    }

    it('finishes a request where it started when the model changes meanwhile', async () => {
      const answer = Promise.withResolvers();
      mock.reply(() => answer.promise);
      const first = gateway.ask();
      await until(() => mock.last);
      gateway.choose(mock, 'acme-mini');
      await gateway.ask();
      answer.resolve('Late');
      assert.equal((await first).text, 'Late');
      assert.deepEqual(
        gateway.finished.map(({ slug }) => slug),
        ['acme/acme-mini', 'acme/acme-coder'],
      );
    });
  });
});

import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { checkModel } from '../../src/host/requests.ts';
import { fetchJson } from '../../src/upstream/request.ts';
import { errorFrame, resetAtOnce, unfinished } from '../support/faults.ts';
import { sse } from '../support/mocks/dialect.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { codexRequest, image, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

/** In base64's alphabet, as Bedrock's and some proxies' keys are, so that every kind of escaping changes it. */
const KEY = 'ABSKplantedKeyHead/plantedKeyMiddle+plantedKeyTail==';
const PROMPT = 'plantedPromptWords';
const KEY_PIECES = /plantedKey(Head|Middle|Tail)/i;

const refusing = (body, status = 401) => ({ status, body });
const saying = (message, status = 401) => refusing({ error: { message } }, status);
const unicodeEscaped = (text) => text.replace(/[+=]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);
const quotingJson = (json) => refusing({ error: { message: 'Provider returned error', metadata: { raw: json } } });

/** Ways in which servers repeat what they were sent. */
const ECHOES = {
  'in a message': (text) => saying(`Invalid key: ${text}`),
  'in a message with status 400': (text) => saying(`Bad header "Bearer ${text}"`, 400),
  'in a message with status 500': (text) => saying(`${text} ${text}`, 500),
  'in plain text': (text) => refusing(`Unauthorized: ${text}`),
  'in a web page': (text) => refusing(`<html><pre>${text}</pre></html>`, 502),
  'across the cut of a long message': (text) => saying(`${'.'.repeat(575)}${text}`),
  'as a code': (text) => refusing({ error: { message: 'No', code: text, param: text, type: text } }),
  'in a list of complaints': (text) =>
    refusing({ detail: [{ loc: ['header', text], msg: `Not ${text}`, input: text }] }, 422),
  'with status 200': (text) => saying(`Invalid key: ${text}`, 200),
  'in a URL': (text) => saying(`GET /models?key=${encodeURIComponent(text)} failed`),
  "in a URL, with Python's quoting": (text) => saying(`GET /?key=${encodeURIComponent(text).replaceAll('%2F', '/')}`),
  'in quoted JSON with escaped slashes': (text) => quotingJson(JSON.stringify({ key: text }).replaceAll('/', '\\/')),
  'in quoted JSON with escaped signs': (text) => quotingJson(unicodeEscaped(JSON.stringify({ key: text }))),
  'cut short': (text) => saying(`Invalid key: ${text.slice(0, -6)}...`),
  'in lower case': (text) => saying(`Unknown token ${text.toLowerCase()}`),
  'in headers': (text) => ({ ...refusing(''), headers: { 'www-authenticate': text, 'x-codex-debug': text } }),
  'in a redirect': (text) => ({ ...refusing(`Moved to /?key=${text}`, 302), headers: { location: `/?key=${text}` } }),
};

const streamEchoes = (dialect, text) => [
  { raw: errorFrame(dialect, `Invalid: ${text}`) },
  { text: 'Half', edit: (frames) => [unfinished(frames), errorFrame(dialect, text)] },
  { raw: `event: error\ndata: ${text}\n\n` },
  { raw: sse({ type: 'error', error: { message: text } }) },
  { raw: sse({ type: 'response.error', error: { message: text } }, 'response.error') },
  { raw: `data: {"error":"${text}\n\n` },
];

const recorded = (gateway) => JSON.stringify([gateway.log, gateway.activities]);

describe('secrets', () => {
  const rig = useRig();

  /** Everything that comes out of a turn, streamed or not, and of the editor's check of a model. */
  async function everythingShown({ mock, gateway }, reply) {
    mock.script = reply;
    const streamed = await gateway.attempt(PROMPT);
    const whole = await gateway.send('POST', '/responses', codexRequest(PROMPT, { stream: false }));
    const check = await checkModel(gateway.access, gateway.registry.target(`acme/${mock.model}`)).catch((e) => e);
    assert.deepEqual([streamed.ending, whole.status >= 400, check instanceof Error], ['failed', true, true]);
    return JSON.stringify([streamed, whole, check.stack, check.details]) + recorded(gateway);
  }

  for (const [how, echo] of Object.entries(ECHOES)) {
    it(`cuts out a key that a provider echoes ${how}`, async () => {
      for (const dialect of DIALECTS) {
        const pair = await rig.start(dialect, { key: KEY });
        assert.equal(KEY_PIECES.exec(await everythingShown(pair, echo(KEY)))?.[0], undefined, dialect);
        assert.deepEqual(pair.mock.refusals, []);
      }
    });
  }

  for (const dialect of DIALECTS) {
    it(`cuts out a key that ${dialect} echoes inside a stream`, async () => {
      const pair = await rig.start(dialect, { key: KEY });
      for (const reply of streamEchoes(dialect, KEY)) {
        assert.equal(KEY_PIECES.exec(await everythingShown(pair, reply))?.[0], undefined, reply.raw);
      }
    });

    it(`logs no prompt and no answer, whatever ${dialect} does with them`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      const said = { reasoning: PROMPT, text: PROMPT, calls: [{ name: 'exec_command', args: { cmd: PROMPT } }] };
      const replies = [said, { ...said, finish: 'refusal' }, { calls: [{ name: PROMPT, json: `{"${PROMPT}` }] }];
      mock.reply(...replies, resetAtOnce);
      while (mock.queue.length > 0) await gateway.attempt(PROMPT);
      assert.doesNotMatch(recorded(gateway), new RegExp(PROMPT));

      // A provider's complaint is shown to the user, with whatever it quotes, but is not logged.
      mock.reply(...Object.values(ECHOES).map((echo) => echo(PROMPT)), ...streamEchoes(dialect, PROMPT));
      while (mock.queue.length > 0) await gateway.attempt(PROMPT);
      assert.equal(gateway.log.length, gateway.finished.length);
      assert.doesNotMatch(gateway.log.join('\n'), new RegExp(PROMPT, 'i'));
    });
  }

  it('logs nothing of a request that it refuses', async () => {
    const { gateway } = await rig.start('chat');
    const good = JSON.stringify(codexRequest(PROMPT));
    const replies = [
      await gateway.send('POST', '/responses', good.replace(`"${PROMPT}"`, PROMPT)),
      await gateway.send('POST', '/responses', good.slice(0, good.indexOf(PROMPT) + PROMPT.length)),
      await gateway.send('POST', '/responses', codexRequest([{ role: PROMPT, content: PROMPT }])),
      await gateway.send('POST', '/responses', good, { 'x-switchboard-token': KEY, authorization: `Bearer ${KEY}` }),
      await gateway.send('POST', `/nowhere?key=${KEY}`, good),
    ];
    assert.deepEqual([replies.map(({ status }) => status), gateway.log.length], [[400, 400, 400, 401, 404], 5]);
    assert.doesNotMatch(JSON.stringify(replies) + recorded(gateway), new RegExp(`planted|${gateway.token}`));
  });

  it('cuts the key out of a failed listing, and sends it to no other origin', async () => {
    const { mock, gateway } = await rig.start('chat', { key: KEY });
    const elsewhere = await rig.mock('chat');
    const { provider } = gateway.registry.target(`acme/${mock.model}`);
    mock.reply(ECHOES['in a message'](KEY));
    const turn = { model: mock.model, messages: [{ role: 'user', content: 'Hi' }] };
    await assert.rejects(fetchJson(gateway.access, provider, `${mock.baseUrl}/chat/completions`, turn), /\[redacted]/);
    await assert.rejects(fetchJson(gateway.access, provider, `${elsewhere.baseUrl}/models`), /may go only to/);
    assert.deepEqual(elsewhere.otherRequests, []);
  });

  it('cuts out an echoed ChatGPT login and account', async () => {
    const { mock, gateway } = await rig.start('chatgpt', { key: KEY });
    const login = { authorization: `Bearer ${KEY}`, 'chatgpt-account-id': 'plantedAccount' };
    for (const status of [401, 403]) {
      mock.reply(saying(`Token ${KEY} is not for plantedAccount`, status));
      const reply = await gateway.send('POST', '/responses', codexRequest(), login);
      assert.match(reply.raw, /is not for/);
      assert.doesNotMatch(JSON.stringify(reply) + recorded(gateway), /planted/);
    }
  });

  it('gives each of the chosen model, its helper and its fallbacks its own key and no other', async () => {
    const providers = {
      chosen: await rig.mock('chat', { models: { blind: { images: false } }, script: { error: 'overloaded' } }),
      helper: await rig.mock('google'),
      plan: await rig.mock('chatgpt', { script: { error: 'quota' } }),
      local: await rig.mock('chat', { auth: 'none', script: { error: 'overloaded' } }),
      azure: await rig.mock('azure', { script: { error: 'overloaded' } }),
      last: await rig.mock('anthropic'),
    };
    const [, helperModel, ...fallbackModels] = Object.entries(providers).map(([id, { model }]) => `${id}/${model}`);
    const gateway = await rig.gateway({ providers, helperModel, fallbackModels });
    const login = { authorization: `Bearer ${providers.plan.key}`, 'chatgpt-account-id': 'plantedAccount' };
    const { raw } = await gateway.ask([user('Look', image())], {}, login);

    const secrets = [gateway.token, ...Object.values(providers).map(({ key }) => key)];
    const secretsIn = (text) => secrets.filter((secret) => text.includes(secret));
    for (const [id, mock] of Object.entries(providers)) {
      const [{ path, headers, raw: body }] = mock.requests;
      assert.deepEqual(secretsIn(JSON.stringify(headers)), id === 'local' ? [] : [mock.key], id);
      assert.deepEqual(secretsIn(path + body), [], id);
      assert.equal('chatgpt-account-id' in headers, id === 'plan', id);
    }
    assert.deepEqual(secretsIn(raw + recorded(gateway)), []);
  });

  it('refuses a key that would break out of its header, without repeating it', async () => {
    const { mock, gateway } = await rig.start('chat');
    gateway.keys.acme = `${KEY}\r\nx-more: 1`;
    const reply = await gateway.attempt();
    assert.deepEqual([reply.error.code, mock.requests], ['invalid_prompt', []]);
    assert.doesNotMatch(reply.raw + recorded(gateway), KEY_PIECES);
  });

  describe('over plain HTTP', () => {
    /** The origins that a turn, a check and a listing would be sent to. The transport only records. */
    async function attemptsOn(entry) {
      const origins = [];
      const transport = {
        async send({ url }) {
          origins.push(url.origin);
          return { status: 500, headers: {}, body: Readable.from([]) };
        },
        close() {},
      };
      const acme = { adapter: 'openai-chat', auth: 'key', models: { m: {} }, ...entry };
      const gateway = await rig.gateway({ providers: { acme }, model: 'acme/m' }, { keys: { acme: KEY }, transport });
      const login = { authorization: `Bearer ${KEY}`, 'chatgpt-account-id': 'account' };
      const { error } = await gateway.attempt('Hi', {}, login);
      if (gateway.registry.settings.problems.length > 0) return { origins, message: error.message };
      const target = gateway.registry.target('acme/m');
      await assert.rejects(checkModel(gateway.access, target));
      await assert.rejects(fetchJson(gateway.access, target.provider, `${target.provider.baseUrl}/models`));
      return { origins, message: error.message };
    }

    it('sends no key or token to a remote host', async () => {
      for (const entry of [
        { baseUrl: 'http://models.invalid/v1' },
        { baseUrl: 'HTTP://MODELS.invalid:443/v1' },
        { baseUrl: 'http://192.0.2.1:8000/v1' },
        { baseUrl: 'http://localhost.invalid/v1' },
        { baseUrl: 'http://127.0.0.1.invalid/v1' },
        { baseUrl: 'http://models.invalid', adapter: 'anthropic', auth: 'oauth' },
        { baseUrl: 'http://models.invalid', adapter: 'azure', auth: 'microsoft' },
      ]) {
        const { origins, message } = await attemptsOn(entry);
        assert.deepEqual(origins, [], entry.baseUrl);
        assert.match(message, /unencrypted/);
      }
    });

    it('sends the ChatGPT login to no other remote host, confirmed or not', async () => {
      for (const baseUrl of [
        'http://models.invalid',
        'https://models.invalid',
        'http://chatgpt.com/backend-api/codex',
      ]) {
        const entry = { baseUrl, adapter: 'openai-responses', auth: 'forward', allowPlainHttp: true };
        assert.deepEqual((await attemptsOn(entry)).origins, [], baseUrl);
      }
    });

    it('goes ahead once confirmed, on loopback, or with no key to lose', async () => {
      for (const entry of [
        { baseUrl: 'http://models.invalid', allowPlainHttp: true },
        { baseUrl: 'http://models.invalid', auth: 'none' },
        { baseUrl: 'http://localhost:8000' },
      ]) {
        assert.deepEqual((await attemptsOn(entry)).origins, Array(3).fill(entry.baseUrl));
      }
    });
  });
});

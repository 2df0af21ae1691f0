import assert from 'node:assert/strict';
import { once } from 'node:events';
import fc from 'fast-check';
import { until } from '../support/loopback.ts';
import { acceptWebSockets } from '../support/mocks/websocket.ts';
import { codexRequest, developer, resultsFor, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const THREAD = { 'thread-id': 'thread' };
const CALL = { reasoning: 'Hm.', text: 'Looking.', calls: [{ name: 'exec_command', args: { cmd: 'ls' } }] };

/** As Codex keeps an item: without the fields that it has no use for. */
const kept = (items) =>
  JSON.parse(JSON.stringify(items, (name, value) => (/^(status|annotations)$/.test(name) ? undefined : value)));
const isClosed = (socket) => socket.readyState === socket.CLOSED;

describe('Responses over a WebSocket', () => {
  const rig = useRig();

  async function start(dialect = 'responses') {
    const { mock, gateway } = await rig.start(dialect, { settings: { quirks: { webSocket: true } } });
    const front = await rig.own(acceptWebSockets(mock));
    const input = [developer('Be brief.'), user('Start')];
    const login = dialect === 'chatgpt' && { authorization: `Bearer ${mock.key}`, 'chatgpt-account-id': 'one' };
    /** One more step of a thread. */
    async function step(headers = {}) {
      const reply = await gateway.attempt(input, {}, { ...THREAD, ...login, ...headers });
      if (reply.ending === 'completed') input.push(...kept(reply.items), ...resultsFor(reply.items), user('On'));
      return reply;
    }
    return { mock, gateway, front, input, step };
  }

  for (const dialect of ['responses', 'azure', 'chatgpt']) {
    it(`sends ${dialect} only what the thread has appended, deflated, on one socket`, async () => {
      const { mock, front, step } = await start(dialect);
      mock.script = CALL;
      for (const _ of [1, 2, 3]) assert.equal((await step()).streamedText, 'Looking.');
      assert.deepEqual(
        front.messages.slice(1).map(({ input }) => input.length),
        [2, 2],
      );
      assert.deepEqual([front.sockets.length, mock.refusals, mock.last.calls.length], [1, [], 2]);
      assert.match(front.sockets[0].extensions, /permessage-deflate/);
    });
  }

  it('gives the provider the request that HTTP would, whatever happens to the thread', async () => {
    const { mock, gateway, front } = await start();
    const text = fc.string({ unit: fc.constantFrom(...'ab "\\\n],é🌍'), minLength: 1 }).map((rest) => `x${rest}`);
    const kinds = [
      'edit',
      'editReply',
      'dropReply',
      'compact',
      'model',
      'effort',
      'drop',
      'forget',
      'expire',
      'paste',
      'fail',
    ];
    const change = fc.record({
      kind: fc.oneof(fc.constant('none'), fc.constantFrom(...kinds)),
      text,
      place: fc.nat(40),
    });
    let threads = 0;
    await fc.assert(
      fc.asyncProperty(fc.array(change, { minLength: 5, maxLength: 10 }), async (changes) => {
        const input = [developer('Be brief.'), user('Start')];
        const headers = { 'thread-id': `thread-${threads++}` };
        let fields = {};
        for (const { kind, text, place } of changes) {
          const socket = front.sockets.at(-1) ?? {};
          const reply = input.findLastIndex(({ role }) => role === 'assistant');
          await {
            none() {},
            edit: () => input.splice(1, 1, user(text)),
            editReply: () =>
              reply > 0 && input.splice(reply, 1, { ...input[reply], content: [{ type: 'output_text', text }] }),
            dropReply: () => reply > 0 && input.splice(reply, 1),
            compact: () => input.splice(1, input.length, user(text)),
            model: () => gateway.choose(mock, Object.keys(mock.models)[place % 2]),
            effort() {
              fields = { reasoning: { effort: place % 2 ? 'low' : 'high' } };
            },
            drop: () => socket.terminate?.(),
            forget: () => Object.assign(socket, { last: undefined }),
            expire: () => Object.assign(socket, { isExpired: true }),
            paste: () => input.push(user(text.repeat(Math.ceil(600_000 / text.length)))),
            fail: () => mock.reply({ error: 'server' }) && gateway.attempt(input, fields, headers),
          }[kind]();
          mock.script = { ...CALL, text, calls: place % 3 ? CALL.calls : [] };
          const body = codexRequest(input, fields);
          await gateway.post(body);
          const overHttp = mock.last;
          const sent = front.messages.length;
          const { items, ending } = await gateway.post(body, headers);
          assert.deepEqual([ending, front.messages.length > sent], ['completed', true]);
          assert.deepEqual(kept(mock.last.body), kept(overHttp.body));
          input.push(...kept(items), ...resultsFor(items), user(text));
        }
      }),
      { seed: 20270104, numRuns: 25 },
    );
    assert.ok(front.messages.filter((message) => message.previous_response_id).length > front.messages.length / 4);
  });

  for (const status of [426, 404, 403, 502]) {
    it(`goes over HTTP at once after a ${status}, and does not ask again`, async () => {
      const { mock, front, step } = await start();
      front.refusal = status;
      assert.deepEqual([(await step()).text, (await step({ 'thread-id': 'other' })).text], ['OK', 'OK']);
      assert.deepEqual([front.handshakes, mock.requests.length], [1, 2]);
    });
  }

  it('explains a refused key, and still uses a socket once the key is right', async () => {
    const { mock, gateway, front, step } = await start();
    gateway.keys.acme = 'sk-wrong-key';
    assert.match((await step()).error.message, /refused the key/);
    gateway.keys.acme = mock.key;
    await step();
    assert.equal(front.messages.length, 1);
  });

  it('remembers a refusal only when HTTP fares better', async () => {
    const { mock, front, step } = await start();
    front.refusal = 502;
    mock.reply({ status: 503, body: {} });
    assert.equal((await step()).ending, 'failed');
    front.refusal = 401;
    assert.deepEqual([(await step()).text, (await step()).text, front.handshakes], ['OK', 'OK', 2]);
  });

  it('goes over HTTP when the provider opens a socket and then refuses its use', async () => {
    const { mock, front, step } = await start();
    const error = { type: 'invalid_request_error', message: 'WebSocket mode is not enabled for this deployment.' };
    mock.reply({ status: 400, body: { error } });
    assert.deepEqual([(await step()).text, (await step()).text, front.handshakes], ['OK', 'OK', 1]);
  });

  it("never lets one person use another's socket in the same workspace", async () => {
    const { mock, front, step } = await start('chatgpt');
    await step();
    mock.key = 'login-of-a-colleague';
    await step({ authorization: `Bearer ${mock.key}` });
    assert.equal(front.sockets[1].headers.authorization, `Bearer ${mock.key}`);
  });

  it("never lets one account use another's socket", async () => {
    const { front, step } = await start('chatgpt');
    await step();
    await step({ 'chatgpt-account-id': 'two' });
    assert.deepEqual(
      front.sockets.map(({ headers }) => headers['chatgpt-account-id']),
      ['one', 'two'],
    );
    assert.equal(front.messages[1].previous_response_id, undefined);
    await until(() => isClosed(front.sockets[0]));
  });

  it("carries the turn's state both ways, and the plan's limits to Codex", async () => {
    const { front, step } = await start('chatgpt');
    front.events = () => [
      {
        type: 'codex.rate_limits',
        rate_limits: { primary: { used_percent: 7, window_minutes: 300 }, secondary: null },
      },
      { type: 'response.metadata', headers: { 'x-codex-turn-state': 'sticky', 'openai-model': 'other' } },
    ];
    const { headers } = await step();
    assert.deepEqual(
      ['x-codex-turn-state', 'x-codex-primary-used-percent', 'x-codex-primary-window-minutes', 'openai-model'].map(
        (name) => headers[name],
      ),
      ['sticky', '7', '300', undefined],
    );
    await step({ 'x-codex-turn-state': 'sticky' });
    assert.equal(front.messages[1].client_metadata['x-codex-turn-state'], 'sticky');
  });

  it("reads a provider's errors as it does over HTTP", async () => {
    const { mock, step } = await start();
    mock.reply({ error: 'rate_limit', headers: { 'retry-after': '7' } }, { error: 'context' });
    assert.match((await step()).error.message, /rate limiting.*try again in 7s/);
    assert.equal((await step()).error.code, 'context_length_exceeded');
    assert.equal((await step()).text, 'OK');
  });

  it('fails a reply that is cut, runs none of it, and lets the retry go over HTTP', async () => {
    const { mock, front, step } = await start();
    const cut = ({ response, frames }) => response.write(frames.slice(0, -2).join(''), () => front.sockets[0].close());
    mock.reply({ ...CALL, handle: cut });
    const { error, calls } = await step();
    assert.deepEqual([error.code, calls], ['server_error', []]);
    assert.deepEqual([(await step()).text, front.messages.length], ['OK', 1]);
  });

  it('closes the socket when Codex cancels', async () => {
    const { mock, gateway, front, step } = await start();
    mock.reply({ text: 'Never', handle: ({ response, frames }) => response.write(frames.slice(0, 3).join('')) });
    const request = gateway.open('POST', '/responses', THREAD).on('error', () => {});
    await once(request.end(JSON.stringify(codexRequest())), 'response');
    request.destroy();
    await until(() => isClosed(front.sockets[0]));
    await step();
    assert.equal(front.sockets.length, 2);
  });

  it('closes idle sockets past its limit, and when the proxy settings change', async () => {
    const { gateway, front } = await start();
    for (let thread = 0; thread < 34; thread++) await gateway.ask('Hi', {}, { 'thread-id': `t${thread}` });
    await until(() => front.sockets.filter(isClosed).length === 2);
    gateway.access.transport.close();
    await until(() => front.sockets.every(isClosed));
  });

  it('compresses a request to ChatGPT that goes over HTTP', async () => {
    const { mock, gateway } = await rig.start('chatgpt', { settings: { preset: 'chatgpt' } });
    await gateway.ask('word '.repeat(50_000), {}, { authorization: `Bearer ${mock.key}`, 'chatgpt-account-id': 'one' });
    assert.equal(mock.last.headers['content-encoding'], 'zstd');
    assert.ok(mock.last.sentBytes < mock.last.raw.length / 20);
  });

  it('stops compressing for a server that refuses it', async () => {
    const { mock, gateway } = await rig.start('chatgpt', { settings: { preset: 'chatgpt' } });
    mock.reply({ status: 415, body: {} });
    for (const _ of [1, 2])
      await gateway.ask('Hi', {}, { authorization: `Bearer ${mock.key}`, 'chatgpt-account-id': 'one' });
    assert.deepEqual(
      mock.requests.map(({ headers }) => headers['content-encoding']),
      ['zstd', undefined, undefined],
    );
  });
});

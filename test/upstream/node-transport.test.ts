import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { createNodeTransport } from '../../src/upstream/transport/node.ts';
import { listen, shutDown, until } from '../support/loopback.ts';
import { issueCertificate, startTlsFront } from '../support/private-network.ts';

describe('the node transport', () => {
  const cleanups = [];
  let transport;
  beforeEach(() => {
    transport = createNodeTransport();
  });
  afterEach(async () => {
    transport.close();
    for (const cleanup of cleanups.splice(0)) await cleanup();
  });

  async function serve(handle) {
    const sockets = [];
    const server = http.createServer(handle).on('connection', (socket) => sockets.push(socket));
    cleanups.push(() => shutDown(server));
    return { server, sockets, url: `http://127.0.0.1:${await listen(server)}/v1/turn?alt=sse` };
  }

  function send(url, { body = ['{}'], signal = new AbortController().signal, headers = {}, method = 'POST' } = {}) {
    return transport.send({ url: new URL(url), method, headers, body: body.map((part) => Buffer.from(part)), signal });
  }
  const ask = async (url, options = {}) => text((await send(url, options)).body);
  const answerOk = (request, response) => request.resume().on('end', () => response.end('ok'));

  /** Replaces `request` as VS Code does: whatever agent was named, each call gets a new one. */
  function patchHost(module, newAgent) {
    const { request } = module;
    const urls = [];
    module.request = (url, options) => {
      urls.push(String(url));
      return request(url, { ...options, agent: newAgent() });
    };
    cleanups.push(() => Object.assign(module, { request }));
    return urls;
  }
  const toLoopback = (_host, _options, done) => done(null, [{ address: '127.0.0.1', family: 4 }]);

  it('sends the parts in order under one content-length, and hands back status and headers', async () => {
    const { url } = await serve(async (request, response) => {
      const { method, url, headers } = request;
      const body = await text(request);
      response.writeHead(307, { location: '/elsewhere' }).end(JSON.stringify({ method, url, headers, body }));
    });
    const reply = await send(url, { body: ['{"a":', '', '"é"}'], headers: { 'x-key': 'k' } });
    assert.deepEqual([reply.status, reply.headers.location], [307, '/elsewhere']);
    assert.deepEqual(JSON.parse(await text(reply.body)), {
      method: 'POST',
      url: '/v1/turn?alt=sse',
      headers: { host: new URL(url).host, connection: 'keep-alive', 'x-key': 'k', 'content-length': '10' },
      body: '{"a":"é"}',
    });
  });

  it('reuses one connection for turns in a row, gathering no listeners, until it is closed', async () => {
    const warnings = [];
    const note = (warning) => warnings.push(warning.name);
    process.on('warning', note);
    cleanups.push(() => process.off('warning', note));
    const { url, sockets } = await serve(answerOk);
    for (let turn = 0; turn < 30; turn++) assert.equal(await ask(url), 'ok');
    assert.equal(sockets.length, 1);
    assert.ok(!warnings.includes('MaxListenersExceededWarning'));

    transport.close();
    await until(() => sockets[0].destroyed);
    assert.equal(await ask(url), 'ok');
  });

  it('sends a long body whole, wherever its parts end, on new and reused connections', async () => {
    const { url, sockets } = await serve(async (request, response) => response.end(await buffer(request)));
    const MB = 1 << 20;
    for (const sizes of [[3 * MB + 1], [MB, MB, 0, 1], [MB - 1, 2, MB - 1], [], Array(300).fill(10_001), [MB]]) {
      const body = sizes.map((size) => randomBytes(size));
      const echo = await buffer((await send(url, { body })).body);
      assert.ok(echo.equals(Buffer.concat(body)), `Parts of ${sizes.slice(0, 4)}`);
    }
    assert.equal(sockets.length, 1);
  });

  it('keeps parallel requests and different origins apart', async () => {
    const echo = (name) => async (request, response) => response.end(name + (await text(request)));
    const [a, b] = [await serve(echo('a')), await serve(echo('b'))];
    for (let round = 0; round < 3; round++) {
      const replies = await Promise.all([a, a, b].map(({ url }, index) => ask(url, { body: [String(index)] })));
      assert.deepEqual(replies, ['a0', 'a1', 'b2']);
    }
    assert.deepEqual([a.sockets.length, b.sockets.length], [2, 1]);
  });

  it('shakes hands once through a patched https that makes an agent for every request', async () => {
    const certificate = issueCertificate('llm.test');
    const front = await startTlsFront((await serve(answerOk)).server, certificate);
    cleanups.push(front.close);
    const urls = patchHost(https, () => new https.Agent({ ca: certificate.ca, lookup: toLoopback }));
    for (let turn = 0; turn < 5; turn++) assert.equal(await ask(`https://llm.test:${front.port}/v1`), 'ok');
    assert.deepEqual(urls, [`https://llm.test:${front.port}/v1`]);
    assert.equal(front.handshakes, 1);
  });

  it('refuses a certificate that the host does not trust', async () => {
    const front = await startTlsFront((await serve(answerOk)).server, issueCertificate('localhost'));
    cleanups.push(front.close);
    await assert.rejects(ask(`https://127.0.0.1:${front.port}`), { code: 'UNABLE_TO_VERIFY_LEAF_SIGNATURE' });
  });

  it('asks the host about every remote plain request, and about no loopback one', async () => {
    const { url } = await serve(answerOk);
    const remote = url.replace('127.0.0.1', 'llm.test');
    const urls = patchHost(http, () => new http.Agent({ lookup: toLoopback }));
    for (const address of [url, remote, remote]) assert.equal(await ask(address), 'ok');
    assert.deepEqual(urls, [remote, remote]);
  });

  describe('when a connection dies', () => {
    /** Answers each request with the next step. */
    async function serveSteps(...steps) {
      const served = await serve((request, response) => steps.shift()(request, response));
      return { ...served, steps };
    }
    const reset = (request) => request.socket.resetAndDestroy();
    const hangUp = (request) => request.socket.end();

    for (const [name, die] of Object.entries({ reset, hangUp })) {
      it(`retries a reused one on a fresh one (${name})`, async () => {
        const { url, sockets } = await serveSteps(answerOk, die, async (request, response) => {
          response.end(await text(request));
        });
        await ask(url);
        assert.equal(await ask(url, { body: ['sent ', 'again'] }), 'sent again');
        assert.equal(sockets.length, 2);
      });
    }

    it('retries only once, and never a fresh one', async () => {
      const { url, steps } = await serveSteps(answerOk, reset, reset, reset, answerOk);
      await ask(url);
      await assert.rejects(ask(url), { code: 'ECONNRESET' });
      await assert.rejects(ask(url), { code: 'ECONNRESET' });
      assert.equal(steps.length, 1);
    });

    it('does not retry once a byte of the reply has come', async () => {
      const { url, steps } = await serveSteps(answerOk, (request) => request.socket.end('HTTP/1.1 2'), answerOk);
      await ask(url);
      await assert.rejects(ask(url));
      assert.equal(steps.length, 1);
    });

    it('fails a body that is cut short', async () => {
      const { url } = await serve((request, response) => response.write('half', () => hangUp(request)));
      await assert.rejects(ask(url), { code: 'ECONNRESET' });
    });
  });

  it('delivers an error reply that comes during the upload, and then lets the connection go', async () => {
    let peer;
    const server = net.createServer((socket) => {
      peer = socket.on('error', () => {});
      socket.once('data', () => socket.pause().write('HTTP/1.1 413 Too Large\r\ncontent-length: 7\r\n\r\ntoo big'));
    });
    cleanups.push(() => server.close());
    const reply = await send(`http://127.0.0.1:${await listen(server)}`, { body: [Buffer.alloc(64 << 20)] });
    assert.deepEqual([reply.status, await text(reply.body)], [413, 'too big']);
    await once(peer.resume(), 'close');
  });

  it('closes the socket on abort, before the reply and during it, without a retry', async () => {
    const arrived = [];
    const { url, sockets } = await serve(
      (request, response) => arrived.push(response) === 1 && answerOk(request, response),
    );
    await ask(url);
    const [waiting, reading] = [new AbortController(), new AbortController()];
    const unanswered = send(url, waiting);
    await until(() => arrived[1]);
    waiting.abort(new Error('stopped early'));
    await assert.rejects(unanswered, /stopped early/);

    const answered = send(url, reading);
    (await until(() => arrived[2])).write('some');
    const { body } = await answered;
    reading.abort(new Error('stopped late'));
    await until(() => sockets.every((socket) => socket.destroyed));
    await assert.rejects(buffer(body), /stopped late/);
    await assert.rejects(send(url, reading), /stopped late/);
    assert.equal(arrived.length, 3);
  });

  it('takes an abort that comes before the request has been written, on a new or a kept connection', async () => {
    const { url } = await serve(answerOk);
    for (const isKept of [false, true]) {
      if (isKept) await ask(url);
      const early = new AbortController();
      const unanswered = send(url, early);
      early.abort(new Error('stopped at once'));
      await assert.rejects(unanswered, /stopped at once/);
    }
  });

  it('lets a late abort leave the reused connection alone', async () => {
    const { url, sockets } = await serve(answerOk);
    const first = new AbortController();
    await ask(url, first);
    const second = ask(url);
    first.abort();
    assert.equal(await second, 'ok');
    assert.equal(sockets.length, 1);
  });

  it('limits the time to connect, and not the time to answer', async () => {
    transport = createNodeTransport(500);
    const slow = await serve((_request, response) => setTimeout(() => response.end('late'), 800));
    const mute = net.createServer((socket) => socket.resume());
    cleanups.push(() => mute.close());
    patchHost(http, () => Object.assign(new http.Agent(), { createConnection() {} }));
    await Promise.all([
      assert.rejects(ask(`https://127.0.0.1:${await listen(mute)}`), { code: 'ETIMEDOUT' }),
      assert.rejects(ask('http://behind-a-mute-proxy.test'), { code: 'ETIMEDOUT' }),
      ask(slow.url).then((reply) => assert.equal(reply, 'late')),
    ]);
  });

  it('rejects a refused connection and a header that cannot be sent', async () => {
    const { url, server } = await serve(answerOk);
    await assert.rejects(ask(url, { headers: { 'x-key': 'a\nb' } }), { code: 'ERR_INVALID_CHAR' });
    await shutDown(server);
    await assert.rejects(ask(url), { code: 'ECONNREFUSED' });
  });
});

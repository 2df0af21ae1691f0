import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import {
  breakingOff,
  errorFrame,
  HTML_PAGE,
  isEnding,
  resetAtOnce,
  silentAfterHeaders,
  silentBeforeHeaders,
  unfinished,
} from '../support/faults.ts';
import { until } from '../support/loopback.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { codexRequest } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const [RETRIED, FINAL, DELAYED] = ['server_error', 'invalid_prompt', 'rate_limit_exceeded'];
const HALF = { text: 'Half an answer' };
const SILENCES = {
  'before the headers': silentBeforeHeaders,
  'after the headers': silentAfterHeaders,
  'in mid-answer': breakingOff(HALF),
};
const onSocket = (bytes) => ({ handle: ({ response }) => response.socket.end(bytes) });
const page = (status) => ({ status, body: HTML_PAGE, headers: { 'content-type': 'text/html' } });
const throttled = (headers) => ({ status: 429, body: { error: { message: 'Slow down' } }, headers });

/** The reply, the code that Codex must get, and what the message must say. */
const FAULTS = {
  'a reset before the headers': [resetAtOnce, RETRIED, /ECONNRESET/],
  'a close before the headers': [onSocket(''), RETRIED, /ECONNRESET/],
  'a close inside the headers': [onSocket('HTTP/1.1 200 OK\r\ncontent-ty'), RETRIED, /could not be reached/],
  'another protocol': [onSocket('SSH-2.0-OpenSSH_9.2\r\n'), RETRIED, /could not be reached/],
  'a reset in mid-answer': [breakingOff(HALF, ({ socket }) => socket.resetAndDestroy()), RETRIED, /ECONNRESET/],
  'a half-close in mid-answer': [breakingOff(HALF, ({ socket }) => socket.end()), RETRIED, /broke off/],
  'a broken chunk': [breakingOff(HALF, ({ socket }) => socket.write('zz\r\n')), RETRIED, /broke off/],
  'an empty 200': [{ status: 200, body: '' }, RETRIED, /before it was complete/],
  'a 204': [{ status: 204, body: '' }, RETRIED, /before it was complete/],
  'an empty object': [{ status: 200, body: {} }, RETRIED, /complete/],
  'compressed bytes that it did not ask for': [{ status: 200, body: gzipSync('data: {}\n\n') }, RETRIED, /complete/],
  'a web page with status 200': [page(200), FINAL, /web page.*base URL/],
  'a web page behind a byte order mark': [{ status: 200, body: `\uFEFF\n${HTML_PAGE}` }, FINAL, /web page/],
  'a JSON error with status 200': [{ status: 200, body: { error: { message: 'GPU lost' } } }, RETRIED, /GPU lost/],
  'a bare 401': [{ status: 401, body: '' }, FINAL, /HTTP 401.*Set key/],
  'a 402': [{ status: 402, body: { error: { message: 'Top up' } } }, FINAL, /HTTP 402.*Top up.*Add credit/],
  "a firewall's 403 page": [page(403), FINAL, /HTTP 403/],
  'a 404 page': [page(404), FINAL, /HTTP 404.*base URL/],
  'a 429 with no wait': [throttled({}), DELAYED, /Slow down.*try again in 1s/],
  'a 429 with Retry-After': [throttled({ 'retry-after': '7' }), DELAYED, /try again in 7s/],
  'a 429 with retry-after-ms': [throttled({ 'retry-after-ms': '1500', 'retry-after': '2' }), DELAYED, /in 1\.5s/],
  'a 429 with a date': [
    () => throttled({ 'retry-after': new Date(Date.now() + 100_000).toUTCString() }),
    DELAYED,
    /try again in (100|[7-9]\d)(\.\d)?s/,
  ],
  'a 429 with a senseless wait': [throttled({ 'retry-after': 'soon' }), DELAYED, /try again in 1s/],
  'a 429 that lasts for hours': [throttled({ 'retry-after': '10800' }), FINAL, /resets in 3 hours/],
  'a bare 500': [{ status: 500, body: '' }, RETRIED, /HTTP 500.*Try again/],
  "a proxy's 502 page": [page(502), RETRIED, /HTTP 502/],
  'a 503 with Retry-After': [{ status: 503, body: '', headers: { 'retry-after': '3' } }, DELAYED, /HTTP 503.*in 3s/],
  'a 504 in plain text': [{ status: 504, body: 'upstream timed out' }, RETRIED, /HTTP 504.*upstream timed out/],
  'a 529': [{ status: 529, body: '' }, RETRIED, /overloaded/],
  'a 500 with a megabyte of text': [{ status: 500, body: 'stack '.repeat(200_000) }, RETRIED, /HTTP 500/],
  'a 500 whose body is cut off': [
    onSocket('HTTP/1.1 500 Oops\r\ncontent-length: 99\r\n\r\n{"error":'),
    RETRIED,
    /HTTP 500/,
  ],
};

for (const dialect of DIALECTS) {
  describe(`upstream faults: ${dialect}`, () => {
    const rig = useRig();
    let mock;
    let gateway;
    let silenceLimitMs;
    beforeEach(async () => {
      silenceLimitMs = 60_000;
      mock = await rig.mock(dialect);
      gateway = await rig.gateway(
        { providers: { acme: mock } },
        { keepAliveMs: 20, silenceLimitMs: () => silenceLimitMs },
      );
    });

    async function assertFailure(code, words) {
      const { ending, error, items } = await gateway.attempt();
      assert.deepEqual([ending, error?.code], ['failed', code], error?.message);
      assert.match(error.message, /^acme/i);
      assert.match(error.message, words);
      assert.doesNotMatch(error.message, /<html|undefined|\[object|NaN|.{1000}/);
      assert.equal(gateway.finished.at(-1).state, 'failed');
      return items;
    }

    const begin = () =>
      gateway
        .open('POST', '/responses')
        .on('error', () => {})
        .end(JSON.stringify(codexRequest()));

    for (const [fault, [reply, code, words]] of Object.entries(FAULTS)) {
      it(`ends as ${code} after one request on ${fault}, and serves the next turn`, async () => {
        mock.reply(reply);
        await assertFailure(code, words);
        assert.equal(mock.requests.length, 1);
        assert.equal((await gateway.ask()).text, 'OK');
      });
    }

    it('names the address that refuses the connection', async () => {
      await mock.close();
      await assertFailure(RETRIED, new RegExp(`${mock.origin}.*ECONNREFUSED`));
    });

    it("shows an error inside a stream in the provider's words, wherever it comes", async () => {
      const error = errorFrame(dialect, 'GPU lost');
      mock.reply({ raw: error }, { ...HALF, edit: (frames) => [unfinished(frames), error] });
      mock.reply({ ...HALF, edit: (frames) => frames.toSpliced(frames.findIndex(isEnding), 0, error) });
      for (let sent = 1; sent <= 3; sent++) {
        await assertFailure(RETRIED, /GPU lost/);
        assert.equal(mock.requests.length, sent);
      }
    });

    it('completes a reply whose connection breaks only after its end', async () => {
      const handle = ({ response, frames }) => response.write(frames.join(''), () => response.socket.destroy());
      mock.reply({ text: 'Whole', handle });
      assert.equal((await gateway.ask()).text, 'Whole');
      assert.equal((await gateway.ask()).text, 'OK');
    });

    it('hides a kept connection that the provider has dropped', async () => {
      const sockets = [];
      mock.server.on('connection', (socket) => sockets.push(socket));
      await gateway.ask();
      await gateway.ask();
      assert.equal(sockets.length, 1);
      // As behind a NAT that forgot the connection: nothing shows until it is written to.
      sockets[0].removeAllListeners('data').on('data', () => sockets[0].resetAndDestroy());
      await gateway.ask();
      assert.deepEqual([sockets.length, gateway.finished.map(({ state }) => state)], [2, Array(3).fill('completed')]);
    });

    it('follows no redirect, not even within the origin', async () => {
      const elsewhere = await rig.mock(dialect, { key: mock.key });
      for (const status of [301, 302, 303, 307, 308]) {
        for (const { origin } of [elsewhere, mock]) {
          mock.reply(({ path }) => ({ status, body: '', headers: { location: origin + path } }));
          await assertFailure(FINAL, new RegExp(`HTTP ${status}.*redirect`));
        }
      }
      assert.deepEqual([mock.requests.length, mock.otherRequests], [10, []]);
      assert.deepEqual([elsewhere.requests, elsewhere.otherRequests], [[], []]);
    });

    for (const [when, reply] of Object.entries(SILENCES)) {
      it(`gives up on silence ${when}, and closes the connection`, async () => {
        // On a kept connection the request is out before the limit starts.
        await gateway.ask();
        silenceLimitMs = 150;
        mock.reply(reply);
        await assertFailure(FINAL, /sent nothing for 0\.15 seconds.*silenceTimeoutSeconds/);
        await until(() => mock.requests[1]?.closed);
      });

      it(`keeps Codex alive through silence ${when}, and closes the connection on a cancel`, async () => {
        mock.reply(reply);
        const request = begin();
        const [response] = await once(request, 'response');
        await until(() => mock.last);
        let stream = '';
        response.on('error', () => {}).on('data', (chunk) => (stream += chunk));
        await until(() => stream.split('data: {"type":"response.in_progress"').length > 4);
        assert.equal(mock.last.closed, false);
        request.destroy();
        await until(() => mock.last.closed && gateway.finished[0]);
        assert.deepEqual([gateway.finished[0].state, mock.requests.length], ['cancelled', 1]);
      });
    }

    it('tries no fallback once output has begun', async () => {
      const spare = await rig.mock('chat');
      gateway.configure({ providers: { acme: mock, spare }, fallbackModels: [`spare/${spare.model}`] });
      const overload = errorFrame(dialect, 'Rate limit reached');
      mock.reply({ ...HALF, edit: (frames) => [unfinished(frames), overload] }, { raw: overload });
      await assertFailure(DELAYED, /Rate limit/);
      assert.deepEqual([mock.requests.length, spare.requests.length], [1, 0]);
      assert.equal((await gateway.ask()).text, 'OK');
    });

    it('holds the provider back while Codex is not reading, and loses nothing', async () => {
      const piece = 'word '.repeat(4000);
      const offered = 5000;
      const spoken = 700;
      let sent = 0;
      let stalled = false;
      async function handle({ response, frames }) {
        const at = frames.findIndex((frame) => frame.includes(piece));
        response.write(frames.slice(0, at).join(''));
        for (; sent < offered && !stalled; sent++) {
          // However much the system buffers, the answer stays within its limit.
          const frame = sent < spoken ? frames[at] : `: ${piece}\n\n`;
          if (!response.write(frame)) stalled = await Promise.race([drained(response), sleep(200, true)]);
        }
        response.end(frames.slice(at).join(''));
      }
      mock.reply({ text: piece + piece, handle });
      const [response] = await once(begin(), 'response');
      await until(() => stalled || sent === offered);
      assert.ok(sent < offered / 2, `the gateway took ${sent} pieces of 20 KB`);
      const stream = await readText(response);
      const deltas = stream.split('\n').filter((line) => line.startsWith('data: {"type":"response.output_text.delta"'));
      const length = deltas.reduce((sum, line) => sum + JSON.parse(line.slice('data:'.length)).delta.length, 0);
      assert.deepEqual([length, gateway.finished[0].state], [(Math.min(sent, spoken) + 2) * piece.length, 'completed']);
    });
  });
}

const drained = (response) => once(response, 'drain').then(() => false);

describe('rate limits that name no wait', () => {
  const rig = useRig();

  it("are waited out longer on each of Codex's retries, and only the last is final", async () => {
    const { mock, gateway } = await rig.start('chat', { script: throttled({}) });
    const waits = [];
    for (let attempt = 0; attempt < 7; attempt++) {
      const { error } = await gateway.attempt('Hi', {}, { 'thread-id': 'one' });
      waits.push(Number(/try again in (\d+)s/.exec(error.message)[1]));
    }
    assert.deepEqual([waits, mock.requests.length], [[1, 2, 4, 8, 16, 32, 1], 7]);
    assert.deepEqual(
      gateway.finished.map(({ error }) => error.final),
      [false, false, false, false, false, true, false],
    );
  });
});

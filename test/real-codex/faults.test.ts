import assert from 'node:assert/strict';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { breakingOff, errorFrame, HTML_PAGE, resetAtOnce, silentAfterHeaders } from '../support/faults.ts';
import { until } from '../support/loopback.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { useRig } from '../support/rig.ts';

const MOST_REQUESTS = 6;
const IDLE_LIMIT_MS = 2000;
const hangUp = (response) => response.destroy();

describe('real Codex when the provider fails', function () {
  this.timeout(120_000);
  const rig = useRig();

  async function start(dialect, { gateway: options, codex: config } = {}) {
    const mock = await rig.mock(dialect);
    const gateway = await rig.gateway({ providers: { acme: mock } }, options);
    return { mock, gateway, codex: await rig.codex(gateway, config) };
  }

  /** These tests mostly wait, so the adapters run side by side. */
  async function onEveryAdapter(test) {
    const outcomes = await Promise.allSettled(DIALECTS.map(test));
    for (const { reason } of outcomes) assert.ifError(reason);
  }

  async function openThread(codex) {
    const server = await codex.appServer();
    const threadId = await server.startThread();
    async function begin() {
      const { turn } = await server.request('turn/start', { threadId, input: [{ type: 'text', text: 'Go' }] });
      const from = server.messages.length;
      return async function cancel() {
        await server.request('turn/interrupt', { threadId, turnId: turn.id });
        const ended = await server.waitFor(({ method }) => method === 'turn/completed', from);
        assert.equal(ended.params.turn.status, 'interrupted');
      };
    }
    return { server, threadId, begin };
  }

  it('asks a dead provider six times, shows why, and carries on when it is back', () =>
    onEveryAdapter(async (dialect) => {
      const { mock, gateway, codex } = await start(dialect);
      const { server, threadId } = await openThread(codex);
      mock.reply(resetAtOnce, { status: 502, body: HTML_PAGE }, breakingOff({ text: 'Half' }, hangUp));
      mock.reply({ raw: errorFrame(dialect, 'GPU lost') }, { error: 'overloaded' });
      mock.script = { status: 500, body: 'Disk full' };
      const { status, error } = await server.turn(threadId, 'Remember 42');
      assert.deepEqual([status, mock.requests.length], ['failed', MOST_REQUESTS], dialect);
      assert.match(error.message, /acme failed \(HTTP 500\): Disk full\. Try again/i);
      assert.equal(gateway.finished.filter(({ error }) => error.final).length, 1);

      mock.script = 'Back.';
      assert.equal((await server.turn(threadId, 'Again')).answer, 'Back.');
      assert.match(mock.last.text, /Remember 42/);
    }));

  it('keeps to that budget when the provider drops connections that were kept alive', async () => {
    const { mock, codex } = await start('chat');
    const { server, threadId } = await openThread(codex);
    await server.turn(threadId, 'Warm up');
    mock.script = () => (mock.requests.length % 2 ? { error: 'server' } : resetAtOnce);
    assert.equal((await server.turn(threadId, 'Go')).status, 'failed');
    assert.ok(mock.requests.length - 1 <= MOST_REQUESTS, `${mock.requests.length - 1} requests`);
  });

  it('stops after one request on what no retry can mend, in our words', () =>
    onEveryAdapter(async (dialect) => {
      let silenceLimitMs = 60_000;
      const { mock, gateway, codex } = await start(dialect, { gateway: { silenceLimitMs: () => silenceLimitMs } });
      const { server, threadId } = await openThread(codex);
      async function assertStops(words) {
        const before = gateway.finished.length;
        const { error } = await server.turn(threadId, 'Go');
        assert.match(error.message, words);
        assert.deepEqual(
          gateway.finished.slice(before).map((activity) => activity.error.message),
          [error.message],
        );
      }
      mock.reply({ error: 'auth' }, { error: 'quota' }, { status: 402, body: '' }, { status: 200, body: HTML_PAGE });
      mock.reply({ status: 307, body: '', headers: { location: '/moved' } });
      mock.reply({ status: 429, body: '', headers: { 'retry-after': '3600' } }, silentAfterHeaders);
      for (const words of [/Set key/, /Add credit/, /HTTP 402/, /web page/, /redirects/, /resets in 60 minutes/]) {
        await assertStops(words);
      }
      assert.equal(mock.requests.length, 6);
      silenceLimitMs = 200;
      await assertStops(/sent nothing/);
    }));

  it('names a server that is not running', async () => {
    const { mock, gateway, codex } = await start('chat');
    await mock.close();
    assert.match((await codex.exec('Go')).error, new RegExp(`could not be reached at ${mock.origin}`));
    assert.equal(gateway.finished.length, MOST_REQUESTS);
  });

  it('runs a command once and keeps no half answer when replies break off', () =>
    onEveryAdapter(async (dialect) => {
      const { mock, codex } = await start(dialect);
      const command = { calls: [{ name: 'exec_command', args: { cmd: 'echo ran >> runs.txt' } }] };
      const halfway = ({ response, frames }) => {
        const end = frames.findIndex((frame) => frame.includes('HALF')) + 1;
        response.write(frames.slice(0, end).join(''), () => response.destroy());
      };
      // As a model would, it asks again only if it has not seen the command's result.
      mock.reply(breakingOff(command, hangUp), { text: 'HALF of it', handle: halfway });
      mock.script = ({ results }) => (results.length > 0 ? 'Done.' : command);
      assert.equal((await codex.exec('Go')).answer, 'Done.');
      assert.match(await codex.read('runs.txt'), /^ran\s*$/, dialect);
      assert.doesNotMatch(mock.last.text, /HALF/);
    }));

  it('waits as long as a rate limit asks, and then answers', async () => {
    const { mock, codex } = await start('anthropic');
    const times = [];
    const at = (reply) => () => times.push(performance.now()) && reply;
    mock.reply(at({ error: 'rate_limit', headers: { 'retry-after': '2' } }), at('Through.'));
    assert.equal((await codex.exec('Go')).answer, 'Through.');
    assert.ok(times[1] - times[0] >= 1900, `waited ${times[1] - times[0]} ms`);
  });

  it('shows the wait for a rate limit, and lets the user cancel it', async () => {
    const { mock, gateway, codex } = await start('chat');
    const { server, threadId, begin } = await openThread(codex);
    mock.reply({ error: 'rate_limit', headers: { 'retry-after': '200' } });
    const cancel = await begin();
    const { params } = await server.waitFor(({ method }) => method === 'error');
    assert.equal(params.willRetry, true);
    assert.match(JSON.stringify(params.error), /acme is rate limiting.*try again in 200s/i);
    assert.deepEqual([gateway.finished[0].error.retryAfterMs, gateway.finished[0].error.final], [200_000, false]);
    await cancel();
    assert.equal(mock.requests.length, 1);
    assert.equal((await server.turn(threadId, 'Now')).answer, 'OK');
  });

  it("closes the provider's request on a cancel, before the headers and in mid-answer", () =>
    onEveryAdapter(async (dialect) => {
      // No keep-alive comes in time to reveal the closed connection.
      const { mock, gateway, codex } = await start(dialect, { gateway: { keepAliveMs: 100_000 } });
      const { server, threadId, begin } = await openThread(codex);
      for (const [index, reply] of [{ handle() {} }, breakingOff({ text: 'Half' })].entries()) {
        mock.reply(reply);
        const cancel = await begin();
        await until(() => mock.requests[index]);
        if (reply.text) await server.waitFor(({ method }) => method === 'item/agentMessage/delta');
        await cancel();
        await until(() => mock.last.closed && gateway.finished[index]?.state === 'cancelled');
      }
      assert.equal((await server.turn(threadId, 'Again')).answer, 'OK');
      assert.equal(mock.requests.length, 3);
    }));

  it("outlasts Codex's idle limit in silence before and after the headers", () =>
    onEveryAdapter(async (dialect) => {
      const codexOptions = { provider: { stream_idle_timeout_ms: IDLE_LIMIT_MS } };
      const { mock, codex } = await start(dialect, { gateway: { keepAliveMs: 100 }, codex: codexOptions });
      async function handle({ response, frames }) {
        await sleep(1.25 * IDLE_LIMIT_MS);
        response.writeHead(200).flushHeaders();
        await sleep(1.25 * IDLE_LIMIT_MS);
        response.end(frames.join(''));
      }
      mock.reply({ text: 'Worth the wait.', handle });
      assert.deepEqual([(await codex.exec('Go')).answer, mock.requests.length], ['Worth the wait.', 1]);
    }));

  it("leaves no provider's key in Codex's files, output or commands, even when it is echoed", () =>
    onEveryAdapter(async (dialect) => {
      const { mock, gateway, codex } = await start(dialect);
      codex.env.RUST_LOG = 'debug';
      const printEnvironment = {
        name: 'exec_command',
        args: { cmd: process.platform === 'win32' ? 'gci env:' : 'env' },
      };
      mock.reply({ reasoning: 'Hm.', calls: [printEnvironment] }, { raw: errorFrame(dialect, `Lost ${mock.key}`) });
      mock.reply({ status: 401, body: { error: { message: `Bad key ${mock.key}` } } });
      const { stdout, stderr, error } = await codex.exec('plantedPrompt');
      assert.match(error, /Bad key \[redacted]/);
      assert.match(mock.last.results[0].text, /CODEX_HOME/);

      const entries = await readdir(codex.root, { recursive: true, withFileTypes: true });
      const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
      const stored = (await Promise.all(files.map((file) => readFile(file, 'latin1')))).join('\n');
      const envelopes = stored.match(/(?<=switchboard:\d+:)[\w-]+/g).map((text) => Buffer.from(text, 'base64url'));
      assert.ok(stored.includes('plantedPrompt'));
      assert.ok(![stored, ...envelopes, stdout, stderr, mock.last.raw].join().includes(mock.key));
      assert.ok(!mock.last.raw.includes(gateway.token));
      assert.doesNotMatch(JSON.stringify([gateway.log, gateway.activities]), /plantedPrompt/);
    }));
});

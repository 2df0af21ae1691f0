import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { buffer, text as readText } from 'node:stream/consumers';
import { createGzip, createZstdCompress } from 'node:zlib';
import { LIMITS, MB } from '../../src/core/limits.ts';
import { LONG_EVENT, MANY } from '../bench/shapes.ts';
import { silentAfterHeaders } from '../support/faults.ts';
import { until } from '../support/loopback.ts';
import { sse } from '../support/mocks/dialect.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { codexRequest, functionTool, objectOf } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

const HEAP_CAP_MB = 128;
/** Buffers lie outside the heap, so the process's peak is checked too: itself, and one body at the limit. */
const PEAK_CAP_MB = 320;
const OPENING = '{"model":"switchboard/auto","stream":true,"input":"';

function* repeated(head, unit, megabytes, tail = '') {
  const block = Buffer.from(unit.repeat(Math.ceil(MB / unit.length)));
  yield Buffer.from(head);
  for (let count = 0; count < megabytes; count++) yield block;
  yield Buffer.from(tail);
}

const compressed = (chunks, compressor) => buffer(Readable.from(chunks).pipe(compressor));
const streaming = (chunks) => ({ handle: ({ response }) => Readable.from(chunks).pipe(response) });

describe('limits, on the built gateway under a memory cap', function () {
  this.timeout(120_000);
  const rig = useRig();
  let mock;
  let gateway;

  async function start(dialect = 'chat') {
    mock = await rig.mock(dialect);
    gateway = await rig.own(startServeProcess({ acme: mock }, { heapMb: HEAP_CAP_MB }));
  }

  async function assertUnharmed() {
    assert.equal((await gateway.ask()).text, 'OK');
    const { peakMb } = await gateway.usage();
    assert.ok(peakMb < PEAK_CAP_MB, `peaked at ${peakMb} MB`);
  }

  async function replyTo(request) {
    const [response] = await once(
      request.on('error', () => {}),
      'response',
    );
    const raw = await readText(response);
    request.destroy();
    return { status: response.statusCode, raw };
  }

  async function assertRefused({ status, raw }, expected, words) {
    assert.deepEqual([status, mock.requests.length], [expected, 0], raw.slice(0, 300));
    assert.match(JSON.parse(raw).error.message, words);
    await assertUnharmed();
  }

  it('refuses a declared length over the limit before the body is sent', async () => {
    await start();
    const request = gateway.open('POST', '/responses', { 'content-length': LIMITS.requestBytes + 1 });
    request.flushHeaders();
    await assertRefused(await replyTo(request), 413, /limit of 128 MB/);
  });

  for (const path of ['/responses', '/images/edits']) {
    it(`stops an upload of no declared length to ${path} at the limit`, async () => {
      await start();
      const request = gateway.open('POST', path, { connection: 'keep-alive' });
      Readable.from(repeated(OPENING, 'a', 1024)).pipe(request);
      await assertRefused(await replyTo(request), 413, /limit of 128 MB/);
    });
  }

  for (const [encoding, compressor] of [
    ['zstd', createZstdCompress],
    ['gzip', () => createGzip({ level: 1 })],
  ]) {
    it(`stops unpacking a small ${encoding} body at the limit`, async () => {
      await start();
      const body = await compressed(repeated(OPENING, 'a', 400, '"}'), compressor());
      const headers = { 'content-encoding': encoding, connection: 'keep-alive' };
      await assertRefused(await gateway.send('POST', '/responses', body, headers), 413, /limit of 128 MB/);
    });
  }

  it('refuses a small body that would unpack into more values than memory holds', async () => {
    await start();
    const body = await compressed(repeated(`${OPENING}Hi","metadata":[`, '{},', 100, '{}]}'), createZstdCompress());
    const { status, json } = await gateway.send('POST', '/responses', body, { 'content-encoding': 'zstd' });
    assert.ok(status === 400 || status === 413, String(status));
    assert.match(json.error.message, /values/);
    assert.equal((await gateway.ask()).text, 'OK');
  });

  it('names the field that is nested too deeply', async () => {
    await start();
    for (const field of ['tools', 'metadata', 'input']) {
      const body = `{"model":"switchboard/auto","${field}":${'['.repeat(MB)}${']'.repeat(MB)}}`;
      const { status, json } = await gateway.send('POST', '/responses', body);
      assert.equal(status, 400);
      assert.match(json.error.message, new RegExp(`${field}.*more than ${LIMITS.depth} levels`));
    }
    await assertUnharmed();
  });

  it('takes a schema just within the depth limit on every adapter, and refuses one level more', async () => {
    const nested = (levels) => (levels > 1 ? { type: 'array', items: nested(levels - 1) } : { type: 'string' });
    // The list of tools, the tool, its parameters and their properties are four levels.
    const tools = (depth) => [functionTool('deep', objectOf({ field: nested(depth - 4) }))];
    for (const dialect of DIALECTS) {
      const { gateway } = await rig.start(dialect, { strict: false });
      await gateway.ask('Hi', { tools: tools(LIMITS.depth) });
      const tooDeep = codexRequest('Hi', { tools: tools(LIMITS.depth + 1) });
      assert.equal((await gateway.send('POST', '/responses', tooDeep)).status, 400);
    }
  });

  it('needs no deep stack for what is long but not nested', async () => {
    const { mock, gateway } = await rig.start('chat', { strict: false });
    mock.reply({ raw: LONG_EVENT['escaped arguments'](10 * MB) });
    const { calls } = await gateway.ask('Hi', MANY['chained schema references'](10_000));
    assert.equal(JSON.parse(calls[0].arguments).cmd.length, 5 * MB);
  });

  for (const [what, chunks, limit] of [
    ['one endless line', () => repeated('data: {"text":"', 'a', 1024), '32 MB'],
    ['one event of endless lines', () => repeated('', `data: ${'a'.repeat(1000)}\n`, 1024), '32 MB'],
    ['an endless document', () => repeated('{"text":"', 'a', 1024), '32 MB'],
    [
      'an endless answer',
      () => repeated('', sse({ choices: [{ delta: { content: 'a'.repeat(4000) } }] }), 1024),
      '16 MB',
    ],
    ['an endless stream', () => repeated('', `: ${'a'.repeat(1000)}\n\n`, 1024), '256 MB'],
  ]) {
    it(`hangs up on a provider that sends ${what}`, async () => {
      await start();
      mock.reply(streaming(chunks()));
      const { error } = await gateway.attempt();
      assert.equal(error.code, 'invalid_prompt');
      assert.match(error.message, new RegExp(`acme.*limit of ${limit}`, 'i'));
      await until(() => mock.last.closed);
      await assertUnharmed();
    });
  }

  it('fails a turn, and only that, on an event that is nested too deeply', async () => {
    const deep = '['.repeat(20_000) + ']'.repeat(20_000);
    for (const [dialect, event] of Object.entries({
      responses: `{"type":"response.created","response":{"metadata":${deep}}}`,
      chat: `{"choices":[{"delta":{"extra_content":${deep}},"finish_reason":"stop"}]}`,
      anthropic: `{"type":"content_block_start","content_block":{"type":"tool_use","input":{"a":${deep}}}}`,
      google: `{"candidates":[{"content":{"parts":[{"functionCall":{"args":${deep}}}]}}]}`,
    })) {
      await start(dialect);
      mock.reply({ raw: `data: ${event}\n\ndata: {"type":"message_stop"}\n\n` });
      assert.match((await gateway.attempt()).error.message, /^acme/i);
      await until(async () => (await gateway.usage()).timers === 0);
      await assertUnharmed();
    }
  });

  it('refuses a turn past the limit of those in flight, and frees the places of cancelled ones', async () => {
    await start();
    mock.script = silentAfterHeaders;
    const body = JSON.stringify(codexRequest());
    const waiting = Array.from({ length: LIMITS.turnsInFlight }, () =>
      gateway
        .open('POST', '/responses')
        .on('error', () => {})
        .end(body),
    );
    await until(() => mock.requests.length === LIMITS.turnsInFlight);
    const { raw } = await gateway.send('POST', '/responses', body);
    assert.match(raw, new RegExp(`limit of ${LIMITS.turnsInFlight} requests`));
    assert.deepEqual([(await gateway.send('GET', '/models')).status, mock.requests.length], [200, waiting.length]);

    for (const request of waiting) request.destroy();
    await until(() => mock.requests.every(({ closed }) => closed));
    mock.script = 'OK';
    await assertUnharmed();
  });

  it("lets go of a request's memory while its connection to the provider stays open", async () => {
    await start();
    mock.server.keepAliveTimeout = 300_000;
    await gateway.ask();
    const { heldMb } = await gateway.usage();
    await gateway.ask('a'.repeat(16 * MB));
    await until(async () => (await gateway.usage()).heldMb < heldMb + 8, 'the memory to be released', 5000);
  });

  it('frees the places of uploads that were abandoned, compressed or not', async () => {
    await start();
    for (let count = 0; count < 2 * LIMITS.turnsInFlight + 2; count++) {
      const encoding = count % 2 ? 'zstd' : undefined;
      const headers = { 'content-length': 1000, 'content-encoding': encoding, expect: '100-continue' };
      const request = gateway.open('POST', '/responses', headers).on('error', () => {});
      await once(request, 'continue');
      request.destroy();
    }
    await assertUnharmed();
  });
});

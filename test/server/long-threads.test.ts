import assert from 'node:assert/strict';
import { EventEmitter } from 'node:events';
import { setImmediate as nextTick } from 'node:timers/promises';
import { LIMITS, MB } from '../../src/core/limits.ts';
import { BytesInFlight } from '../../src/server/in-flight.ts';
import { Overflows } from '../../src/server/overflow.ts';
import { assistant, codexRequest, image, png, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

const CODEX = { 'thread-id': 'one', 'x-codex-window-id': 'one:0' };

describe('long threads', function () {
  this.timeout(120_000);
  const rig = useRig();

  it('keep their memo past the bound that all the others share', async () => {
    const { gateway } = await rig.start('chat', { strict: false });
    const long = [user('x'.repeat(34 * MB))];
    await gateway.ask(long, {}, CODEX);
    await gateway.ask('A title, please', {}, { 'thread-id': 'side' });
    await gateway.ask([...long, assistant('OK'), user('On')], {}, CODEX);
    assert.equal(gateway.finished.at(-1).memoised, true);
  });

  it('have each image shrunk once, even when the memo is lost', async () => {
    const { mock, gateway } = await rig.start('anthropic');
    const wide = image(png(8123, 3));
    let workers = 0;
    const count = () => workers++;
    process.on('worker', count);
    for (const prompt of ['Look', 'Look again']) await gateway.ask([user(prompt, wide)], {}, CODEX);
    process.off('worker', count);
    assert.deepEqual([workers, mock.last.images.length, mock.refusals], [1, 1, []]);
  });

  it('are brought to compact as they near the limit on bytes, unless that did not help', () => {
    const overflows = new Overflows();
    const target = { provider: { id: 'acme' }, model: { id: 'm', contextWindow: 1_000_000 } };
    const reported = (megabytes, windowId) =>
      overflows.afterAnswer({ target, windowId, bytes: megabytes * MB }, { input: 50, output: 1 }).input;
    assert.deepEqual(
      [
        reported(60, 'a'),
        reported(65, 'a'),
        reported(101, 'a'),
        reported(99, 'b'),
        reported(5, 'c'),
        reported(99, 'c'),
      ],
      [50, 1_000_000, 1_000_000, 50, 50, 1_000_000],
    );
  });

  for (const [how, headers] of [
    ['of a declared length', {}],
    ['of no declared length', { 'transfer-encoding': 'chunked' }],
  ]) {
    it(`wait their turn when more requests ${how} come at once than memory holds`, async () => {
      const mock = await rig.mock('chat', { strict: false });
      let [open, most] = [0, 0];
      mock.server.on('request', (_request, response) => {
        most = Math.max(most, ++open);
        response.on('finish', () => open--);
      });
      mock.script = () => {
        mock.requests.length = 0;
        return 'OK';
      };
      const gateway = await rig.own(startServeProcess({ acme: mock }, { heapMb: 128 }));
      const body = Buffer.from(JSON.stringify(codexRequest('a'.repeat(14 * MB))));
      const replies = await Promise.all(Array.from({ length: 12 }, () => gateway.post(body, headers)));
      assert.deepEqual([replies.map(({ text }) => text), most], [Array(12).fill('OK'), 1]);
    });
  }

  it('give up their place in the queue when they are cancelled', async () => {
    const inFlight = new BytesInFlight();
    const admitted = [];
    const responses = [0, 1, 2].map((n) => {
      const response = new EventEmitter();
      void inFlight
        .claimFor(response)
        .take(LIMITS.bytesInFlight)
        .then(() => admitted.push(n));
      return response;
    });
    responses[1].emit('close');
    await nextTick();
    assert.deepEqual(admitted, [0]);
    responses[0].emit('close');
    await nextTick();
    assert.deepEqual(admitted, [0, 2]);
  });
});

describe('a full server', () => {
  const rig = useRig();

  it('is waited for when the thread fits, and compacts one that does not', async () => {
    const script = { status: 500, body: { error: { message: 'Context size has been exceeded.' } } };
    const { gateway } = await rig.start('chat', { script, models: { big: { contextWindow: 64_000 } } });
    const codes = [];
    for (const prompt of ['Hi', 'Hi', 'Hi', 'word '.repeat(50_000)]) {
      codes.push((await gateway.attempt(prompt, {}, CODEX)).error?.code);
    }
    assert.deepEqual(codes, ['server_error', 'server_error', 'server_error', 'context_length_exceeded']);
  });
});

describe('a reply that hits the output limit', () => {
  const rig = useRig();

  it('ends in a way that no version of Codex pays for again, and keeps its text', async () => {
    const { gateway } = await rig.start('chat', { script: { text: 'Half', finish: 'length' } });
    const from = (version) => gateway.attempt('Go', {}, { ...CODEX, 'user-agent': `codex_exec/${version} (Linux)` });
    const [older, newer] = [await from('0.160.0'), await from('0.177.4')];
    assert.deepEqual([older.error.code, older.text, newer.ending], ['invalid_prompt', 'Half', 'incomplete']);
  });
});

import assert from 'node:assert/strict';
import fc from 'fast-check';
import { imagesIn, textMessage, textPart } from '../../src/core/conversation/index.ts';
import { GatewayError } from '../../src/core/errors.ts';
import { Collector } from '../../src/pipeline/collector.ts';
import { summarise } from '../../src/pipeline/compaction/index.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { assistant, call, image, png, result, TOOLS, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const TASK = 'Port the lexer to Rust';
const THREAD = { 'thread-id': 'one' };
const COMPACTING = { ...THREAD, 'x-codex-turn-metadata': JSON.stringify({ request_kind: 'compaction' }) };
const marksIn = (text) => text.match(/#\d+#/g) ?? [];
const textOf = (items) => items.flatMap((item) => item.input ?? item.parts.map((part) => part.text ?? '')).join('\n');

describe('summarising any thread in any window', () => {
  const words = fc.record({ count: fc.nat(1500), word: fc.constantFrom('word', 'x'.repeat(30), '汉字', '🌍', 'a\nb') });
  const thread = fc.array(fc.tuple(fc.constantFrom('user', 'assistant', 'developer', 'call', 'image'), words), {
    maxLength: 25,
    size: 'max',
  });

  it('shows every word and image to a summariser, and every note to the next, in few requests', async () => {
    const window = fc.integer({ min: 2000, max: 40_000 });
    // A server may have less room than the model's facts say.
    const overstated = fc.constantFrom(1, 1, 4, 50);
    const property = fc.asyncProperty(thread, window, overstated, async (shapes, served, factor) => {
      let marks = 0;
      const write = ({ count, word }) => Array.from({ length: count }, () => `#${marks++}# ${word}`).join(' ');
      const items = shapes.flatMap(([kind, shape], index) => {
        if (kind === 'image') return { type: 'message', role: 'user', parts: [{ type: 'image', url: `u${index}` }] };
        if (kind !== 'call') return textMessage(kind, write(shape));
        const output = { type: 'result', callId: `c${index}`, parts: [textPart(write(shape))] };
        return [{ type: 'call', id: `c${index}`, name: 'run', input: write({ ...shape, count: 3 }) }, output];
      });
      items.unshift(textMessage('user', TASK));
      const tokensOf = (items) => Buffer.byteLength(textOf(items)) / 4 + imagesIn(items).length * 800;

      const accepted = [];
      let requests = 0;
      const model = async (request, _context, sink) => {
        requests++;
        if (tokensOf(request.items) > served) throw new GatewayError('context', 'Too long.');
        accepted.push(request.items);
        sink.emit({ type: 'text', text: `#${marks++}# ${'noted '.repeat(served / 100)}` });
        return { finish: { reason: 'completed' } };
      };
      const target = { provider: { id: 'acme', quirks: {} }, model: { id: 'm', contextWindow: served * factor } };
      const request = { items: [...items, textMessage('user', 'Sum up')], tools: [], raw: {} };
      await summarise(model)(request, { purpose: 'compaction', target, thread: {} }, new Collector());

      const texts = accepted.map(textOf);
      // All but the summary itself.
      assert.equal(new Set(texts.flatMap(marksIn)).size, marks - 1);
      assert.deepEqual(imagesIn(accepted.flat()), imagesIn(items));
      assert.ok(texts.every((text) => text.includes(TASK) && text.isWellFormed()));
      const allowed = (factor === 1 ? 2.5 : 4) * (tokensOf(items) / served) + 2 * imagesIn(items).length + 3;
      assert.ok(requests <= allowed + (factor === 1 ? 0 : 9), `${requests} requests`);
    });
    await fc.assert(property, { seed: 13, numRuns: 150 });
  });
});

describe('compacting a thread that is longer than the window', () => {
  const rig = useRig();
  const work = (count, size = 4000) =>
    Array.from({ length: count }, (_, n) => [
      call(`c${n}`),
      result(`c${n}`, `#${n}# ${'out '.repeat(size / 4)}`),
    ]).flat();
  const compact = (gateway, items) =>
    gateway.attempt([user(TASK), ...items, user('Sum up')], { tools: [] }, COMPACTING);
  const within = (tokens) => (request) => (request.text.length / 4 > tokens ? { error: 'context' } : 'Noted.');
  const seenBy = (mock) => new Set(mock.requests.flatMap(({ text }) => marksIn(text))).size;
  const small = (contextWindow = 32_000) => ({ models: { small: { contextWindow } }, script: within(contextWindow) });

  for (const dialect of DIALECTS) {
    it(`on ${dialect} shows every call, a long paste and an image to the model, and keeps the task`, async () => {
      const { mock, gateway } = await rig.start(dialect, small());
      const paste = Array.from({ length: 140 }, (_, n) => `#${40 + n}# ${'log '.repeat(250)}`).join('\n');
      const { ending, text } = await compact(gateway, [...work(40), user(paste, image(png())), user('And test it')]);
      assert.deepEqual([ending, mock.refusals, seenBy(mock), mock.requests.length], ['completed', [], 180, 5]);
      assert.equal(mock.requests.flatMap(({ images }) => images).length, 1);
      assert.match(text, new RegExp(`${TASK}.*And test it.*Noted`, 's'));
      assert.match(mock.last.text, /(Noted\..*){4}Sum up/s);
      assert.match(gateway.finished.at(-1).notices.join(), /in parts/);
    });
  }

  it('shows the summariser the middle of a long output, which a small window cuts from a turn', async () => {
    const { mock, gateway } = await rig.start('chat', small());
    await compact(gateway, [call('c1'), result('c1', `${'out '.repeat(5000)}#1#${' out'.repeat(5000)}`)]);
    assert.deepEqual([seenBy(mock), mock.requests.length], [1, 1]);
  });

  it('never sends Chinese text that is longer than the window, which some servers cut in silence', async () => {
    const { mock, gateway } = await rig.start('chat', { ...small(), script: 'Noted.' });
    await compact(gateway, [user('字'.repeat(90_000))]);
    assert.ok(mock.requests.every(({ text }) => text.length < 32_000));
  });

  for (const markup of [
    '<function=exec_command><parameter=cmd>ls</parameter></function>',
    '{"name": "exec_command", "arguments": {"cmd": "ls"}}',
  ]) {
    it(`never takes ${markup.slice(0, 24)} for a summary`, async () => {
      const { mock, gateway } = await rig.start('chat');
      mock.script = ({ calls }) => (calls.length > 0 ? `Let me look.\n${markup}` : 'Noted.');
      const { text } = await compact(gateway, work(2));
      assert.deepEqual([text.endsWith('Noted.'), marksIn(mock.last.text).length], [true, 2]);
    });
  }

  it('goes on from the part that failed when Codex tries again', async () => {
    const { mock, gateway } = await rig.start('chat', small());
    mock.reply('Noted.', 'Noted.', { error: 'rate_limit' });
    assert.equal((await compact(gateway, work(60))).error.code, 'rate_limit_exceeded');
    assert.equal((await compact(gateway, work(60))).ending, 'completed');
    assert.deepEqual([seenBy(mock), mock.requests.length], [60, 5]);
  });

  it("sizes its parts by an account's limit on one request", async () => {
    const { mock, gateway } = await rig.start('chat');
    const message = 'Request too large on tokens per min (TPM): Limit 30000, Requested 61000.';
    mock.script = ({ text }) => (text.length > 120_000 ? { status: 429, body: { error: { message } } } : 'Noted.');
    assert.equal((await compact(gateway, work(60))).ending, 'completed');
    assert.ok(gateway.finished.every(({ error }) => !error?.final));
  });

  it('never reports an overflow, after which Codex would drop the oldest items', async () => {
    const { mock, gateway } = await rig.start('chat', { script: { error: 'context' } });
    const { error } = await compact(gateway, work(60));
    assert.deepEqual([error.code, mock.requests.length < 15], ['invalid_prompt', true]);
    assert.match(error.message, /history was kept/);
  });

  it('stops when the notes are no shorter than the thread', async () => {
    const { mock, gateway } = await rig.start('chat', small());
    mock.script = ({ text }) => text;
    assert.match((await compact(gateway, work(60))).error.message, /hardly shorter/);
    assert.equal(mock.requests.length, 3);
  });

  it('keeps Codex waiting through all the parts', async () => {
    const acme = await rig.mock('responses', small());
    const gateway = await rig.gateway({ providers: { acme } }, { keepAliveMs: 1 });
    const { events } = await compact(gateway, work(60));
    assert.ok(events.some(({ type }) => type === 'response.in_progress'));
  });

  for (const [error, ending] of [
    ['overloaded', 'failed'],
    ['quota', 'completed'],
  ]) {
    it(`is ${ending} by a smaller fallback when the chosen model's error is ${error}`, async () => {
      const [acme, spare] = [await rig.mock('chat', { script: { error } }), await rig.mock('chat', small())];
      const gateway = await rig.gateway({ providers: { acme, spare }, fallbackModels: ['spare/small'] });
      assert.equal((await compact(gateway, work(60))).ending, ending);
      assert.equal(seenBy(spare), ending === 'failed' ? 0 : 60);
    });
  }

  it('goes back to the chosen model during the stay of a smaller fallback', async () => {
    const [acme, spare] = [await rig.mock('chat'), await rig.mock('chat', small())];
    const gateway = await rig.gateway({ providers: { acme, spare }, fallbackModels: ['spare/small'] });
    acme.reply({ error: 'overloaded' });
    await gateway.ask(TASK, {}, THREAD);
    await compact(gateway, work(60));
    assert.deepEqual([seenBy(acme), spare.requests.length], [60, 1]);
  });
});

describe('compacting a thread that fits', () => {
  const rig = useRig();
  const history = [user(TASK), call('c1'), result('c1')];
  const compact = (gateway) => gateway.ask([...history, assistant('Done'), user('Sum up')], { tools: [] }, COMPACTING);

  for (const dialect of DIALECTS) {
    it(`on ${dialect} begins like the last request, so that it reads the prompt cache`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      await gateway.ask(history, { tools: [...TOOLS, { type: 'web_search' }] }, THREAD);
      await compact(gateway);
      const [turn, summary] = mock.requests.map(({ body: { messages, input, contents, ...opening } }) => opening);
      assert.deepEqual([summary, mock.requests.length], [turn, 2]);
    });
  }

  it('keeps the nudge after an empty summary out of the next one', async () => {
    const { mock, gateway } = await rig.start('chat');
    mock.reply({ text: '' }, 'The summary.');
    await assert.rejects(compact(gateway));
    assert.equal((await compact(gateway)).text, 'The summary.');
  });

  it('asks again with calls forbidden when the model calls a tool', async () => {
    const { mock, gateway } = await rig.start('anthropic');
    await gateway.ask(history, {}, THREAD);
    mock.reply({ text: 'Let me look.', calls: [{ name: 'exec_command', args: { cmd: 'ls' } }] }, 'The summary.');
    const { text, calls } = await compact(gateway);
    assert.deepEqual([text, calls, mock.last.body.tool_choice?.type ?? 'none'], ['The summary.', [], 'none']);
    assert.ok(gateway.finished.every(({ error }) => !error?.final));
  });
});

import assert from 'node:assert/strict';
import { useRig } from '../support/rig.ts';

const TASK = 'Port the lexer to Rust';
const marksIn = (text) => text.match(/#\d+#/g) ?? [];

describe('real Codex on a long thread', () => {
  const rig = useRig();

  it('moves to a model with half the room, and the summaries see every call', async () => {
    const big = await rig.mock('anthropic');
    const small = await rig.mock('chat', { models: { small: { contextWindow: 32_000 } } });
    const gateway = await rig.gateway({ providers: { big, small } });
    const server = await (await rig.codex(gateway)).appServer();
    const thread = await server.startThread();
    const print = (n) => `node -p "'#' + ${n} + '# ' + 'out '.repeat(5000)"`;
    big.reply({ calls: Array.from({ length: 12 }, (_, n) => ({ name: 'exec_command', args: { cmd: print(n) } })) });
    await server.turn(thread, TASK);

    gateway.choose(small);
    const seen = new Set();
    small.script = ({ text }) => {
      if (text.length / 4 > 32_000) return { error: 'context' };
      for (const mark of marksIn(text)) seen.add(mark);
      return 'Noted.';
    };
    const { error, answer } = await server.turn(thread, 'Go on');
    assert.deepEqual([error, answer, seen.size, small.refusals], [undefined, 'Noted.', 12, []]);
    assert.ok(small.last.text.includes(TASK) && small.requests.length <= 7, `${small.requests.length} requests`);
  });

  it("compacts by its own model's window, whatever is pinned in other folders", async () => {
    const models = { big: { contextWindow: 200_000 }, small: { contextWindow: 64_000 } };
    const { mock, gateway } = await rig.start('chat', { models });
    const codex = await rig.codex(gateway);
    const server = await codex.appServer();
    for (const [chosen, pinned, compactions] of [
      ['big', 'small', 0],
      ['small', 'big', 1],
    ]) {
      gateway.configure({ model: `acme/${chosen}`, pinnedFolders: { [codex.home]: `acme/${pinned}` } });
      const thread = await server.startThread();
      mock.reply({ text: 'Done.', usage: { input: 60_000 } });
      for (const prompt of ['One', 'Two']) await server.turn(thread, prompt);
      assert.equal(gateway.finished.filter(({ purpose }) => purpose === 'compaction').length, compactions, chosen);
    }
  });

  it("reads the thread from Claude's prompt cache to summarise it", async () => {
    const { mock, gateway } = await rig.start('anthropic');
    const server = await (await rig.codex(gateway)).appServer();
    const thread = await server.startThread();
    mock.reply({ reasoning: 'Look.', calls: [{ name: 'exec_command', args: { cmd: 'echo hi' } }] });
    await server.turn(thread, `${TASK}. ${'Take care. '.repeat(2000)}`);
    assert.equal((await server.compact(thread)).status, 'completed');
    const { input, cached } = mock.last.usage;
    assert.ok(cached > 0.9 * input, `${cached} of ${input}`);
  });

  it('goes on in a small window after a paste that Codex keeps too much of', async () => {
    const { mock, gateway } = await rig.start('chat', { models: { small: { contextWindow: 16_384 } } });
    const server = await (await rig.codex(gateway)).appServer();
    const thread = await server.startThread();
    mock.script = ({ raw }) => (raw.length / 4 > 16_384 ? { error: 'context' } : 'Noted.');
    await server.turn(thread, TASK);
    await server.turn(thread, 'log line\n'.repeat(15_000));
    const { error, answer } = await server.turn(thread, 'Go on');
    assert.deepEqual([error, answer], [undefined, 'Noted.']);
    assert.match(mock.last.text, new RegExp(`no longer fits.*${TASK}.*Go on`, 's'));
  });

  it('reports a first prompt that is too long, instead of summarising it', async () => {
    const { mock, gateway } = await rig.start('chat', { script: { error: 'context' } });
    const server = await (await rig.codex(gateway)).appServer();
    const { error } = await server.turn(await server.startThread(), TASK);
    assert.deepEqual([error.codexErrorInfo, mock.requests.length], ['contextWindowExceeded', 1]);
  });

  it('edits files from the first turn on, with a slug that the catalog lacked', async () => {
    const { mock, gateway } = await rig.start('chat', { models: ['listed', 'unlisted'] });
    gateway.configure({ providers: { acme: { ...mock.entry, models: { listed: {} } } } });
    const codex = await rig.codex(gateway, { model: 'acme/unlisted' });
    const server = await codex.appServer();
    const thread = await server.startThread();
    const [before, after] = ['x = foo(1)\r\nEOF\r\n', "`touch ran` $(touch ran) 'é' \\"];
    await codex.write('a.txt', before);
    const edit = { name: 'edit_file', args: { path: 'a.txt', old_string: 'foo(1)', new_string: after } };
    const patch = { name: 'apply_patch', input: '*** Begin Patch\n*** Add File: b.txt\n+b\n*** End Patch\n' };
    mock.reply({ calls: [edit] }, { calls: [patch] });
    const { items } = await server.turn(thread, 'One');
    assert.deepEqual(
      [await codex.read('a.txt'), await codex.read('b.txt')],
      [before.replace('foo(1)', () => after), 'b\n'],
    );
    assert.equal(items.filter(({ type }) => type === 'fileChange').length, 2);
    await server.turn(thread, 'Two');
    assert.deepEqual(
      mock.last.calls.map(({ name }) => name),
      ['edit_file', 'apply_patch'],
    );
    assert.match(
      mock.last.tools.find(({ name }) => name === 'apply_patch').description,
      /grammar|Use the `apply_patch`/,
    );
  });

  it('keeps the nudge after an empty reply', async () => {
    const { mock, gateway } = await rig.start('anthropic');
    const server = await (await rig.codex(gateway)).appServer();
    const thread = await server.startThread();
    mock.reply({ text: '' });
    for (const prompt of ['One', 'Two']) await server.turn(thread, prompt);
    assert.match(mock.last.text, /One\s+Continue\.\s+OK\s+Two/);
  });
});

import assert from 'node:assert/strict';
import { mkdir, readFile, stat, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { useRig } from '../../support/rig.ts';

const OPEN_MODEL = { models: ['qwen3-coder'] };
const PROVIDERS = { chat: {}, responses: OPEN_MODEL, azure: OPEN_MODEL, anthropic: {}, google: {} };

const edit = (path, old_string, new_string, more = {}) => ({
  name: 'edit_file',
  args: { path, old_string, new_string, ...more },
});
const write = (path, content) => ({ name: 'write_file', args: { path, content } });
const namesOf = (list) => list.map(({ name }) => name);
const resultsOf = (mock) => mock.last.results.map(({ text }) => text);

describe('edit tools in real Codex', () => {
  const rig = useRig();
  async function start(dialect = 'chat', options = {}) {
    const { mock, gateway } = await rig.start(dialect, PROVIDERS[dialect]);
    return { mock, gateway, codex: await rig.codex(gateway, options) };
  }

  it('tell the model when a new file was given a final newline', async () => {
    const { mock, codex } = await start();
    mock.reply({ calls: [write('bare.txt', 'a'), write('ended.txt', 'a\n')] });
    await codex.exec('Write');
    assert.deepEqual(
      resultsOf(mock).map((text) => text.includes('final newline')),
      [true, false],
    );
  });

  it('write a file whole after a command, which may have changed it without naming it', async () => {
    const { mock, codex } = await start();
    await codex.write('list.txt', 'a\nold\n');
    mock.reply({ calls: [{ name: 'exec_command', args: { cmd: 'node -v' } }, write('list.txt', 'a\nnew\n')] });
    const { items } = await codex.exec('Write');
    const kinds = items.flatMap(({ changes = [] }) => changes.map(({ kind }) => kind));
    assert.deepEqual([kinds, await codex.read('list.txt')], [['add'], 'a\nnew\n']);
  });

  for (const [dialect, options] of Object.entries(PROVIDERS)) {
    it(`edit exactly on ${dialect}, and stay the model's own calls through a restart and a switch`, async () => {
      const [mock, openai] = [await rig.mock(dialect, options), await rig.mock('responses')];
      const gateway = await rig.gateway({ providers: { mock, openai } });
      const codex = await rig.codex(gateway);
      const files = {
        'part.py': 'x = foo(1) + 2\n',
        'crlf.txt': 'a\r\nb\r\nc\r\n',
        'twice.txt': 'on\non\n',
        'old.txt': 'a\nb\n',
      };
      for (const [path, text] of Object.entries(files)) await codex.write(path, text);
      const replies = [
        [edit('twice.txt', 'on', 'off')],
        [edit('part.py', 'foo(1)', 'bar(7)'), edit('crlf.txt', 'x', 'y'), edit('crlf.txt', 'a\nb', 'a\nB\nb')],
        [edit('twice.txt', 'on', 'off', { replace_all: true }), edit('twice.txt', 'off\noff', 'off\nlast')],
        [write('old.txt', 'b\nnew\n'), write('deep/new.txt', '')],
      ];
      mock.reply(...replies.map((calls) => ({ reasoning: 'Think.', calls })), 'Done.');
      const { error, answer, threadId, items } = await codex.exec('Edit');
      assert.deepEqual([error, answer, mock.refusals], [undefined, 'Done.', []]);
      assert.deepEqual(await Promise.all([...Object.keys(files), 'deep/new.txt'].map((path) => codex.read(path))), [
        'x = bar(7) + 2\n',
        'a\r\nB\r\nb\r\nc\r\n',
        'off\nlast\n',
        'b\nnew\n',
        '',
      ]);
      const kinds = items.flatMap(({ changes = [] }) => changes.map(({ kind }) => kind));
      assert.deepEqual(kinds.sort(), ['add', 'update', 'update', 'update', 'update']);
      assert.deepEqual(
        namesOf(mock.last.tools).filter((name) => name.endsWith('_file')),
        ['edit_file', 'write_file'],
      );
      assert.match(resultsOf(mock)[0], /^Nothing was changed\. old_string has 2 matches/);

      await gateway.restart();
      await codex.resume(threadId, 'Again');
      assert.deepEqual(
        mock.last.calls.map(({ name, args }) => ({ name, args })),
        replies.flat(),
      );
      assert.deepEqual(
        resultsOf(mock).map((text) => text.includes('Success')),
        [false, true, false, true, true, true, true, true],
      );
      for (const [index, { turns }] of mock.requests.slice(0, -1).entries())
        assert.deepEqual(mock.requests[index + 1].turns.slice(0, turns.length), turns, 'history is only appended to');

      gateway.choose(openai);
      assert.equal((await codex.resume(threadId, 'Go on')).answer, 'OK');
      assert.ok(!namesOf(openai.last.tools).includes('edit_file'));
      assert.equal(namesOf(openai.last.calls).filter((name) => name === 'apply_patch').length, 5);
    });
  }

  it('follow `editTools`, either way', async () => {
    const open = await rig.mock('chat', { models: { qwen3: { editTools: false } } });
    const openai = await rig.mock('responses', { models: { 'gpt-5.5': { editTools: true } } });
    const gateway = await rig.gateway({ providers: { open, openai } });
    const codex = await rig.codex(gateway);
    await codex.exec('Hello');
    assert.ok(!namesOf(open.last.tools).includes('edit_file'));
    gateway.choose(openai);
    openai.reply({ calls: [write('a.txt', 'a\n')] });
    assert.equal((await codex.exec('Write')).error, undefined);
    assert.equal(await codex.read('a.txt'), 'a\n');
  });

  it("write nothing that Codex's sandbox forbids", async () => {
    const { mock, codex } = await start('chat', { config: { sandbox_mode: 'read-only' } });
    await codex.write('a.txt', 'one\n');
    mock.reply({ calls: [edit('a.txt', 'one', 'two')] });
    await codex.exec('Edit');
    assert.equal(await codex.read('a.txt'), 'one\n');
    assert.match(resultsOf(mock)[0], /rejected/);
  });

  it('tell nothing of a file outside the workspace, or one that Codex hides', async () => {
    const { mock, codex } = await start('chat', { config: { project_doc_max_bytes: 0 } });
    const config = join(codex.codexHome, 'config.toml');
    const profile = `[permissions.p.filesystem]\n":root"="read"\n[permissions.p.filesystem.":workspace_roots"]\n"."="write"\n"**/*.env"="deny"\n"a&b"="deny"\n`;
    await writeFile(
      config,
      (await readFile(config, 'utf8')).replace(/sandbox_mode.*/, 'default_permissions="p"') + profile,
    );
    await mkdir(join(codex.cwd, 'a&b'));
    for (const path of ['../outside', '.env', 'a&b/key', 'open']) await codex.write(path, 'secret secret\n');
    await symlink('../outside', join(codex.cwd, 'way-out'));
    await symlink('a&b', join(codex.cwd, 'way-in'));
    const hidden = ['../outside', '../absent', 'way-out', '.env', 'absent.env', 'a&b/key', 'way-in/key'];
    mock.reply({ calls: [...hidden, 'open'].map((path) => edit(path, 'secret', 'x')) });
    await codex.exec('Edit');
    const results = resultsOf(mock);
    assert.match(results.pop(), /2 matches/);
    assert.deepEqual([results.length, new Set(results).size], [hidden.length, 1]);
    assert.match(results[0], /outside the workspace, or Codex's permissions hide it/);
  });

  it('check a patch that is piped to apply_patch in the shell', async () => {
    const { mock, codex } = await start();
    await codex.write('f', 'a\nx\nb\nx\n');
    const piped = (hunk) => ({
      name: 'exec_command',
      args: { cmd: `apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: f\n${hunk}\n*** End Patch\nEOF` },
    });
    mock.reply({ calls: [piped('@@\n-x\n+y')] }, { calls: [piped('@@ a\n+new')] });
    await codex.exec('Edit');
    assert.equal(await codex.read('f'), 'a\nnew\nx\nb\nx\n');
    assert.match(resultsOf(mock)[0], /2 matches/);
    assert.deepEqual(namesOf(mock.last.calls), ['exec_command', 'exec_command']);
  });

  it('handle a large file, a file that a command changes first, and a missing final newline', async () => {
    const { mock, codex } = await start();
    const large = Array.from({ length: 200_000 }, (_, index) => `const value${index} = "é";\n`).join('');
    await codex.write('large.js', large);
    await codex.write('bare.txt', 'a\nb');
    await writeFile(join(codex.cwd, 'run.sh'), 'old\n', { mode: 0o755 });
    mock.reply(
      {
        calls: [
          edit('large.js', 'value150000 ', 'renamed '),
          edit('bare.txt', 'a', 'A'),
          write('new.txt', 'text'),
          write('run.sh', 'new\n'),
        ],
      },
      { calls: [{ name: 'exec_command', args: { cmd: 'echo text >> new.txt' } }, edit('new.txt', 'text', 'other')] },
    );
    await codex.exec('Edit');
    assert.ok((await codex.read('large.js')) === large.replace('value150000 ', 'renamed '));
    assert.deepEqual([await codex.read('bare.txt'), await codex.read('new.txt')], ['a\nb', 'text\ntext\n']);
    assert.equal((await stat(join(codex.cwd, 'run.sh'))).mode & 0o100, 0o100);
    assert.match(resultsOf(mock)[1], /with a newline.*apply_patch/);
    assert.match(resultsOf(mock)[5], /an earlier call in this reply/);
  });
});

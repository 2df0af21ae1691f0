import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdir, mkdtemp, rm, truncate, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { textMessage } from '../../../src/core/conversation/index.ts';
import { convertEdits } from '../../../src/pipeline/edits/convert.ts';
import { workspaceOf } from '../../../src/pipeline/edits/workspace.ts';

const entry = (access, kind, value) => `<entry access="${access}"><${kind}>${value}</${kind}></entry>`;
const ALL = entry('read', 'special', ':root');
const restricted = (...entries) =>
  `<filesystem><permission_profile type="managed"><file_system type="restricted">${entries.join('')}</file_system></permission_profile></filesystem>`;
const context = (body) => textMessage('user', `<environment_context>\n${body}\n</environment_context>`);

describe('the files that edits may read', () => {
  let root;
  let cwd;
  before(async () => {
    root = await mkdtemp(join(tmpdir(), 'switchboard-edits-'));
    cwd = `<cwd>${root}</cwd>`;
    await mkdir(join(root, 'private/shared'), { recursive: true });
    for (const path of ['a.txt', 'key.PEM', 'private/b', 'private/shared/c', 'huge'])
      await writeFile(join(root, path), 'x\n');
    await writeFile(join(root, 'latin1'), Buffer.from('x\xe9\n', 'latin1'));
    await truncate(join(root, 'huge'), 17 * 1024 * 1024);
  });
  after(() => rm(root, { recursive: true }));

  async function convert(contexts, name, input) {
    const calls = [
      { kind: 'function', id: 'a', name, input: typeof input === 'string' ? input : JSON.stringify(input) },
    ];
    const { conversions } = await convertEdits({ calls, workspace: workspaceOf(contexts.map(context)), earlier: '' });
    return conversions[0];
  }
  const problemOf = async (path, ...contexts) =>
    (await convert(contexts, 'edit_file', { path, old_string: 'x', new_string: 'y' })).problem;

  it('follow the nearest rule, and any pattern that denies', async () => {
    const rules = restricted(
      ALL,
      entry('deny', 'path', join(root, 'private')),
      entry('read', 'path', join(root, 'private/shared')),
      entry('deny', 'glob', `${root}/**/*.{pem,crt}`),
    );
    for (const path of ['a.txt', 'private/shared/c']) assert.equal(await problemOf(path, cwd + rules), undefined);
    for (const path of ['private/b', 'private/shared/../b', 'key.PEM'])
      assert.match(await problemOf(path, cwd + rules), /permissions/);
  });

  it('are none where no rule allows, or a denial cannot be placed', async () => {
    for (const rules of [
      restricted(entry('read', 'special', ':minimal')),
      restricted(ALL, entry('deny', 'special', ':new')),
    ])
      assert.match(await problemOf('a.txt', cwd + rules), /permissions/);
  });

  it('stay hidden whatever a later message claims', async () => {
    const rules = restricted(ALL, entry('deny', 'path', join(root, 'private')));
    assert.match(await problemOf('private/b', cwd + rules, cwd + restricted(ALL)), /permissions/);
  });

  it('are none when the folder is unknown, absent, or one of several', async () => {
    for (const body of ['', `<cwd>${root}/absent</cwd>`, cwd + cwd])
      assert.match(await problemOf(join(root, 'a.txt'), body), /folder cannot be found/);
  });

  it('are regular files of UTF-8 text, up to a limit', async () => {
    assert.match(await problemOf('huge', cwd), /larger than 16 MB/);
    assert.match(await problemOf('latin1', cwd), /not UTF-8/);
    if (process.platform === 'win32') return;
    execFileSync('mkfifo', [join(root, 'pipe')]);
    for (const path of ['pipe', 'private']) assert.match(await problemOf(path, cwd), /not a regular file/);
  });

  it('take no path that would add lines to the patch', async () => {
    const { problem } = await convert([cwd], 'write_file', { path: 'a\n*** Delete File: a.txt', content: '' });
    assert.match(problem, /not a file name/);
  });

  it('are not needed to write a file or to mend the syntax of a patch', async () => {
    assert.equal(
      (await convert([], 'write_file', { path: 'f', content: 'a\n' })).patch,
      '*** Begin Patch\n*** Add File: f\n+a\n*** End Patch',
    );
    const update = (hunks) => `*** Begin Patch\n*** Update File: f\n${hunks}\n*** End Patch`;
    const { patch } = await convert([], 'apply_patch', update('@@ -1 +1 @@\n-a\n+b\n@@ def a():\n+  pass'));
    assert.equal(patch, update('@@\n-a\n+b\n@@\n def a():\n+  pass'));
  });
});

import assert from 'node:assert/strict';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { configPath } from '../../../src/codex/home.ts';
import { installShims } from '../../../src/codex/shim/scripts.ts';
import { editFile } from '../../../src/platform/files.ts';
import { DIST } from '../../support/codex/codex-link.ts';
import { CODEX_FOLDER, EXEC, idle, quit, setUpShim, threadOf } from '../../support/codex/shim.ts';
import { findProgram, PWSH, PWSH_ENV } from '../../support/codex/terminal.ts';
import { useRig } from '../../support/rig.ts';

describe('locks and the shim', function () {
  this.timeout(120_000);
  const rig = useRig();
  before(function () {
    if (process.platform === 'win32') this.skip();
  });

  /** `locked` lies beside the folder that commands run in. */
  async function setUp(options = {}) {
    const shim = await setUpShim(rig, options);
    const locked = join(shim.root, 'locked');
    await mkdir(locked);
    await shim.configure({ localOnlyFolders: [locked] });
    async function assertRefused(args, message, ...more) {
      const before = shim.own.requests.length;
      const { code, stderr } = await shim.run(args, ...more);
      assert.match(stderr, message, `${args}: ${stderr}`);
      assert.deepEqual([code, shim.own.requests.length], [1, before], `${args}`);
    }
    return { ...shim, locked, assertRefused };
  }

  it('refuses every flag and command that goes around the gateway, in a locked folder only', async () => {
    const { own, codex, locked, run, configure, assertRefused } = await setUp();
    const toOwn = [...EXEC, '-c', 'model_provider=own', 'hi'];
    assert.equal((await run(toOwn)).stdout, 'Plain answer\n');
    await assertRefused([...toOwn, '-C', locked], /locked is local-only, and `-c model_provider` goes around/);
    await assertRefused([...toOwn, '--add-dir', '../locked'], /locked is local-only/);
    await assertRefused([...toOwn, '-C', '..'], /locked is local-only/);

    await configure({ localOnlyFolders: [codex.cwd] });
    const redirect = `model_providers.switchboard.base_url="${own.baseUrl}"`;
    const flags = [['-p', 'mine'], ['--oss'], ['--ignore-user-config'], ['-c', redirect]];
    const commands = [['app-server'], ['agents'], ['--cloud'], ['debug', 'app-server']];
    for (const args of [...flags.map((flag) => [...EXEC, ...flag, 'hi']), ...commands]) {
      await assertRefused(args, /project is local-only, .* goes around Switchboard/);
    }
    for (const args of [['--version'], ['exec', '--help'], ['mcp', 'list'], ['execpolicy', 'help']]) {
      assert.equal((await run(args)).code, 0, `${args}`);
    }
    await configure({ localOnlyFolders: ['not a path'] });
    await assertRefused(toOwn, /Every folder is local-only/);
  });

  it("keeps a locked folder's threads from the user's own provider, wherever they are reopened", async () => {
    const { codex, locked, run, configure, assertRefused } = await setUp();
    const theirs = (await codex.exec('-C', locked, 'before the lock')).threadId;
    const advice = new RegExp(`locked is local-only.*\`codex exec fork ${theirs}\``);
    await assertRefused([...EXEC, 'resume', theirs, 'more'], advice);
    await assertRefused([...EXEC, 'resume', '--last', '--all', 'more'], advice);
    assert.equal((await run([...EXEC, 'fork', theirs, 'more'])).stdout, 'OK\n');

    const moved = threadOf(await run([...EXEC, '--json', '--add-dir', locked, 'secret']));
    await assertRefused([...EXEC, '-c', 'model_provider=own', 'fork', moved, 'more'], /local-only/);
    await configure({ model: '' });
    await assertRefused([...EXEC, 'fork', moved, 'more'], /No model is chosen/);
  });

  it("refuses a picker that can lead from an ordinary folder to a locked or pinned one's thread, however old", async () => {
    const { mock, codex, home, locked, window, run, configure, assertRefused } = await setUp();
    const server = await codex.appServer();
    const theirs = await server.startThread();
    await server.turn(theirs, 'an ordinary\n\u001b[2J thread');
    const hidden = await server.startThread({ cwd: locked });
    await server.turn(hidden, 'before the lock');
    const planOf = async (...args) => run([join(window.shimFolder, 'shim.js'), 'sh', ...args], {}, process.execPath);
    await Promise.all(Array.from({ length: 105 }, () => server.request('thread/fork', { threadId: theirs })));
    const byId = /leads to .*locked, which is local-only\. .*\n {2}codex resume [\w-]+ {2}# an ordinary \[2J thread\n/;
    await assertRefused(['resume'], byId);
    await assertRefused(['resume', '--all'], /locked is local-only/);
    assert.match((await planOf('resume', theirs)).stdout, /--profile switchboard-resume/);

    await server.request('thread/archive', { threadId: hidden });
    await assertRefused(['-c', 'model_provider=own', 'fork'], /leads to .*locked, which is local-only/);
    await configure({ localOnlyFolders: [], pinnedFolders: { [locked]: `acme/${mock.model}` } });
    await assertRefused(['resume'], /leads to .*locked, which is pinned/);
    await configure({ localOnlyFolders: [join(locked, '../unused')], pinnedFolders: {} });
    assert.match((await planOf('resume')).stdout, /--profile switchboard-resume/);

    await editFile(configPath(home), (text) => `oops\n${text}`);
    await assertRefused(['resume'], /config\.toml: line 1 is not valid TOML/);
  });

  it('refuses to reopen a thread when Codex cannot tell where its threads have worked', async () => {
    const { root, env, assertRefused } = await setUp();
    const failing = `#!/bin/sh\n[ "$1" = app-server ] || exec ${CODEX_FOLDER}/codex "$@"\n`;
    await editFile(join(root, 'bin/codex'), () => failing, 0o700);
    const PATH = `${join(root, 'bin')}:${env.PATH}`;
    await assertRefused([...EXEC, '-c', 'model_provider=own', 'fork', '--last', 'more'], /cannot be checked/, { PATH });
  });

  it('holds a lock or a pin once the editor has gone, and a lock once its Node has', async () => {
    const { mock, root, locked, window, run, configure, assertRefused } = await setUp();
    const pinned = join(root, 'pinned');
    await mkdir(pinned);
    await configure({ pinnedFolders: { [pinned]: `acme/${mock.model}` } });
    await window.leave({ graceMs: 0 });
    await assertRefused([...EXEC, '-C', pinned, 'hi'], /pinned is pinned, and the editor is not running/);
    await assertRefused([...EXEC, '-C', locked, 'hi'], /the editor is not running\. Open it, or run \/.*codex/);
    assert.equal((await run([...EXEC, 'hi'])).stdout, 'Plain answer\n');

    await installShims(window.shimFolder, DIST, ['powershell']);
    for (const script of [window.shim, `${window.shim}.ps1`]) {
      await editFile(script, (text) => text.replace(process.execPath, '/nowhere'));
    }
    await assertRefused([...EXEC, '-C', locked, 'hi'], /cannot be checked/);
    if (PWSH) await assertRefused(['-NoProfile', '-Command', 'codex.ps1 exec hi'], /cannot be checked/, PWSH_ENV, PWSH);
    await configure({ localOnlyFolders: [] });
    assert.equal((await run([...EXEC, 'hi'])).stdout, 'Plain answer\n');
  });

  it('keeps /new on the gateway after a resume that lists a thread of another provider', async function () {
    if (!findProgram('tmux')) this.skip();
    const { mock, own, codex, configure, terminal: open } = await setUp({ login: true });
    const terminal = await open();
    await terminal.enter('codex -c model_provider=own theirs');
    await terminal.screen('Plain answer');
    await quit(terminal);
    mock.script = 'Local answer';
    await terminal.enter('codex ours');
    await terminal.screen('Local answer');
    await quit(terminal);
    const heard = own.requests.length;

    const pinnedFolders = { [codex.cwd]: `acme/${mock.model}` };
    for (const rules of [{ localOnlyFolders: [codex.cwd] }, { localOnlyFolders: [], pinnedFolders }]) {
      await configure(rules);
      await terminal.enter('codex resume');
      await terminal.screen('theirs');
      await terminal.press('Enter');
      await terminal.screen(/› ours|› secret/);
      await terminal.screen('Local answer');
      await idle(terminal);
      await terminal.enter('/new');
      await terminal.screen(/^(?![\s\S]*Local answer)/);
      await terminal.enter('secret', /(Local|Plain) answer/);
      assert.equal(own.requests.length, heard);
      await quit(terminal);
    }
  });
});

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { watch } from 'node:fs';
import { chmod, cp, link, lstat, readdir, readFile, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { restoreConfig, settleConfig, undoStalePick } from '../../../src/codex/config/index.ts';
import { configPath, sharedPath } from '../../../src/codex/home.ts';
import { noteInstallation } from '../../../src/codex/installation.ts';
import { currentLeases, leasePath } from '../../../src/codex/presence/leases.ts';
import { PROVIDER_TABLE } from '../../../src/codex/provider-table.ts';
import { Profiles } from '../../../src/codex/shim/profile.ts';
import { editFile, readText, writeStored } from '../../../src/platform/files.ts';
import {
  connectedTo,
  DIST,
  filesHolding,
  openWindow,
  readConfig,
  scratchHome,
  terminalsOn,
} from '../../support/codex/codex-link.ts';
import { until } from '../../support/loopback.ts';
import { useRig } from '../../support/rig.ts';

const OWN = '# mine\nmodel = "gpt-5.5"\n\n[tui]\ntheme = "dark"\n';
const FIRST = { port: 21400, token: 'first-token' };
const isNoBackup = (file) => !file.includes('backups');
const SECOND = { port: 21500, token: 'second-token' };

describe('config.toml over the life of windows', () => {
  const rig = useRig();
  let root;
  let home;
  let path;
  beforeEach(async () => {
    ({ root, home } = await rig.own(scratchHome()));
    path = configPath(home);
    await writeFile(path, OWN, { mode: 0o644 });
  });

  async function connectWindow(address = FIRST, options = {}) {
    const window = await rig.own(openWindow(home, options));
    await window.set(connectedTo(address));
    return window;
  }
  async function startWindowProcess() {
    const script = join(import.meta.dirname, '../../support/codex/window-process.ts');
    const child = spawn(process.execPath, ['--import=tsx', script, home], { stdio: ['pipe', 'pipe', 'inherit'] });
    await rig.own({ close: () => child.kill() });
    await once(child.stdout, 'data');
    return child;
  }
  const value = async (...keys) => (await readConfig(home)).string(...keys);
  const token = () => value(...PROVIDER_TABLE, 'http_headers', 'x-switchboard-token');
  const isRestored = async () => (await readText(path)).startsWith(`${OWN}\n[model_providers.switchboard]`);
  const pick = (slug) => editFile(path, (text) => text.replace(/^model = .*/m, `model = "${slug}"`));

  it('touches nothing without a model, and not config.toml without consent', async () => {
    const window = await rig.own(openWindow(home));
    await window.set(undefined);
    assert.deepEqual(await readdir(home), ['config.toml']);
    await window.set(terminalsOn(FIRST));
    assert.equal(await readText(path), OWN);
  });

  it('connects, follows a moved gateway, and restores on Off', async () => {
    const window = await connectWindow();
    assert.equal(await value('model_provider'), 'switchboard');
    assert.equal((await stat(path)).mode & 0o777, 0o600);
    await window.set(connectedTo(SECOND));
    assert.equal(await value(...PROVIDER_TABLE, 'base_url'), 'http://127.0.0.1:21500/v1');
    assert.equal(await token(), SECOND.token);
    assert.deepEqual(await window.set(undefined), { before: true, after: false });
    assert.ok(await isRestored());
    assert.deepEqual(await readdir(home), ['config.toml', 'switchboard']);
  });

  it('connects and restores a large file like a small one, and names the line of a fault in it', async () => {
    const large = OWN + '# One of many lines.\n'.repeat(5000);
    await writeFile(path, large);
    const window = await connectWindow();
    assert.equal(await value('model_provider'), 'switchboard');
    assert.deepEqual(await window.set(undefined), { before: true, after: false });
    assert.ok((await readText(path)).startsWith(large));

    await writeFile(path, `${large}broken =`);
    await assert.rejects(window.set(connectedTo(FIRST)), /line 5006 is not valid TOML/);
    assert.equal(await readText(path), `${large}broken =`);
  });

  it('restores when the system stops the watcher, and connects again if the window lives on', async () => {
    const window = await connectWindow();
    // More than a pipe holds, so the write ends only once the watcher has started.
    await new Promise((resolve) => window.watcher.stdin.write(Buffer.alloc(4 << 20), resolve));
    window.watcher.kill('SIGTERM');
    await until(isRestored);
    await until(async () => (await value('model_provider')) === 'switchboard');
  });

  it('restores only when the last window has closed', async () => {
    const [first, second] = [await connectWindow(), await connectWindow()];
    await first.leave({ graceMs: 60_000 });
    assert.equal((await settleConfig(home)).after, true);
    await second.leave({ graceMs: 0 });
    await until(isRestored);
  });

  it('does not write at all across a reload', async () => {
    const window = await connectWindow();
    const before = await stat(path);
    await window.leave({ graceMs: 60_000 });
    await settleConfig(home);
    await connectWindow();
    assert.equal((await stat(path)).mtimeMs, before.mtimeMs);
  });

  it('waits for no reload once the editor itself has quit', async () => {
    const editor = spawn(process.execPath, ['-e', 'process.stdin.resume()']);
    await (await connectWindow()).leave({ graceMs: 600_000, editorPid: editor.pid });
    assert.equal((await settleConfig(home)).after, true);
    editor.stdin.end();
    await until(isRestored);
  });

  it('restores after the window is killed, and leaves no token, even in what a killed edit left', async () => {
    const child = await startWindowProcess();
    assert.equal(await value('model_provider'), 'switchboard');
    const profiles = await Profiles.of(home, 'first');
    await profiles.write(terminalsOn({ port: 21400, token: 'doomed' }));
    const [{ id }] = await currentLeases(home);
    for (const file of [profiles.path(), leasePath(home, id)]) await cp(file, `${file}.1234567`);
    await cp(path, `${path}.switchboard-draft`);
    await link(path, sharedPath(home, 'backups', 'config-9999.toml'));
    child.kill('SIGKILL');
    await until(isRestored);
    await until(async () => (await filesHolding(home, 'doomed')).length === 0);
    assert.deepEqual(
      await filesHolding(home, ':21400/v1"\nmodel_catalog_url').then((files) => files.filter(isNoBackup)),
      [],
    );
  });

  for (const [name, undo] of Object.entries({
    Off: (window) => window.set(undefined),
    Disconnect: (window) => window.disconnect(),
    Restore: (window) => window.restore(),
  })) {
    it(`lets ${name} overrule a window that hears nothing, until the user connects again`, async () => {
      const [deaf, window] = [await connectWindow(), await connectWindow()];
      await undo(window);
      assert.ok(await isRestored());
      await deaf.set(connectedTo(FIRST));
      await deaf.withdraw();
      await deaf.set(connectedTo(FIRST));
      assert.ok(await isRestored());
      await window.set(connectedTo(FIRST), true);
      await window.leave();
      assert.equal((await settleConfig(home)).after, true);
    });
  }

  it("lets Restore overrule another editor's window too", async () => {
    const other = await connectWindow(SECOND, { editor: 'second' });
    await (await rig.own(openWindow(home))).restore();
    await other.set(connectedTo(SECOND));
    assert.ok(await isRestored());
  });

  it('mends at the next start what a power cut left, even mid-edit', async () => {
    const child = await startWindowProcess();
    const disk = join(root, 'disk');
    await cp(home, disk, { recursive: true });
    await writeFile(sharedPath(disk, 'lock'), String(child.pid));
    child.kill('SIGKILL');
    await once(child, 'exit');
    await (await rig.own(openWindow(disk))).set(undefined);
    assert.ok((await readText(configPath(disk))).startsWith(OWN));
    await until(isRestored);
  });

  it('restores on demand when its own files are lost', async () => {
    await connectWindow();
    await rm(sharedPath(home), { recursive: true });
    await restoreConfig(home);
    assert.ok(await isRestored());
  });

  it('leaves alone a user who selects the provider themselves', async () => {
    await (await connectWindow()).set(undefined);
    await editFile(path, (text) => `model_provider = "switchboard"\n${text}`);
    await settleConfig(home);
    assert.equal(await value('model_provider'), 'switchboard');
  });

  it("keeps the pick of Codex's own picker until the status bar changes", async () => {
    const window = await connectWindow();
    await pick('acme/two');
    await window.set(connectedTo(FIRST));
    assert.equal(await value('model'), 'acme/two');
    await window.set(connectedTo(FIRST, { choice: 'acme/three' }));
    assert.equal(await value('model'), 'switchboard/auto');
    await pick('acme/two');
    await window.set(undefined);
    assert.ok(await isRestored());
  });

  it('undoes such a pick while any pin exists', async () => {
    const window = await rig.own(openWindow(home));
    await window.set(terminalsOn(FIRST, { config: { sendsLogin: false, focusedAt: 1, hasPins: true } }));
    await pick('acme/two');
    await settleConfig(home);
    assert.equal(await value('model'), 'switchboard/auto');
    await window.set(undefined);
    assert.ok(await isRestored());
  });

  it("neither follows nor removes another host's lease", async () => {
    const writer = { host: 'elsewhere', pid: process.pid, at: Date.now() };
    await writeStored(leasePath(home, 'far'), {
      ...connectedTo(FIRST),
      id: 'far',
      socket: join(root, 'none'),
      writer,
    });
    assert.deepEqual(await currentLeases(home), []);
    assert.deepEqual(await readdir(dirname(leasePath(home, 'far'))), ['far.json']);
  });

  it('keeps the lease of a window whose socket was removed, and puts back either', async function () {
    if (process.platform === 'win32') this.skip();
    const window = await rig.own(openWindow(home));
    await window.set(terminalsOn(FIRST));
    const [{ id, socket }] = await currentLeases(home);
    await rm(socket);
    assert.equal((await currentLeases(home)).length, 1);
    for (const lost of [socket, leasePath(home, id)]) {
      await rm(lost, { force: true });
      assert.equal(await window.isIntact(), false);
      await window.set(terminalsOn(FIRST));
      assert.ok((await stat(lost)) && (await window.isIntact()));
    }
  });

  it('drops a lease from before the last boot, whoever has its process id now', async () => {
    await (await rig.own(openWindow(home))).set(terminalsOn(FIRST));
    const [lease] = await currentLeases(home);
    await writeStored(leasePath(home, lease.id), {
      ...lease,
      socket: join(root, 'none'),
      writer: { ...lease.writer, at: 0 },
    });
    assert.deepEqual(await currentLeases(home), []);
  });

  it('takes back one of our slugs that a stale picker saves after disconnecting', async () => {
    await (await connectWindow()).set(undefined);
    const catalog = JSON.stringify({ models: [{ slug: 'acme/two' }, { slug: 'gpt-6' }] });
    await pick('acme/two');
    await undoStalePick(home, catalog);
    assert.ok(await isRestored());
    await pick('gpt-6');
    await undoStalePick(home, catalog);
    assert.equal(await value('model'), 'gpt-6');
  });

  it('gives the table to the editor that has the focus, and to the other when that one goes', async () => {
    const first = await connectWindow();
    const second = await connectWindow(SECOND, { editor: 'second' });
    assert.equal(await token(), SECOND.token);
    await first.set(connectedTo(FIRST));
    assert.equal(await token(), FIRST.token);
    await first.leave({ graceMs: 0 });
    await until(async () => (await token()) === SECOND.token);
    assert.equal(await value('model_provider'), 'switchboard');
    await second.set(undefined);
    assert.ok(await isRestored());
  });

  it('is not disconnected by an editor that is off', async () => {
    await connectWindow();
    await (await rig.own(openWindow(home, { editor: 'second' }))).set(undefined);
    assert.equal(await value('model_provider'), 'switchboard');
  });

  it('records the right values when many windows start and stop at once', async () => {
    const windows = await Promise.all([...'abcdef'].map((editor) => connectWindow(FIRST, { editor })));
    await Promise.all(windows.map((window) => window.set(undefined)));
    assert.ok(await isRestored());
  });

  it('keeps what another program saves during an edit', async () => {
    let saves = 0;
    await editFile(path, async (text) => {
      if (saves++ < 2) await writeFile(path, `${text}theirs${saves} = 1\n`);
      return `${text}ours = 1\n`;
    });
    assert.equal(await readText(path), `${OWN}theirs1 = 1\ntheirs2 = 1\nours = 1\n`);
    assert.deepEqual(await readdir(home), ['config.toml']);
  });

  for (const [kind, makeLink] of Object.entries({ symbolic: symlink, hard: link })) {
    it(`writes through a ${kind} link`, async () => {
      const target = join(root, 'dotfiles.toml');
      await cp(path, target);
      await rm(path);
      await makeLink(target, path);
      await connectWindow();
      assert.match(await readText(target), /model_provider = "switchboard"/);
      assert.equal((await stat(target)).mode & 0o777, 0o600);
      assert.equal((await lstat(path)).isSymbolicLink(), kind === 'symbolic');
    });
  }

  for (const [name, bytes, message] of [
    ['bad TOML', Buffer.from('a = 1\r\n\r\nb = = 2\r\n'), /config\.toml was left as it is: line 3 is not valid TOML/],
    ['another encoding', Buffer.from('# caf\xe9\n', 'latin1'), /was left as it is: .*utf-8/],
    ['providers that are no table', Buffer.from('model_providers = 1\n'), /was left as it is: .*cannot be set/],
  ]) {
    it(`leaves a file with ${name} untouched, and says why`, async () => {
      await writeFile(path, bytes);
      await assert.rejects(connectWindow(), message);
      assert.deepEqual(await readFile(path), bytes);
      assert.deepEqual(await readdir(home), ['config.toml', 'switchboard']);
    });
  }

  it('respects a read-only file', async function () {
    if (process.getuid?.() === 0) this.skip();
    await chmod(path, 0o444);
    await assert.rejects(connectWindow(), /was left as it is/);
  });

  it('restores a file that was unparsable when the last window went, once it is corrected', async () => {
    const window = await connectWindow();
    await editFile(path, (text) => `${text}oops\n`);
    await assert.rejects(window.set(undefined), /not valid TOML/);
    await window.leave({ graceMs: 0 });
    let attempts = 0;
    await rig.own(watch(sharedPath(home), (event, name) => name === 'lock' && event === 'change' && attempts++));
    await until(() => attempts >= 2);
    await editFile(path, (text) => text.replace('oops\n', ''));
    await until(isRestored);
  });

  for (const own of ['HTTP_PROXY=http://proxy\r\nNO_PROXY=corp\r\n', 'A=1']) {
    it(`gives back the .env file ${JSON.stringify(own)}`, async () => {
      await writeFile(join(home, '.env'), own);
      const window = await connectWindow();
      assert.match(await readText(join(home, '.env')), /\nNO_PROXY=.*127\.0\.0\.1/);
      await window.set(undefined);
      assert.equal(await readText(join(home, '.env')), own);
    });
  }

  describe('uninstalling', () => {
    async function install(editor, address) {
      const dist = join(root, editor);
      await cp(join(DIST, 'uninstall.js'), join(dist, 'uninstall.js'));
      await noteInstallation(dist, { home, editor, shimFolder: join(dist, 'bin') });
      await (await Profiles.of(home, editor)).write(terminalsOn(address));
      await connectWindow(address, { editor });
      const env = { HOME: root, USERPROFILE: root };
      return () => promisify(execFile)(process.execPath, [join(dist, 'uninstall.js')], { env });
    }

    it('leaves the Codex home as it was found, once the last editor is rid of us', async () => {
      const [uninstallFirst, uninstallSecond] = [await install('first', FIRST), await install('second', SECOND)];
      await uninstallSecond();
      assert.equal(await token(), FIRST.token);
      const profiles = (await readdir(home)).filter((name) => name.endsWith('.config.toml'));
      assert.deepEqual(profiles, ['switchboard-resume.config.toml', 'switchboard.config.toml']);
      await uninstallFirst();
      assert.deepEqual(await readdir(home), ['config.toml']);
      assert.equal(await readText(path), OWN);
    });
  });
});

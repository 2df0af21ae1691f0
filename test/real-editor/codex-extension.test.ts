import assert from 'node:assert/strict';
import { mkdir, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { build } from 'esbuild';
import { configPath } from '../../src/codex/home.ts';
import { currentLeases } from '../../src/codex/presence/leases.ts';
import { PROVIDER_TABLE } from '../../src/codex/provider-table.ts';
import { editFile, readText } from '../../src/platform/files.ts';
import { startChatGptAccount } from '../support/codex/chatgpt-account.ts';
import { filesHolding, readConfig, scratchHome } from '../support/codex/codex-link.ts';
import { runProgram } from '../support/codex/terminal.ts';
import { listen, shutDown, until } from '../support/loopback.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { EDITOR_TIMEOUT_MS, startEditor } from './support/editor.ts';
import { configure, dismissAll, eventually, setting, withUnsaved } from './support/interface.ts';

const CONSENT = 'Should the Codex extension follow';
const RELOAD = 'Reload the window';

async function buildStandIn(folder) {
  const entryPoints = [join(import.meta.dirname, 'stand-in/extension.ts')];
  await build({ entryPoints, outdir: folder, bundle: true, platform: 'node' });
  const manifest = {
    publisher: 'openai',
    name: 'chatgpt',
    version: '0.0.1',
    engines: { vscode: '^1.101.0' },
    activationEvents: ['onStartupFinished'],
    main: 'extension.js',
  };
  await writeFile(join(folder, 'package.json'), JSON.stringify(manifest));
  return folder;
}

// One story in one editor: each test starts where the last one ended.
describe('the Codex extension', function () {
  this.timeout(EDITOR_TIMEOUT_MS);
  const proxied = [];
  const proxy = createServer((request, response) => proxied.push(request.url) && response.writeHead(502).end());
  let scratch;
  let mock;
  let editor;
  let window;
  let home;
  let own;

  before(async () => {
    scratch = await scratchHome();
    home = scratch.home;
    mock = await startMockProvider('chat', { auth: 'none', models: ['one', 'two'] });
    editor = await startEditor({
      settings: { 'switchboard.providers': { acme: mock.entry } },
      extensions: [await buildStandIn(join(scratch.root, 'stand-in'))],
      env: { CODEX_HOME: home, STAND_IN_FOLDER: scratch.root, HTTP_PROXY: `http://127.0.0.1:${await listen(proxy)}` },
    });
    own = `# My settings\nmodel = "gpt-5.5"\n${await readText(configPath(editor.codexHome))}`;
    await writeFile(configPath(home), own);
    window = await editor.openWindow();
  });

  after(async () => {
    await editor?.stop();
    await Promise.all([mock?.close(), shutDown(proxy)]);
    await scratch?.close();
  });

  /** Calls a method of the stand-in's `AppServer`. */
  const call = (...words) =>
    window.inHost(async (vscode, [name, ...rest]) => {
      const server = await vscode.extensions.getExtension('openai.chatgpt').activate();
      return server[name](...rest);
    }, words);
  const models = async () => (await call('request', 'model/list')).data.map(({ model }) => model);
  const pickInCodex = (value) =>
    call('request', 'config/batchWrite', { edits: [{ keyPath: 'model', value, mergeStrategy: 'upsert' }] });
  const isConnected = async () => (await readConfig(home)).string('model_provider') === 'switchboard';
  const isRestored = async () => (await readText(configPath(home))).startsWith(own);
  const isShowing = async (text) => (await window.notifications()).some((message) => message.includes(text));
  const withUnsavedSettings = (work) =>
    withUnsaved(
      window,
      `workbench.action.${editor.kind === 'code-server' ? 'openRemoteSettingsFile' : 'openSettingsJson'}`,
      work,
    );
  async function modelThatAnswers(model = undefined) {
    const threadId = await call('startThread', { modelProvider: null });
    const { answer, error } = await call('turn', threadId, 'hello', { model });
    assert.equal(answer, 'OK', JSON.stringify(error));
    return mock.last.model;
  }

  it('is asked about only once a model is chosen, and nothing changes before the answer', async () => {
    assert.ok(!(await models()).includes('switchboard/auto'));
    assert.ok(!(await isShowing(CONSENT)));
    await configure(window, { model: 'acme/one' });
    assert.match(await window.notification(CONSENT), /every Codex that uses this file.*older OpenAI chats are hidden/);
    await window.screenshot('codex-extension-consent');
    assert.equal(await readText(configPath(home)), own);
  });

  it('says so when the answer cannot be saved, and asks again', async () => {
    await withUnsavedSettings(async () => {
      await window.notification(CONSENT, 'Connect');
      await window.notification('unsaved changes');
    });
    await configure(window, { starredModels: ['acme/one'] });
    await window.notification(CONSENT);
  });

  it('connects on consent, past the proxy, and lists our models after the reload that is offered', async () => {
    await window.notification(CONSENT, 'Connect');
    await until(isConnected);
    assert.equal(await modelThatAnswers(), 'one');
    const before = await stat(configPath(home));
    await window.attach(() => window.notification(RELOAD, 'Reload window'));
    assert.deepEqual((await models()).sort(), ['acme/one', 'acme/two', 'switchboard/auto']);
    assert.equal((await call('request', 'account/read')).requiresOpenaiAuth, false);
    assert.equal((await call('request', 'thread/list', { modelProviders: null })).data.length, 1);
    assert.equal((await stat(configPath(home))).mtimeMs, before.mtimeMs, 'the reload did not flap the file');
    assert.ok(!(await isShowing(CONSENT)) && !(await isShowing(RELOAD)));
    assert.deepEqual(
      proxied.filter((url) => url.includes('127.0.0.1')),
      [],
    );
  });

  it('routes a pick of its own, and a native slug to the status-bar choice', async () => {
    assert.equal(await modelThatAnswers('gpt-5.5'), 'one');
    await pickInCodex('acme/two');
    assert.equal(await modelThatAnswers(), 'two');
    await pickInCodex('acme/one');
    await configure(window, { model: 'acme/two' });
    await until(async () => (await readConfig(home)).string('model') === 'switchboard/auto');
    assert.equal(await modelThatAnswers(), 'two');
  });

  it('undoes a pick when a pin is made, and while one exists', async () => {
    const isAuto = async () => (await readConfig(home)).string('model') === 'switchboard/auto';
    await pickInCodex('acme/one');
    await configure(window, { pinnedFolders: { [editor.project]: 'acme/two' } });
    await until(isAuto);
    await pickInCodex('acme/one');
    await until(isAuto);
    await configure(window, { pinnedFolders: {} });
  });

  it('asks for the ChatGPT login only while there is one', async () => {
    const requiresLogin = async () => (await readConfig(home)).written(...PROVIDER_TABLE, 'requires_openai_auth');
    const account = await startChatGptAccount(home);
    await account.close();
    const chatgpt = { adapter: 'openai-responses', auth: 'forward', baseUrl: mock.baseUrl };
    await configure(window, { providers: { acme: mock.entry, chatgpt } });
    await until(requiresLogin);
    await rm(join(home, 'auth.json'));
    await until(async () => !(await requiresLogin()));
    assert.equal((await call('request', 'account/read')).requiresOpenaiAuth, false);
    await configure(window, { providers: { acme: mock.entry } });
  });

  it('restores on Off, and takes back what the stale picker then saves', async () => {
    await pickInCodex('acme/one');
    await configure(window, { model: '' });
    await until(isRestored);
    await pickInCodex('acme/one');
    await until(isRestored);
    await configure(window, { model: 'acme/one' });
    await until(isConnected);
  });

  it('gives ordinary folders their own provider on Off while a lock holds, or says why it cannot', async () => {
    const locked = join(editor.project, 'locked');
    await mkdir(locked);
    await dismissAll(window);
    await configure(window, { localOnlyFolders: [locked], model: '' });
    assert.match(await window.notification('get no answer while Switchboard is off'), /Codex is not logged in/);
    const shim = join(editor.stateDir, 'bin/codex');
    const env = { ...editor.env, CODEX_HOME: home };
    assert.match(
      (await runProgram(shim, ['exec', '--oss', 'hi'], { cwd: locked, env })).stderr,
      /locked is local-only/,
    );
    await window.screenshot('off-without-own-provider');
    await dismissAll(window);

    const theirs = await startMockProvider('responses', { models: ['gpt-5.5'], strict: false, script: 'My own' });
    const setLine = `openai_base_url = "${theirs.baseUrl}"\n`;
    await editFile(configPath(home), (text) => setLine + text);
    await writeFile(join(home, 'auth.json'), JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: theirs.key }));
    try {
      await window.notification('start a new chat to use your own provider');
      await until(async () => (await readConfig(home)).written(...PROVIDER_TABLE, 'requires_openai_auth'));
      await window.reload();
      const answerIn = async (cwd) => call('turn', await call('startThread', { cwd }), 'hello');
      const { answer, error } = await answerIn(scratch.root);
      assert.equal(answer, 'My own', JSON.stringify(error));
      assert.match((await answerIn(locked)).error.message, /No model is chosen/);
      assert.deepEqual(
        theirs.requests.map(({ model }) => model),
        ['gpt-5.5'],
      );
    } finally {
      await theirs.close();
      await rm(join(home, 'auth.json'));
      await editFile(configPath(home), (text) => text.replace(setLine, ''));
      await configure(window, { model: 'acme/one', localOnlyFolders: [] });
    }
  });

  it('disconnects, connects and restores by command', async () => {
    await window.execute('switchboard.disconnectCodexExtension');
    await until(isRestored);
    await window.execute('switchboard.connectCodexExtension');
    await until(isConnected);
    await window.runCommand('Restore Codex config');
    await window.notification('Your own provider and model are back');
    assert.ok(await isRestored());
    assert.equal(await setting(window, 'connectCodexExtension'), 'off');
  });

  it('restores even when the setting cannot be saved', async () => {
    await window.execute('switchboard.connectCodexExtension');
    await until(isConnected);
    await dismissAll(window);
    await withUnsavedSettings(async () => {
      await window.execute('switchboard.restoreCodexConfig');
      await window.notification('unsaved changes');
      assert.ok(await isRestored());
    });
    await window.execute('switchboard.disconnectCodexExtension');
    await eventually(() => setting(window, 'connectCodexExtension'), 'off');
  });

  it('names the line of a config.toml that it cannot parse', async () => {
    await editFile(configPath(home), (text) => `# note\noops\n${text}`);
    await window.execute('switchboard.connectCodexExtension');
    await window.notification('was left as it is: line 2 is not valid TOML');
    await editFile(configPath(home), (text) => text.replace('# note\noops\n', ''));
    await window.execute('switchboard.connectCodexExtension');
    await until(isConnected);
  });

  it('opens a Codex terminal', async () => {
    mock.script = 'Answer in the terminal';
    await window.execute('switchboard.openTerminal');
    await window.execute('workbench.action.toggleMaximizedPanel');
    await window.terminal(/OpenAI Codex[\s\S]*for shortcuts/);
    await window.tellCodex('hello');
    await window.terminal('Answer in the terminal');
    await window.screenshot('codex-terminal');
    await window.execute('workbench.action.terminal.killAll');
    mock.script = 'OK';
  });

  it('stays connected through a takeover, and restores when the last window closes', async () => {
    const before = await stat(configPath(home));
    const first = window;
    window = await editor.openWindow();
    await first.close();
    assert.equal(await modelThatAnswers(), 'one');
    assert.equal((await stat(configPath(home))).mtimeMs, before.mtimeMs);
    await window.close();
    await until(isRestored);
  });

  it('is connected early enough at the next start, and restores when the extension host is killed', async () => {
    window = await editor.openWindow();
    assert.ok((await models()).includes('switchboard/auto'));
    await window.killHost();
    await until(isRestored, 'the watcher to restore config.toml sooner than after a reload', 9_000);
  });

  it('is restored while a window has lost its client, and connected again when that comes back', async () => {
    window = await editor.openWindow();
    await until(isConnected);
    const client = await window.page.context().newCDPSession(window.page);
    await client.send('Debugger.enable');
    await client.send('Debugger.pause');
    await until(isRestored, 'the silent window to withdraw', 60_000);
    await until(async () => (await filesHolding(home, (await editor.endpoint()).token)).length === 0);
    await client.send('Debugger.disable');
    await until(isConnected);
    assert.equal(await modelThatAnswers(), 'one');
  });

  it("obeys Disconnect, Off and Restore while a crashed tab's extension host still holds its lease", async () => {
    const crashed = window;
    window = await editor.openWindow();
    const countLeases = async () => (await currentLeases(home)).length;
    await eventually(countLeases, 2);
    await crashed.page.close();
    // Stopped, it cannot withdraw while the commands are tried.
    process.kill(crashed.hostPid, 'SIGSTOP');
    try {
      for (const undo of [
        () => window.execute('switchboard.disconnectCodexExtension'),
        () => window.execute('switchboard.restoreCodexConfig'),
        () => configure(window, { model: '' }),
      ]) {
        await undo();
        await until(isRestored);
        await configure(window, { model: 'acme/one' });
        await window.execute('switchboard.connectCodexExtension');
        await until(isConnected);
      }
    } finally {
      process.kill(crashed.hostPid, 'SIGCONT');
    }
    await until(async () => (await countLeases()) === 1, 'the orphan to withdraw', 60_000);
  });

  it('leaves only a notice for its threads once uninstalled', async () => {
    await until(isConnected);
    await window.inHost((vscode) =>
      vscode.commands.executeCommand('workbench.extensions.uninstallExtension', 'switchboard.switchboard'),
    );
    await editor.restart();
    await editor.openWindow();
    await until(async () => !(await readdir(home)).some((name) => /^(switchboard|\.env)/.test(name)));
    assert.ok(await isRestored());
    assert.match((await readConfig(home)).string(...PROVIDER_TABLE, 'env_key_instructions'), /install Switchboard/);
  });
});

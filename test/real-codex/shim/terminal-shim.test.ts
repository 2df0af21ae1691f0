import assert from 'node:assert/strict';
import { mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { CodexCli, findCodex } from '../../../src/codex/cli.ts';
import { configPath } from '../../../src/codex/home.ts';
import { writeLaunch } from '../../../src/codex/shim/launch.ts';
import { installShims } from '../../../src/codex/shim/scripts.ts';
import { editFile, readText } from '../../../src/platform/files.ts';
import { connectedTo, DIST, openTerminalWindow, openWindow, terminalsOn } from '../../support/codex/codex-link.ts';
import { CODEX_FOLDER, EXEC, idle, quit, setUpShim } from '../../support/codex/shim.ts';
import { findProgram, PWSH, PWSH_ENV, runProgram } from '../../support/codex/terminal.ts';
import { listen, shutDown, until } from '../../support/loopback.ts';
import { useRig } from '../../support/rig.ts';

const OLD_CODEX = process.env.SWITCHBOARD_TEST_OLD_CODEX;
const PROMPT = 'a "b" $HOME `c` * %PATH% & é 文\nsecond line';
const PATCH = '*** Begin Patch\n*** Add File: made.txt\n+hello\n*** End Patch';

describe('codex in a terminal', function () {
  this.timeout(60_000);
  const rig = useRig();
  before(function () {
    if (process.platform === 'win32') this.skip();
  });

  const setUp = (options) => setUpShim(rig, options);

  async function standIn(root, script) {
    const folder = join(root, 'stand-in');
    await editFile(join(folder, 'codex'), () => `#!/bin/sh\n${script}\n`, 0o700);
    return folder;
  }

  const inShell = (name) => [findProgram(name), ['-c', `codex ${EXEC.join(' ')} "$PROMPT_TEXT"`]];
  const inPowerShell = (command) => [PWSH, ['-NoProfile', '-Command', `${command} ${EXEC.join(' ')} $env:PROMPT_TEXT`]];
  const shells = {
    bash: inShell('bash'),
    dash: inShell('dash'),
    zsh: inShell('zsh'),
    fish: inShell('fish'),
    PowerShell: inPowerShell('codex'),
    "PowerShell, by Windows' script": inPowerShell('codex.ps1'),
  };
  for (const [name, [shell, args]] of Object.entries(shells)) {
    it(`runs on the chosen model from ${name}, with the prompt intact`, async function () {
      if (!shell) this.skip();
      const { mock, window, run } = await setUp();
      if (name.includes('script')) await installShims(window.shimFolder, DIST, ['powershell']);
      const result = await run(args, { ...PWSH_ENV, PROMPT_TEXT: PROMPT }, shell);
      assert.equal(result.stdout.trim(), 'OK', result.stderr);
      assert.ok(mock.last.prompt.endsWith(`\n${PROMPT}`), mock.last.prompt);
    });
  }

  it("passes on piped input and the exit code in PowerShell, and leaves the session's variables alone", async function () {
    if (!PWSH) this.skip();
    const { mock, window, run } = await setUp();
    await installShims(window.shimFolder, DIST, ['powershell']);
    const script = `$path = $env:PATH; 'piped' | codex.ps1 ${EXEC.join(' ')} -; codex.ps1 login status
      "$LASTEXITCODE $($path -eq $env:PATH) $(Test-Path Env:NO_PROXY) $(Test-Path Env:ELECTRON_RUN_AS_NODE)"`;
    const { stdout } = await run(['-NoProfile', '-Command', script], PWSH_ENV, PWSH);
    assert.equal(stdout, 'OK\n1 True False False\n');
    assert.match(mock.last.prompt, /\npiped\s*$/);
  });

  for (const [name, file] of Object.entries({ current: join(CODEX_FOLDER, 'codex'), 'oldest supported': OLD_CODEX })) {
    it(`lets the ${name} Codex patch a file, and keeps the token out of its commands' environment`, async function () {
      if (!file) this.skip();
      const { mock, gateway, codex, home, run, profile } = await setUp({ codexFolder: dirname(file) });
      const config = await readText(configPath(home));
      const calls = [
        { name: 'apply_patch', input: PATCH },
        { name: 'exec_command', args: { cmd: 'env; ps -eo args' } },
      ];
      mock.reply({ calls });
      const result = await run([...EXEC, 'go']);
      assert.equal(await codex.read('made.txt'), 'hello\n', result.stderr);
      assert.match(mock.last.text, /CODEX_HOME=/);
      assert.ok(!mock.last.text.includes(gateway.token) && !mock.last.text.includes('ELECTRON_RUN_AS_NODE'));
      assert.equal((await stat(profile)).mode & 0o777, 0o600);
      if (file === OLD_CODEX) assert.equal((await stat(join(home, 'logs_2.sqlite'))).mode & 0o777, 0o600);
      assert.equal(await readText(configPath(home)), config);
    });
  }

  it("outranks a catalog file of the user's own", async () => {
    const { mock, home, run, codex } = await setUp();
    const file = await codex.write('mine.json', (await run(['debug', 'models', '--bundled'])).stdout);
    await editFile(configPath(home), (text) => `model_catalog_json = '${file}'\n${text}`);
    await run([...EXEC, 'hi']);
    assert.ok(mock.last.tools.some(({ name }) => name === 'apply_patch'));
  });

  it("keeps Codex's other commands and the user's flags working", async () => {
    const { mock, own, home, run } = await setUp();
    assert.match((await run(['--version'])).stdout, /^codex-cli \d/);
    const login = await run(['login', 'status']);
    assert.deepEqual([login.code, /Not logged in/.test(login.stderr)], [1, true]);
    assert.equal((await run(['mcp', 'add', 'tiny', '--', 'true', '-p'])).code, 0);
    assert.match(await readText(configPath(home)), /mcp_servers\.tiny/);
    assert.equal((await run(['mcp', 'remove', 'tiny'])).code, 0);
    assert.equal((await run(['execpolicy', 'help'])).code, 0, 'a command that the help leaves out');

    await run(['--no-daemon', '-c', 'developer_instructions="Be brief."', ...EXEC, '-m', `acme/${mock.model}`, 'hi']);
    assert.match(mock.last.text, /Be brief\./);
    await writeFile(join(home, 'mine.config.toml'), 'developer_instructions = "From my profile."\n');
    await run([...EXEC, '-p', 'mine', 'hi']);
    assert.match(own.last.text, /From my profile\./);
  });

  it('continues each thread on its own provider with exec resume', async () => {
    const { codex, run } = await setUp();
    const ours = /"thread_id":"(.*?)"/.exec((await run([...EXEC, '--json', 'hi'])).stdout)[1];
    const theirs = (await codex.exec('hi')).threadId;
    assert.equal((await run([...EXEC, 'resume', ours, 'more'])).stdout, 'OK\n');
    assert.equal((await run([...EXEC, 'resume', theirs, 'more'])).stdout, 'Plain answer\n');
  });

  it('is plain Codex with no model chosen, with the editor gone, and with its Node gone too', async () => {
    const { mock, own, home, window, run } = await setUp();
    await writeLaunch(window.shimFolder, { home, editor: 'first', active: false });
    assert.doesNotMatch((await run([...EXEC, 'off'])).stderr, /Switchboard:/);
    await writeLaunch(window.shimFolder, { home, editor: 'first', active: true });
    await window.leave({ graceMs: 0 });
    assert.match((await run([...EXEC, 'gone'])).stderr, /Switchboard: the editor is not running/);
    await editFile(window.shim, (text) => text.replace(/^node=.*/m, 'node=/nowhere'));
    await run([...EXEC, 'removed']);
    assert.deepEqual(
      own.requests.map(({ prompt }) => prompt),
      ['off', 'gone', 'removed'],
    );
    assert.equal(mock.requests.length, 0);
  });

  it('starts on the pin, whatever /model saved in an earlier thread', async () => {
    const { mock, gateway, codex, run, profile } = await setUp();
    const pinned = await rig.mock('chat', { script: 'Pinned' });
    gateway.configure({ providers: { acme: mock, pinned }, pinnedFolders: { [codex.cwd]: `pinned/${pinned.model}` } });
    await run([...EXEC, 'hi']);
    await editFile(profile, (text) => text.replace('switchboard/auto', `acme/${mock.model}`));
    assert.equal((await run([...EXEC, 'hi'])).stdout, 'Pinned\n');
    assert.equal((await run([...EXEC, '-m', `acme/${mock.model}`, 'hi'])).stdout, 'OK\n');
  });

  for (const [name, desired] of Object.entries({ 'left alone': terminalsOn, connected: connectedTo })) {
    it(`is plain Codex when off, outside pinned and locked folders, with config.toml ${name}`, async () => {
      const { mock, own, gateway, root, window, run, configure } = await setUp();
      const [pinned, locked] = [join(root, 'pinned'), join(root, 'locked')];
      await Promise.all([mkdir(pinned), mkdir(locked)]);
      await configure({ model: '', pinnedFolders: { [pinned]: `acme/${mock.model}` }, localOnlyFolders: [locked] });
      await window.set(desired(gateway));
      assert.equal((await run([...EXEC, 'free'])).stdout, 'Plain answer\n');
      assert.equal((await run([...EXEC, '-C', '../pinned', 'hi'])).stdout, 'OK\n');
      assert.match((await run([...EXEC, `--cd=${locked}`, 'hi'])).stderr, /No model is chosen/);
      assert.match((await run([...EXEC, '--add-dir', locked, 'hi'])).stderr, /No model is chosen/);
      assert.deepEqual(
        own.requests.map(({ model }) => model),
        ['own-model'],
      );
    });
  }

  it('is plain Codex on its default model when off and connected, for a user who named none', async () => {
    const { own, gateway, home, window, run } = await setUp();
    await editFile(configPath(home), (text) => text.replace(/^model = .*\n/m, ''));
    await run([...EXEC, '-c', 'model_provider=own', 'default']);
    gateway.configure({ model: '' });
    await writeLaunch(window.shimFolder, { home, editor: 'first', active: true, rulesOnly: true });
    await window.set(connectedTo(gateway));
    await run([...EXEC, 'hi']);
    assert.deepEqual([own.requests.length, own.last.model], [2, own.requests[0].model]);
  });

  it('is plain Codex at once after a connected editor has gone', async () => {
    const { gateway, window, run } = await setUp();
    await window.set(connectedTo(gateway));
    await window.leave({ graceMs: 0 });
    assert.equal((await run([...EXEC, 'hi'])).stdout, 'Plain answer\n');
  });

  it('waits for a window that is reloading', async () => {
    const { gateway, root, home, window, run } = await setUp();
    await window.close();
    await (await openTerminalWindow(root, home, terminalsOn(gateway))).leave({ graceMs: 60_000 });
    const running = run([...EXEC, 'hi']);
    await until(() => readText(join(window.shimFolder, 'codex-help.json')));
    await (await rig.own(openWindow(home))).set(terminalsOn(gateway));
    assert.equal((await running).stdout, 'OK\n');
  });

  it('gives each of two editors its own gateway, even when one was started from the other', async () => {
    const { root, home, env, run } = await setUp();
    const mock = await rig.mock('chat', { script: 'Second editor' });
    const gateway = await rig.gateway({ providers: { mock } }, { token: 'second-token' });
    const second = await rig.own(openTerminalWindow(root, home, terminalsOn(gateway), { editor: 'second' }));
    const nested = { PATH: second.shimFolder + delimiter + env.PATH };
    const results = await Promise.all([run([...EXEC, 'hi']), run([...EXEC, 'hi'], nested, second.shim)]);
    assert.deepEqual(
      results.map(({ stdout }) => stdout),
      ['OK\n', 'Second editor\n'],
    );
  });

  it('merges the profile, follows a moved gateway, and stops when the profile is damaged', async () => {
    const { mock, own, window, run, profile } = await setUp();
    await writeFile(profile, '# mine\ndeveloper_instructions = "Kept."\n');
    await run([...EXEC, 'hi']);
    await window.set(terminalsOn(await rig.gateway({ providers: { acme: mock } }, { token: 'moved' })));
    await run([...EXEC, 'again']);
    assert.match(mock.last.text, /Kept\.[\s\S]*again/);
    assert.match(await readText(profile), /^# mine\n[\s\S]*"moved"/);
    await writeFile(profile, 'a = 1\noops\n');
    const result = await run([...EXEC, 'hi']);
    assert.match(result.stderr, /switchboard\.config\.toml was left as it is: line 2/);
    assert.deepEqual([result.code, own.requests.length], [1, 0]);
  });

  it("follows a terminal's own CODEX_HOME", async () => {
    const { root, home, run } = await setUp();
    const other = join(root, 'другой дом');
    await mkdir(other);
    await writeFile(configPath(other), await readFile(configPath(home)));
    assert.equal((await run([...EXEC, 'hi'], { CODEX_HOME: other })).stdout, 'OK\n');
  });

  it("bypasses HTTP_PROXY, also when Codex's .env file has exemptions of its own", async () => {
    const { mock, home, run } = await setUp();
    const proxied = [];
    const proxy = createServer((request, response) => proxied.push(request.url) && response.writeHead(400).end());
    const HTTP_PROXY = `http://127.0.0.1:${await listen(proxy)}`;
    await rig.own({ close: () => shutDown(proxy) });
    for (const exempt of [{}, { no_proxy: 'corp' }, { NO_PROXY: '*' }]) {
      assert.equal((await run([...EXEC, 'hi'], { HTTP_PROXY, ...exempt })).stdout, 'OK\n');
    }
    await writeFile(join(home, '.env'), `HTTP_PROXY=${HTTP_PROXY}\nNO_PROXY=corp\n`);
    mock.reply({ calls: [{ name: 'exec_command', args: { cmd: 'echo "exempt: $NO_PROXY"' } }] });
    await run([...EXEC, 'hi']);
    assert.match(mock.last.text, /exempt: corp,.*127\.0\.0\.1/);
    assert.deepEqual(proxied, []);
  });

  it('says how to get Codex when there is none, and uses the one in the Codex extension', async () => {
    const { root, home, window, run } = await setUp();
    const bare = { PATH: window.shimFolder };
    const missing = await run([], bare);
    assert.match(missing.stderr, /Codex is not installed.*npm install -g @openai\/codex/);
    assert.equal(missing.code, 1);
    const platform = `${process.platform === 'darwin' ? 'macos' : 'linux'}-${process.arch === 'x64' ? 'x86_64' : 'aarch64'}`;
    await editFile(join(root, 'extension/bin', platform, 'codex'), () => '#!/bin/sh\necho bundled\n', 0o700);
    await writeLaunch(window.shimFolder, {
      home,
      editor: 'first',
      active: false,
      codexExtensionPath: join(root, 'extension'),
    });
    assert.equal((await run([], bare)).stdout, 'bundled\n');
  });

  it('becomes Codex, so that signals and input are its own', async () => {
    const { root, window, env, codex } = await setUp();
    const script = '[ "$1" = --profile ] || exec echo .config.toml\nread line; echo "$line $PPID"; kill $$';
    const PATH = [window.shimFolder, await standIn(root, script), env.PATH].join(delimiter);
    const result = await runProgram(window.shim, [], { cwd: codex.cwd, env: { ...env, PATH }, input: 'typed\n' });
    assert.deepEqual([result.stdout, result.signal], [`typed ${process.pid}\n`, 'SIGTERM']);
  });

  it('does not loop with a wrapper that looks codex up again', async () => {
    const { root, window, env, run } = await setUp();
    const folder = await standIn(root, `PATH=$(echo "$PATH" | sed "s|\${0%/*}:||") exec codex "$@"`);
    const PATH = [folder, window.shimFolder, env.PATH].join(delimiter);
    assert.equal((await run([...EXEC, 'hi'], { PATH })).stdout, 'OK\n');
  });

  it("tells a ChatGPT login from an API key, and reads Codex's own catalog", async () => {
    const { home, env } = await setUp({ login: true });
    const saved = process.env;
    process.env = env;
    await rig.own({ close: () => Object.assign(process, { env: saved }) });
    const codex = await findCodex();
    assert.equal(await codex.login(), 'chatgpt');
    await writeFile(join(home, 'auth.json'), JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: 'sk-test' }));
    assert.equal(await codex.login(), 'other');
    await rm(join(home, 'auth.json'));
    assert.equal(await codex.login(), 'none');
    assert.ok((await codex.bundledEntries()).some(({ slug }) => slug.startsWith('gpt-')));
  });

  it('takes a Codex that does not start as logged out, and does not pass it off as connected', async () => {
    const { root, window, run } = await setUp();
    const file = join(root, 'broken/codex');
    await editFile(file, () => '#!/nowhere\n', 0o700);
    const codex = new CodexCli(file, '');
    assert.deepEqual([await codex.login(), await codex.bundledEntries()], ['none', []]);
    const { stderr } = await run([], { PATH: window.shimFolder + delimiter + dirname(file) });
    assert.match(stderr, /codex is too old or does not start/);
  });

  it('takes a Codex that cannot be spawned, or whose child hangs, as one with no catalog', async () => {
    const { root } = await setUp();
    const wrapper = join(await standIn(root, `while [ -e "$0" ]; do sleep 0.1; done & wait`), 'codex');
    // Node throws for a path that leads through a file, as it does for one that is being written.
    for (const file of [join(wrapper, 'codex'), wrapper]) {
      assert.deepEqual(await new CodexCli(file, process.env.PATH, 300).bundledEntries(), []);
    }
  });

  describe('interactively', () => {
    before(function () {
      if (!findProgram('tmux')) this.skip();
    });

    it('follows a switch of model, and resumes each thread on its own provider', async () => {
      const { mock, gateway, own, codex, terminal: open } = await setUp({ login: true });
      const other = await rig.mock('chat', { script: 'Other model here' });
      const plainThread = (await codex.exec('before')).threadId;
      mock.script = 'First model here';
      const terminal = await open();
      await terminal.enter('codex hello');
      await terminal.screen('First model here');
      gateway.configure({ providers: { other }, model: `other/${other.model}` });
      await terminal.enter('and now', 'Other model here');
      await quit(terminal);

      other.reply('Resumed here');
      await terminal.enter('codex resume --last more');
      await terminal.screen('Resumed here');
      assert.match(other.last.text, /First model here/);
      await idle(terminal);
      await terminal.enter('/new');
      await terminal.screen(/^(?![\s\S]*Resumed here)/);
      await terminal.enter('afresh', 'Other model here');
      await quit(terminal);

      own.script = 'Resumed there';
      await terminal.enter(`codex resume ${plainThread} more`);
      await terminal.screen('Resumed there');
      await quit(terminal);

      other.script = 'Picked from the list';
      await terminal.enter('codex resume');
      await terminal.screen('afresh');
      await terminal.press('Enter');
      await terminal.screen('Other model here');
      await terminal.enter('once more', 'Picked from the list');
    });

    it('sends the ChatGPT login while there is one, and shows no login screen after a logout', async () => {
      const {
        gateway,
        codex,
        home,
        run,
        terminal: open,
      } = await setUp({ login: true, hasOwn: false, desired: { forwardsLogin: true } });
      const { providers, model } = gateway.settings;
      const chatgpt = await rig.mock('chatgpt', { key: codex.account.accessToken, script: 'From ChatGPT' });
      gateway.configure({ providers: { chatgpt }, model: `chatgpt/${chatgpt.model}` });
      assert.equal((await run([...EXEC, 'hi'])).stdout, 'From ChatGPT\n');

      await rm(join(home, 'auth.json'));
      gateway.configure({ providers, model });
      providers.acme.script = 'No login needed';
      const terminal = await open();
      await terminal.enter('codex hello');
      await terminal.screen('No login needed');
      await quit(terminal);
      providers.acme.script = 'Nor to resume';
      await terminal.enter('codex resume --last more');
      await terminal.screen('Nor to resume');
    });
  });
});

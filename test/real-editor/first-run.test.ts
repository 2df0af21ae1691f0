import assert from 'node:assert/strict';
import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { GatewayClient } from '../support/client.ts';
import { until } from '../support/loopback.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { converse } from './support/conversation.ts';
import { EDITOR_TIMEOUT_MS, startEditor } from './support/editor.ts';
import { REPO } from './support/profile.ts';

const PATCH = '*** Begin Patch\n*** Update File: colour.txt\n@@\n-red\n+green\n*** End Patch\n';

// One story: each step goes on from the one before.
describe("a new user's first run", function () {
  this.timeout(EDITOR_TIMEOUT_MS);
  let mock, talk, editor, window, endpoint;

  before(async () => {
    mock = await startMockProvider('chat', { models: ['acme-small', 'acme-large'] });
    talk = converse(mock);
    // As a version manager does, the rc file puts the real Codex ahead of everything.
    const rc = `export PATH="${join(REPO, 'node_modules/.bin')}:$PATH"\n`;
    // The user's own port rules must not displace ours.
    const settings = { 'remote.portsAttributes': { 3000: { label: 'My app' } } };
    editor = await startEditor({ settings, files: { 'home/.bashrc': rc, 'project/colour.txt': 'red\n' } });
    window = await editor.openWindow();
  });
  after(async () => {
    await editor?.stop();
    await mock.close();
  });

  it('adds a Chat Completions provider, with its key, and picks a model', async () => {
    await window.status('Switchboard');
    mock.reply(({ tools }) => ({ calls: [{ name: tools[0].name }] }));
    await window.runCommand('Switchboard: Add provider');
    await window.prompt('Choose a provider');
    await window.pick('Custom: Chat Completions');
    await window.answer('https://llm.example.com/v1', mock.baseUrl);
    await window.answer('Name', 'Acme');
    await window.answer('Paste the API key', mock.key);
    await window.prompt('Choose a model');
    await window.pick('acme-small');
    await window.status('acme-small');
  });

  it('types plain codex, which runs a command and edits a file through the gateway', async () => {
    talk.reply(
      { calls: [{ name: 'exec_command', args: { cmd: 'cat colour.txt' } }] },
      { calls: [{ name: 'apply_patch', input: PATCH }] },
      'The colour is changed.',
    );
    await window.startCodex();
    await window.tellCodex('Make it green');
    await window.terminal('The colour is changed.');
    assert.equal(await readFile(join(editor.project, 'colour.txt'), 'utf8'), 'green\n');
    assert.equal(talk.requests.at(-1).model, 'acme-small');
    assert.match(talk.requests.at(-1).results[0].text, /^red$/m);
  });

  it('picks another model, and the same Codex continues its thread there', async () => {
    await window.switchTo('acme-large');
    talk.reply({ calls: [{ name: 'exec_command', args: { cmd: 'env > env-of-codex.txt' } }] }, 'It was red before.');
    await window.tellCodex('What was it before?');
    await window.terminal('It was red before.');
    await window.screenshot('first-run');
    assert.equal(talk.requests.at(-1).model, 'acme-large');
    assert.deepEqual(
      talk.requests.at(-1).calls.map(({ name }) => name),
      ['exec_command', 'apply_patch', 'exec_command'],
    );
    assert.match(talk.requests.at(-1).text, /Make it green.*The colour is changed\..*What was it before\?/s);
    assert.deepEqual(mock.refusals, []);
  });

  it('has the port of a server of their own forwarded, but not that of the gateway', async () => {
    endpoint = await editor.endpoint();
    await window.openTerminal();
    const listen =
      "require('net').createServer().listen(0, '127.0.0.1', function () { console.log('at', this.address().port) })";
    await editor.write('project/serve.js', listen);
    await window.typeLine('env > env-of-terminal.txt; node serve.js');
    const [, other] = /at (\d+)/.exec(await window.terminal(/at \d+/));
    if (editor.kind === 'desktop') return;
    await window.execute('~remote.forwardedPorts.focus');
    const ports = window.page.locator('.ports-view');
    await ports.getByText(other).first().waitFor();
    assert.doesNotMatch(await ports.innerText(), new RegExp(`\\b${endpoint.port}\\b`));
  });

  it('restarts the editor, and finds the same port, token, model and key', async () => {
    await editor.restart();
    window = await editor.openWindow();
    await window.status('acme-large');
    assert.deepEqual(await editor.endpoint(), endpoint);
    assert.equal((await new GatewayClient(endpoint.port, endpoint.token).ask()).text, 'OK');
  });

  it('has the key in no file, and the token only in private files meant for it', async () => {
    await window.close();
    for (const name of ['env-of-codex.txt', 'env-of-terminal.txt']) {
      assert.match(await readFile(join(editor.project, name), 'utf8'), /^CODEX_HOME=/m);
    }
    assert.match(await editor.log(), /serves the gateway/);
    const holders = [];
    // A folder can go while it is being listed.
    const list = () => readdir(editor.root, { recursive: true, withFileTypes: true }).catch(() => {});
    for (const entry of await until(list)) {
      const path = join(entry.parentPath, entry.name);
      const bytes = entry.isFile() ? await readFile(path).catch(() => '') : '';
      const holds = (secret) => bytes.includes(secret) || bytes.includes(Buffer.from(secret, 'utf16le'));
      assert.ok(!holds(mock.key), `The key is in ${path}`);
      if (!holds(endpoint.token)) continue;
      holders.push(relative(editor.root, path));
      if (process.platform !== 'win32') assert.equal((await stat(path)).mode & 0o077, 0, `Others can read ${path}`);
    }
    const meantForIt =
      /gateway.\d+.endpoint\.json$|\.codex.switchboard(.*\.config\.toml|.windows.\w+\.json|\.config\.toml)$/;
    assert.deepEqual(
      holders.filter((path) => !meantForIt.test(path)),
      [],
    );
    assert.ok(holders.length >= 2);
  });
});

import assert from 'node:assert/strict';
import { mkdir, readdir } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { configPath } from '../../src/codex/home.ts';
import { uninstall } from '../../src/codex/installation.ts';
import { editFile, readText } from '../../src/platform/files.ts';
import { connectedTo, filesHolding, terminalsOn } from '../support/codex/codex-link.ts';
import { EXEC, setUpShim, threadOf } from '../support/codex/shim.ts';
import { listen, shutDown, until } from '../support/loopback.ts';
import { useRig } from '../support/rig.ts';

const NOTICE = /This thread began in Switchboard.*install Switchboard.*`codex fork`/;

async function errorOnResuming(codex, threadId) {
  const server = await codex.appServer();
  await server.request('thread/resume', { threadId });
  const { error } = await server.turn(threadId, 'more');
  await server.close();
  return error.message;
}

describe('threads once their provider is out of reach', function () {
  this.timeout(60_000);
  const rig = useRig();
  before(function () {
    if (process.platform === 'win32') this.skip();
  });

  it('leaves no token when the editor closes, and sends nothing to whoever takes the port', async () => {
    const { gateway, codex, root, window, run } = await setUpShim(rig);
    await window.set(connectedTo(gateway));
    const threadId = threadOf(await run([...EXEC, '--json', 'hi']));
    const otherHome = join(root, 'other');
    await mkdir(otherHome);

    await run(['review', '--no-such-flag'], { CODEX_HOME: otherHome });
    assert.notDeepEqual(await filesHolding(otherHome, gateway.token), []);
    await window.leave({ graceMs: 0 });
    await gateway.close();
    await until(async () => (await filesHolding(root, gateway.token)).length === 0, 'the token to go');

    const heard = [];
    const stranger = createServer(({ url }, response) => heard.push(url) && response.writeHead(400).end());
    await listen(stranger, gateway.port);
    await rig.own({ close: () => shutDown(stranger) });
    assert.match(await errorOnResuming(codex, threadId), NOTICE);
    assert.match((await codex.exec('-p', 'switchboard', 'resume', threadId, 'more')).error, NOTICE);
    assert.equal((await codex.exec('hi')).answer, 'Plain answer');
    assert.deepEqual(heard, []);
  });

  it('resumes on the profile when the editor is back but no longer connected, and says so elsewhere', async () => {
    const { gateway, codex, home, window, run } = await setUpShim(rig);
    await window.set(connectedTo(gateway));
    const threadId = threadOf(await run([...EXEC, '--json', 'hi']));
    await window.set(undefined);
    const closed = await readText(configPath(home));
    await window.set(terminalsOn(gateway));
    assert.equal((await run([...EXEC, 'resume', threadId, 'more'], { HOME: home })).stdout, 'OK\n');
    assert.equal((await codex.exec('-p', 'switchboard', 'resume', threadId, 'more')).answer, 'OK');
    assert.match(await errorOnResuming(codex, threadId), NOTICE);
    assert.equal(await readText(configPath(home)), closed);
    assert.ok(!closed.includes(gateway.token));
  });

  it('still sends the ChatGPT login from a terminal once disconnected', async () => {
    const { gateway, codex, window, run } = await setUpShim(rig, { login: true });
    const chatgpt = await rig.mock('chatgpt', { key: codex.account.accessToken, script: 'From ChatGPT' });
    gateway.configure({ providers: { chatgpt: chatgpt.entry }, model: `chatgpt/${chatgpt.model}` });
    await window.set(connectedTo(gateway));
    await window.set(terminalsOn(gateway, { forwardsLogin: true }));
    assert.equal((await run([...EXEC, 'hi'])).stdout, 'From ChatGPT\n');
  });

  it("starts in a terminal whatever variable the user's own switchboard provider asks for", async () => {
    const { home, run } = await setUpShim(rig);
    const table = 'model_providers.switchboard = { name = "Mine", env_key = "SWITCHBOARD_TOKEN" }\n';
    await editFile(configPath(home), (text) => table + text);
    assert.equal((await run([...EXEC, 'hi'])).stdout, 'OK\n');
  });

  async function useAndUninstall(desired) {
    const { gateway, codex, home, window, run } = await setUpShim(rig);
    const before = await readText(configPath(home));
    await window.set(desired(gateway));
    const threadId = threadOf(await run([...EXEC, '--json', 'hi']));
    await window.close();
    await uninstall({ home, editor: 'first', shimFolder: window.shimFolder });
    assert.deepEqual(
      (await readdir(home)).filter((name) => name.startsWith('switchboard')),
      [],
    );
    assert.deepEqual(await filesHolding(home, gateway.token), []);
    assert.equal((await codex.exec('hi')).answer, 'Plain answer');
    return { codex, threadId, before, after: await readText(configPath(home)) };
  }

  it('says how to go on after an uninstall', async () => {
    const { codex, threadId } = await useAndUninstall(connectedTo);
    assert.match(await errorOnResuming(codex, threadId), NOTICE);
  });

  it('adds nothing on an uninstall to a config.toml that it was never allowed to edit', async () => {
    const { codex, threadId, before, after } = await useAndUninstall(terminalsOn);
    assert.equal(after, before);
    assert.equal((await codex.exec('fork', threadId, 'more')).answer, 'Plain answer');
  });

  it('says how to go on with an OpenAI thread when there is no login', async () => {
    const { codex, run } = await setUpShim(rig, { hasOwn: false });
    await codex.write('../home/.codex/auth.json', JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: 'sk-test' }));
    const { threadId, answer, error } = await codex.exec('hi');
    assert.equal(answer, 'Plain answer', error);
    await run(['logout']);
    const { stderr, code } = await run(['resume', threadId]);
    assert.match(stderr, new RegExp(`not logged in.*\`codex login\`.*\`codex fork ${threadId}\``));
    assert.equal(code, 1);
    assert.equal((await run([...EXEC, 'fork', threadId, 'more'])).stdout, 'OK\n');
  });
});

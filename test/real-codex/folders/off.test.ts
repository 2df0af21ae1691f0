import assert from 'node:assert/strict';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { ownConfig } from '../../../src/codex/config/index.ts';
import { readOwnProvider } from '../../../src/codex/config/own-provider.ts';
import { configPath } from '../../../src/codex/home.ts';
import { TomlDocument } from '../../../src/codex/toml.ts';
import { ownModelOf } from '../../../src/host/own-model.ts';
import { editFile } from '../../../src/platform/files.ts';
import { connectedTo, openWindow } from '../../support/codex/codex-link.ts';
import { useRig } from '../../support/rig.ts';

describe('Off, while config.toml stays connected for pins and locks', function () {
  this.timeout(60_000);
  const rig = useRig();

  /** Connects a Codex with this config, as a window does that is off. */
  async function turnOff(codex, lines, login, env = {}) {
    const { codexHome: home, root } = codex;
    await editFile(configPath(home), (text) => `${lines.join('\n')}\n${text}`);
    const { own: config } = await ownConfig(home);
    const found = readOwnProvider(config, login, env);
    const own = ownModelOf(found, config.string('model'));
    const [pinned, locked] = [join(root, 'pinned'), join(root, 'locked')];
    await Promise.all([mkdir(pinned), mkdir(locked)]);
    const acme = await rig.mock('chat', { script: 'Pinned' });
    const slug = `acme/${acme.model}`;
    const settings = { providers: { acme }, model: '', pinnedFolders: { [pinned]: slug }, localOnlyFolders: [locked] };
    const options = { known: { own }, keys: { [own.provider.id]: own.key } };
    const gateway = await rig.gateway({ ...settings, fallbackModels: [slug] }, options);
    const window = await rig.own(openWindow(home));
    await window.set(connectedTo(gateway, { config: { sendsLogin: found.needsLogin, focusedAt: 1 } }));
    return { acme, pinned, locked };
  }

  it("reaches the user's own provider with its key, headers and query, and keeps the rules", async () => {
    const theirs = await rig.mock('responses', { models: ['vendor/big'], script: 'My own' });
    theirs.api = { ...theirs.api, turnPath: /^\/v1\/responses\?/ };
    const codex = await rig.codex();
    const table = `{ name = "Own", base_url = "${theirs.baseUrl}/", env_key = "OWN_KEY", query_params = { v = "1" }, http_headers = { Team = "a" }, env_http_headers = { Org = "ORG" } }`;
    const lines = ['model = "vendor/big"', 'model_provider = "own"', `model_providers.own = ${table}`];
    const { acme, pinned, locked } = await turnOff(codex, lines, 'none', { OWN_KEY: theirs.key, ORG: 'b' });
    const { answer, error } = await codex.exec('hi');
    assert.equal(answer, 'My own', error);
    const { path, headers, model } = theirs.last;
    assert.deepEqual([path, headers.team, headers.org, model], ['/v1/responses?v=1', 'a', 'b', 'vendor/big']);

    theirs.script = { error: 'quota' };
    assert.match((await codex.exec('hi')).error, /Own/);
    assert.equal(acme.requests.length, 0, "Switchboard's fallbacks are off too");

    const heard = theirs.requests.length;
    assert.equal((await codex.exec('-C', pinned, 'hi')).answer, 'Pinned');
    assert.match((await codex.exec('-C', locked, 'hi')).error, /No model is chosen/);
    assert.match((await codex.exec('--add-dir', locked, 'hi')).error, /No model is chosen/);
    assert.equal(theirs.requests.length, heard);
  });

  it("reaches ChatGPT with Codex's login", async () => {
    const codex = await rig.codex(undefined, { login: true });
    const chatgpt = await rig.mock('chatgpt', { key: codex.account.accessToken, script: 'From ChatGPT' });
    await turnOff(codex, [`model = "${chatgpt.model}"`, `openai_base_url = "${chatgpt.baseUrl}"`], 'chatgpt');
    const { answer, error } = await codex.exec('hi');
    assert.equal(answer, 'From ChatGPT', error);
  });

  it('tells what stands in the way', () => {
    const obstacleOf = (text) => readOwnProvider(new TomlDocument(text), 'none', {}).obstacle;
    const own = 'model_provider = "own"\n[model_providers.own]\nbase_url = "https://own.example"\n';
    assert.equal(obstacleOf(''), 'login');
    assert.equal(obstacleOf(`${own}env_key = "MISSING"`), 'variable');
    assert.equal(obstacleOf(`${own}auth.command = "token"`), 'sign-in');
    assert.equal(obstacleOf('model_provider = "amazon-bedrock"'), 'sign-in');
    assert.equal(obstacleOf(own), undefined);
  });
});

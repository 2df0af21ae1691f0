import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { delimiter, join } from 'node:path';
import { shutDown } from '../../support/loopback.ts';
import { startCloud } from '../../support/mocks/clouds/index.ts';
import { StandIns } from '../../support/mocks/clouds/programs.ts';
import {
  ADDRESS,
  addCustom,
  callTheTool,
  choose,
  configure,
  dismissAll,
  eventually,
  KEY,
  MODEL,
  paneText,
  pressButton,
  promptText,
  saving,
  setting,
  start,
  useSharedWindow,
} from '../support/interface.ts';

const WAYS = 'Choose how to sign in';
const CHANGES_FILE = 'data/User/globalStorage/switchboard.switchboard/secret-changes.json';
const RELEASED = JSON.parse(readFileSync(join(import.meta.dirname, 'stored-secrets-0.1.json'), 'utf8'));

describe('signing in', function () {
  let clouds;
  before(async () => {
    clouds = { bedrock: await startCloud('bedrock'), vertex: await startCloud('vertex') };
  });
  after(() => Promise.all(Object.values(clouds).map((cloud) => cloud.close())));
  const { rig, shared } = useSharedWindow(this, () => ({
    env: { PATH: [...Object.values(clouds).map(({ programs }) => programs.bin), process.env.PATH].join(delimiter) },
    extensions: [join(import.meta.dirname, '../stand-ins/microsoft')],
    files: {
      'home/.aws/config': '[profile work]\nregion = eu-west-1\n',
      [CHANGES_FILE]: RELEASED.changes,
    },
  }));

  const microsoft = (state) =>
    shared.window.inHost((vscode, changes) => {
      Object.assign(vscode.extensions.getExtension('vscode.microsoft-authentication').exports, changes);
    }, state);

  /** Stands in for the storage, whose class all extensions share: it fails at `failing`, and also has `holding`. */
  const secretStorage = (standIn = {}) =>
    shared.window.inHost((_, { failing, holding = {} }, { secrets }) => {
      const storage = Object.getPrototypeOf(secrets);
      storage.real ??= { get: storage.get, store: storage.store };
      for (const method of ['get', 'store']) {
        storage[method] = async function (name, value) {
          if (method === failing) throw new Error('The keyring is locked');
          return (method === 'get' && holding[name]) || storage.real[method].call(this, name, value);
        };
      }
    }, standIn);
  afterEach(() => secretStorage());

  async function providersPane(pattern) {
    await shared.window.execute('switchboard.providers.focus');
    return eventually(() => paneText(shared.window, 'Providers'), pattern);
  }

  it('comes back from a cancelled Microsoft sign-in, and says when one has lapsed', async () => {
    const { window, client } = shared;
    const mock = await rig.mock('azure', { auth: 'microsoft', key: 'first-token', script: callTheTool });
    await start(window, 'addProvider', 'Choose a provider');
    await window.pick('Azure OpenAI');
    await window.answer('openai.azure.com', `${mock.origin}/openai/deployments/${mock.model}`);
    await choose(window, WAYS, 'Sign in with Microsoft');
    await window.notification('wants to sign in', 'Cancel');
    await eventually(() => promptText(window), /Not signed in: .*consent/);
    await microsoft({ failure: 'The browser was closed' });
    await window.pick('Sign in with Microsoft');
    await window.notification('wants to sign in', 'Allow');
    await eventually(() => promptText(window), /Not signed in: The browser was closed/);
    await window.screenshot('sign-in-cancelled');
    await microsoft({ failure: null });
    await window.pick('Sign in with Microsoft');
    await window.notification('wants to sign in', 'Allow');
    await window.answer('Deployment name', mock.model);
    await window.answer('Model behind the deployment', 'gpt-5');
    await window.status(mock.model);
    await dismissAll(window);

    await microsoft({ failure: 'The refresh token has expired' });
    assert.match((await client.attempt()).error.message, /Sign in again.*refresh token has expired/);
    await microsoft({ failure: null, scopes: null });
    assert.match((await client.attempt()).error.message, /Sign in to Microsoft/);
    await providersPane(/Needs a sign-in/);
    await window.notification('Microsoft', 'Sign in again');
    await choose(window, WAYS, 'Sign in with Microsoft');
    await saving(window, () => window.notification('wants to sign in', 'Allow'));
    await providersPane(/1 model/);
    await client.ask();
  });

  // The editor hands out the account's token only after the consent in the test above.
  it('reads a key and an account that the first release stored, each only at its origin', async () => {
    const { window, client } = shared;
    const mocks = {
      'old-key': await rig.mock('chat', { key: 'sk-stored-by-0.1' }),
      'old-account': await rig.mock('azure', { auth: 'microsoft', key: 'first-token' }),
    };
    const atMock = (id) => RELEASED.secrets[`provider:${id}`].replace(/http:[^"]+/, mocks[id].origin);
    await secretStorage({
      holding: Object.fromEntries(Object.keys(mocks).map((id) => [`provider:${id}`, atMock(id)])),
    });
    await shared.editor.write(CHANGES_FILE, RELEASED.changes);
    for (const [id, mock] of Object.entries(mocks)) {
      await configure(window, { providers: { [id]: mock.entry }, model: `${id}/${mock.model}` });
      await client.ask();
      const elsewhere = await rig.mock(mock.dialect, { auth: mock.auth, key: mock.key });
      await configure(window, { providers: { [id]: elsewhere.entry } });
      assert.equal((await client.attempt()).ending, 'failed');
      assert.deepEqual(elsewhere.requests, []);
    }
  });

  it("comes back from OpenRouter's sign-in when it is declined, left, denied or expired", async () => {
    const { window } = shared;
    const server = createServer((_, response) => response.writeHead(403).end('{"error":{"message":"Code expired"}}'));
    // code-server would rewrite a link to 127.0.0.1.
    await once(server.listen(0, '127.0.0.2'), 'listening');
    await rig.own({ close: () => shutDown(server) });
    const providers = {
      openrouter: { preset: 'openrouter', baseUrl: `http://127.0.0.2:${server.address().port}/api/v1` },
    };
    await configure(window, { providers });
    await start(window, 'setKey', WAYS);
    async function openBrowser() {
      const opened = window.page.context().waitForEvent('request', (request) => request.url().includes('127.0.0.2'));
      await window.pick('Sign in with OpenRouter');
      await window.notification('external website', 'Open');
      const callback = new URL((await opened).url()).searchParams.get('callback_url');
      await window.page.bringToFront();
      return callback;
    }

    await window.pick('Sign in with OpenRouter');
    await window.notification('external website', 'Cancel');
    await eventually(() => promptText(window), /Not signed in/);
    await window.page.request.get(await openBrowser());
    await eventually(() => promptText(window), /Not signed in: OpenRouter gave no key/);
    await window.page.request.get(`${await openBrowser()}?code=stale`);
    await eventually(() => promptText(window), /Not signed in: .*Code expired/);
    const callback = await openBrowser();
    await pressButton(window, 'Back');
    await window.prompt(WAYS);
    const late = await window.page.request.get(`${callback}?code=late`).then(
      (reply) => reply.ok(),
      () => false,
    );
    assert.deepEqual([late, await setting(window, 'providers')], [false, providers]);
  });

  it('saves nothing while the secret storage fails, and everything once it works', async () => {
    const { window, client } = shared;
    const mock = await rig.mock('chat', { script: callTheTool });
    await addCustom(window, mock.baseUrl, mock.key);
    await secretStorage({ failing: 'store' });
    await choose(window, MODEL, mock.model);
    await window.notification(/Not saved yet.*secret storage failed.*keyring is locked/);
    assert.deepEqual(await setting(window, 'providers'), {});
    await secretStorage();
    await window.notification('Not saved yet', 'Try again');
    await eventually(() => setting(window, 'model'), `acme/${mock.model}`);
    await client.ask();

    await secretStorage({ failing: 'get' });
    await configure(window, { providers: { unread: mock.entry }, model: `unread/${mock.model}` });
    assert.match((await client.attempt()).error.message, /secret storage failed.*keyring is locked/);
    await providersPane(/Credential unavailable/);
  });

  it('runs a command from the settings only once it is confirmed, for that command and that origin', async () => {
    const { window, client } = shared;
    const [mock, other] = [await rig.mock('chat'), await rig.mock('chat')];
    const programs = await rig.own(new StandIns());
    const program = programs.install('token');
    programs.prints('token', mock.key);
    const use = ({ entry }, ...args) =>
      configure(window, {
        providers: { corp: { ...entry, auth: 'command', authCommand: [program, ...args] } },
        model: `corp/${mock.model}`,
      });
    async function assertRefused() {
      const runs = programs.runs('token');
      assert.match((await client.attempt()).error.message, /Set key/);
      assert.deepEqual(programs.runs('token'), runs);
    }

    await use(mock, 'one');
    await assertRefused();
    await providersPane(/Needs confirmation/);
    await window.notification('Set key', 'Review command');
    await window.notification(`${program} one`);
    await window.screenshot('confirm-command');
    await window.notification('run this command?', 'Cancel');
    await assertRefused();
    await window.execute('switchboard.setKey');
    await saving(window, () => window.notification('run this command?', 'Run command'));
    await client.ask();

    await use(mock, 'two');
    await assertRefused();
    await use(other, 'one');
    await assertRefused();
    assert.deepEqual([...other.requests, ...other.otherRequests], []);
    await use(mock, 'one');
    await client.ask();
  });

  it('takes a typed command in place of a key', async () => {
    const { window, client } = shared;
    const mock = await rig.mock('chat', { script: callTheTool });
    const programs = await rig.own(new StandIns());
    const program = programs.install('token');
    programs.prints('token', mock.key);
    await start(window, 'addProvider', 'Choose a provider');
    await window.pick('Custom: Chat Completions');
    await window.answer(ADDRESS, mock.baseUrl);
    await window.answer('Name', 'Acme');
    await window.prompt(KEY);
    await pressButton(window, 'Run a command for a token');
    await window.answer('A program', `${program} --for "our team"`);
    await choose(window, MODEL, mock.model);
    await window.status(mock.model);
    assert.deepEqual((await setting(window, 'providers')).acme.authCommand, [program, '--for', 'our team']);
    await client.ask();
  });

  it('keeps secret headers in the secret storage, for one origin', async () => {
    const { window, client, editor } = shared;
    const mock = await rig.mock('chat');
    const other = await rig.mock('chat', { auth: 'none' });
    const use = ({ entry }) =>
      configure(window, {
        providers: { corp: { ...entry, secretHeaders: ['X-Team-Token'] } },
        model: `corp/${mock.model}`,
      });
    await use(mock);
    await start(window, 'setKey', KEY);
    await window.answer(KEY, mock.key);
    await saving(window, () => window.answer('header x-team-token', ' X-Team-Token: Team planted-value '));
    await client.ask();
    assert.equal(mock.last.headers['x-team-token'], 'Team planted-value');

    mock.key = 'sk-replaced';
    await start(window, 'setKey', KEY);
    await window.answer(KEY, mock.key);
    await saving(window, () => window.answer('header x-team-token', ''));
    await client.ask();
    assert.equal(mock.last.headers['x-team-token'], 'Team planted-value');

    await use(other);
    assert.equal((await client.attempt()).ending, 'failed');
    assert.deepEqual([...other.requests, ...other.otherRequests], []);
    assert.doesNotMatch(JSON.stringify([await editor.readSettings(), await editor.log()]), /planted-value/);
  });

  it("derives a cloud's address from its region, and refuses one that cannot be", async () => {
    const { window } = shared;
    await start(window, 'addProvider', 'Choose a provider');
    await window.pick('Amazon Bedrock');
    await choose(window, WAYS, 'Paste a key');
    await window.answer('us-east-1', 'example.com/');
    await eventually(() => promptText(window), /must be a region/);
    await window.answer('us-east-1', ' EU-Central-1 ');
    await window.prompt(KEY);
    assert.match(await promptText(window), /only to https:\/\/bedrock-runtime\.eu-central-1\.amazonaws\.com, /);
    await window.screenshot('bedrock-key');
    await pressButton(window, 'Back');
    await window.prompt('us-east-1');
    assert.equal(await window.page.locator('.quick-input-box input').inputValue(), 'EU-Central-1');
  });

  // The wizard would derive the real cloud's address, so these start from an entry that names the mock's.
  it('signs in to Bedrock with a profile, whose region is suggested', async () => {
    const { window, client } = shared;
    const { origin, model } = clouds.bedrock;
    await configure(window, { providers: { aws: { preset: 'bedrock', baseUrl: origin } }, model: `aws/${model}` });
    await start(window, 'setKey', WAYS);
    await window.screenshot('bedrock-ways');
    await window.pick('Sign in with the aws CLI');
    await eventually(() => promptText(window), /Known: work/);
    await window.answer('work', 'work');
    await window.prompt('us-east-1');
    await saving(window, () => window.page.keyboard.press('Enter'));
    assert.deepEqual(await setting(window, 'providers'), { aws: clouds.bedrock.entry });
    await client.ask();
  });

  it('signs in to Vertex AI with gcloud', async () => {
    const { window, client } = shared;
    const { origin, model, entry } = clouds.vertex;
    await configure(window, { providers: { gcp: { preset: 'vertex', baseUrl: origin } }, model: `gcp/${model}` });
    await start(window, 'setKey', WAYS);
    await window.pick('Sign in with the gcloud CLI');
    await window.answer('my-project', entry.project);
    await saving(window, () => window.answer('us-east5', entry.region));
    assert.deepEqual(await setting(window, 'providers'), { gcp: entry });
    await client.ask();
  });

  it('adds a Claude deployment on Foundry', async () => {
    const { window, client } = shared;
    const mock = await rig.own(startCloud('foundry', { auth: 'key', script: callTheTool }));
    await start(window, 'addProvider', 'Choose a provider');
    await window.pick('Microsoft Foundry');
    await window.answer('services.ai.azure.com', mock.origin);
    await choose(window, WAYS, 'Paste a key');
    await window.answer(KEY, mock.key);
    await window.answer('Deployment name', 'reviewer');
    await window.answer('Model behind the deployment', 'claude-opus-5-5');
    await window.status('reviewer');
    await client.ask();
    assert.match(mock.last.path, /^\/anthropic\/v1\/messages/);
  });
});

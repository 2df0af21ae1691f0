import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { startChatGptAccount } from '../../support/codex/chatgpt-account.ts';
import { shutDown, until } from '../../support/loopback.ts';
import { startMockProvider } from '../../support/mocks/mock-provider.ts';
import {
  ADDRESS,
  addCustom,
  callTheTool,
  choose,
  clickStatus,
  configure,
  dismissAll,
  eventually,
  KEY,
  MODEL,
  pressButton,
  promptText,
  SWITCH_PROMPT,
  saving,
  setKey,
  setting,
  start,
  useSharedWindow,
  withUnsaved,
} from '../support/interface.ts';

const ENVIRONMENT_KEY = 'sk-from-the-environment';
const LM_STUDIO_PORT = 1234;

describe('setting up a provider', function () {
  let editor;
  let window;
  let client;
  let ollama;
  before(async () => {
    ollama = await startMockProvider('chat', { auth: 'none', models: { tiny: { contextWindow: 8192 } } });
  });
  after(() => ollama.close());
  const { rig, shared } = useSharedWindow(this, () => ({
    env: { OLLAMA_HOST: `0.0.0.0:${ollama.port}`, DEEPSEEK_API_KEY: ENVIRONMENT_KEY },
    extensions: [join(import.meta.dirname, '../stand-ins/microsoft')],
  }));
  before(() => {
    ({ editor, window, client } = shared);
  });

  it('offers the ChatGPT login and running local servers while nothing is configured', async function () {
    // LM Studio is looked for on its own port, so this runs only where the mock can have that port.
    const lmStudio = await startMockProvider('chat', { auth: 'none', port: LM_STUDIO_PORT }).catch(() => this.skip());
    await rig.own(lmStudio);
    await rig.own(startChatGptAccount(editor.codexHome));
    await clickStatus(window);
    for (const name of ['ChatGPT', 'Ollama', 'LM Studio']) await eventually(() => promptText(window), new RegExp(name));
    await window.screenshot('first-run');
    ollama.reply(callTheTool);
    await window.pick('Ollama');
    await choose(window, MODEL, 'tiny');
    await window.status('tiny');
    await window.notification('a context of only 8.19K tokens');
    assert.deepEqual(await setting(window, 'providers'), { ollama: { preset: 'ollama', baseUrl: ollama.baseUrl } });

    await start(window, 'setHelperModel', 'searches and sees');
    await window.pick('ChatGPT');
    await choose(window, MODEL, /gpt/i);
    await eventually(() => setting(window, 'helperModel'), /^chatgpt\/gpt/);
    assert.equal(await setting(window, 'model'), 'ollama/tiny');
    await configure(window, { helperModel: '' });
  });

  it('forgives a pasted address and key, goes back, and stores the key nowhere on disk', async () => {
    const mock = (await rig.mock('chat')).reply(callTheTool);
    await configure(window, { providers: { acme: { adapter: 'wrong', note: 'kept' } } });
    await start(window, 'addProvider', 'Choose a provider');
    await window.screenshot('presets');
    await window.pick('Custom: Chat Completions');
    await window.answer(ADDRESS, 'ftp://acme');
    await eventually(() => promptText(window), /must start with https/);
    await window.answer(ADDRESS, ` "${mock.baseUrl}/chat/completions/" `);
    await window.prompt('Name');
    await pressButton(window, 'Back');
    await eventually(() => promptText(window), new RegExp(`Requests will go to ${mock.baseUrl}/chat/completions$`));
    await window.screenshot('address');
    await window.page.keyboard.press('Enter');
    await window.answer('Name', 'Acme');
    await window.answer(KEY, ` Bearer "${mock.key}" `);
    await choose(window, MODEL, mock.model);
    await window.status(mock.model);

    assert.deepEqual((await editor.readSettings())['switchboard.providers'], {
      acme: { adapter: 'wrong', note: 'kept' },
      'acme-2': { preset: 'custom-openai-chat', name: 'Acme', baseUrl: mock.baseUrl },
    });
    assert.equal(mock.requests.length, 1);
    assert.equal((await client.ask()).text, 'OK');
    for (const folder of [editor.userData, editor.home]) {
      for (const file of await until(() => readdir(folder, { recursive: true }).catch(() => {}))) {
        const content = await readFile(join(folder, file)).catch(() => '');
        assert.ok(!content.includes(mock.key), file);
      }
    }
  });

  for (const [dialect, protocol] of [
    ['responses', 'Responses'],
    ['anthropic', 'Anthropic Messages'],
    ['google', 'Gemini API'],
    ['chat', 'Chat Completions'],
  ]) {
    it(`adds a custom ${protocol} endpoint from the server's bare address`, async () => {
      const mock = (await rig.mock(dialect)).reply(callTheTool);
      await addCustom(window, mock.origin, mock.key, protocol);
      await window.answer(MODEL, mock.model);
      await eventually(() => setting(window, 'model'), `acme/${mock.model}`);
      assert.equal((await client.ask()).text, 'OK');
    });
  }

  it('says what the check found, and mends each fault on the spot', async () => {
    const mock = (await rig.mock('chat')).reply({ error: 'quota' }, 'I have no tools.', callTheTool);
    await addCustom(window, mock.baseUrl, 'sk-wrong');
    await eventually(() => promptText(window), /No model list: Key or login not accepted/);
    await window.answer(MODEL, 'misspelt-id');
    await window.notification('Key or login not accepted');
    await window.screenshot('check-failed');
    await window.notification('Key or login not accepted', 'Replace key');
    await window.answer(KEY, mock.key);
    await window.notification('Unknown model', 'Choose another model');
    await choose(window, MODEL, mock.model);
    await window.notification('Out of credit', 'Try again');
    await window.notification('No tool support');
    assert.deepEqual(await setting(window, 'providers'), {});
    await window.notification('No tool support', 'Try again');
    await window.status(mock.model);
  });

  it('saves a provider that failed the check, checks it later, and refreshes its list', async () => {
    const mock = (await rig.mock('chat')).reply({ error: 'quota' }, callTheTool);
    await addCustom(window, mock.baseUrl, mock.key);
    await choose(window, MODEL, mock.model);
    await window.notification('Out of credit', 'Save anyway');
    await window.status(mock.model);

    await start(window, 'checkProvider', MODEL);
    await window.pick(mock.model);
    await window.notification(`${mock.model} works on Acme`);
    assert.equal(mock.requests.length, 2);

    mock.models['acme-new'] = {};
    await window.execute('switchboard.refreshModels');
    await eventually(async () => (await client.send('GET', '/models')).raw, /"acme\/acme-new"/);
  });

  it('links to the page for a key, and imports one from the environment', async () => {
    await start(window, 'addProvider', 'Choose a provider');
    await window.pick('Groq');
    await window.prompt(KEY);
    const link = window.page.locator('.quick-input-message a', { hasText: 'Get a key' });
    assert.match(await link.getAttribute('title'), /console\.groq\.com\/keys/);
    await dismissAll(window);

    const mock = await rig.mock('chat', { variant: 'deepseek', key: ENVIRONMENT_KEY });
    await configure(window, { providers: { deepseek: mock.entry }, model: `deepseek/${mock.model}` });
    await start(window, 'setKey', 'Choose how to sign in');
    await saving(window, () => window.pick('Import the key in DEEPSEEK_API_KEY'));
    await client.ask();
  });

  it('sends no key to a changed origin, and asks for it again', async () => {
    const [first, second] = [await rig.mock('chat'), await rig.mock('chat')];
    await configure(window, { providers: { acme: first.entry }, model: `acme/${first.model}` });
    await setKey(window, first.key);
    await configure(window, { providers: { acme: second.entry } });
    assert.equal((await client.attempt()).ending, 'failed');
    await window.notification(/key/, 'Replace key');
    assert.deepEqual([...second.requests, ...second.otherRequests], []);
    await saving(window, () => window.answer(KEY, second.key));
    await client.ask();

    first.reply(callTheTool);
    await start(window, 'changeAddress', ADDRESS);
    await window.answer(ADDRESS, first.baseUrl);
    await window.answer(KEY, first.key);
    await choose(window, MODEL, first.model);
    await eventually(() => setting(window, 'providers'), { acme: first.entry });
    assert.ok(!JSON.stringify([...first.requests, ...first.otherRequests].map((r) => r.headers)).includes(second.key));
  });

  it('keeps the old key when a new address cannot be saved', async () => {
    const [first, second] = [await rig.mock('chat'), await rig.mock('chat', { key: 'sk-for-the-second' })];
    await configure(window, { providers: { acme: first.entry }, model: `acme/${first.model}` });
    await setKey(window, first.key);
    await withUnsaved(window, 'workbench.action.openSettingsJson', async () => {
      second.reply(callTheTool);
      await start(window, 'changeAddress', ADDRESS);
      await window.answer(ADDRESS, second.baseUrl);
      await window.answer(KEY, second.key);
      await choose(window, MODEL, second.model);
      await window.notification('unsaved changes');
    });
    assert.equal((await client.ask()).text, 'OK');
  });

  it('asks for the key again when the address changes in the middle of set-up', async () => {
    const [first, second] = [await rig.mock('chat'), await rig.mock('chat')];
    await addCustom(window, first.baseUrl, 'sk-for-the-first');
    await eventually(() => promptText(window), /No model list/);
    await window.answer(MODEL, first.model);
    await window.notification('Key or login not accepted', 'Change address');
    await window.answer(ADDRESS, second.baseUrl);
    await window.prompt(KEY);
    assert.deepEqual([...second.requests, ...second.otherRequests], []);
  });

  it('asks before a key may cross the network unencrypted', async () => {
    const mock = await rig.mock('chat');
    // This spelling reaches the mock, yet does not count as this machine.
    const entry = { ...mock.entry, baseUrl: mock.baseUrl.replace('127.0.0.1', '[::ffff:127.0.0.1]') };
    await configure(window, { providers: { lan: entry } });
    await start(window, 'setKey', KEY);
    await window.answer(KEY, mock.key);
    await window.notification('without encryption?', 'Cancel');
    await window.prompt(KEY);
    assert.deepEqual(await setting(window, 'providers'), { lan: entry });
    assert.deepEqual(mock.otherRequests, []);
    await window.answer(KEY, mock.key);
    await window.notification('without encryption?', 'Send unencrypted');
    await eventually(() => setting(window, 'providers'), { lan: { ...entry, allowPlainHttp: true } });
  });

  it("gets a key through OpenRouter's sign-in", async () => {
    let challenge;
    let usedKey;
    const server = createServer(async (request, response) => {
      const { pathname, searchParams } = new URL(request.url, 'http://mock');
      if (pathname === '/auth' && searchParams.get('code_challenge_method') === 'S256') {
        challenge = searchParams.get('code_challenge');
        return response.writeHead(302, { location: `${searchParams.get('callback_url')}?code=granted` }).end();
      }
      if (pathname === '/api/v1/auth/keys') {
        const { code, code_verifier: verifier } = await json(request);
        const isValid = code === 'granted' && createHash('sha256').update(verifier).digest('base64url') === challenge;
        return response.writeHead(isValid ? 200 : 403).end(isValid ? '{"key":"sk-or-issued"}' : '{}');
      }
      usedKey ??= request.headers.authorization;
      response.end('{"data":[]}');
    });
    // code-server would rewrite a link to 127.0.0.1.
    await once(server.listen(0, '127.0.0.2'), 'listening');
    const baseUrl = `http://127.0.0.2:${server.address().port}/api/v1`;
    await rig.own({ close: () => shutDown(server) });
    await configure(window, { providers: { openrouter: { preset: 'openrouter', baseUrl } } });
    await start(window, 'setKey', 'Choose how to sign in');
    const opened = window.page.context().waitForEvent('request', (request) => request.url().includes('127.0.0.2'));
    await window.pick('Sign in with OpenRouter');
    await window.notification('external website', 'Open');
    const lastPage = await window.page.request.get((await opened).url());
    assert.match(await lastPage.text(), /go back to the editor/);
    await eventually(() => usedKey, 'Bearer sk-or-issued');
    await window.page.bringToFront();
  });

  it('adds an Azure deployment with a Microsoft sign-in, and uses each renewed token', async () => {
    const mock = (await rig.mock('azure', { auth: 'microsoft', key: 'first-token' })).reply(callTheTool);
    await start(window, 'addProvider', 'Choose a provider');
    await window.pick('Azure OpenAI');
    await window.answer('openai.azure.com', `${mock.origin}/openai/deployments/${mock.model}/chat/completions`);
    await choose(window, 'Choose how to sign in', 'Sign in with Microsoft');
    await window.notification('wants to sign in', 'Allow');
    await window.prompt('Deployment name');
    await window.page.keyboard.press('Enter');
    await window.answer('Model behind the deployment', 'gpt-5');
    await window.status(mock.model);
    assert.deepEqual(await setting(window, 'providers'), {
      azure: {
        preset: 'azure',
        baseUrl: mock.origin,
        auth: 'microsoft',
        models: { [mock.model]: { baseModel: 'gpt-5' } },
      },
    });
    await client.ask();

    mock.key = 'renewed-token';
    const scopes = await window.inHost((vscode, token) => {
      const signIn = vscode.extensions.getExtension('vscode.microsoft-authentication').exports;
      return Object.assign(signIn, { token }).scopes;
    }, mock.key);
    assert.deepEqual(scopes, ['https://cognitiveservices.azure.com/.default']);
    await client.ask();
  });

  it('adds a model that the provider does not list', async () => {
    const mock = await rig.mock('chat', { auth: 'none', models: ['org/new-4.1'] });
    mock.reply(callTheTool).answerOther = () => ({ data: [{ id: 'listed' }] });
    await configure(window, { providers: { acme: { ...mock.entry, models: {} } } });
    await start(window, 'switchProvider', SWITCH_PROMPT);
    await eventually(() => promptText(window), /listed/);
    await window.answer(SWITCH_PROMPT, 'org/new-4.1');
    await window.prompt('Model id');
    await window.page.keyboard.press('Enter');
    await window.status('org/new-4.1');
    assert.deepEqual(Object.keys((await setting(window, 'providers')).acme.models), ['org/new-4.1']);
  });

  it('removes a provider with its key, but not the pins that keep folders from other providers', async () => {
    const mock = await rig.mock('chat');
    const slug = `acme/${mock.model}`;
    const pinnedFolders = { [editor.home]: slug };
    await configure(window, {
      providers: { acme: mock.entry },
      model: slug,
      fallbackModels: [slug, 'b/c'],
      pinnedFolders,
    });
    await setKey(window, mock.key);
    await window.execute('switchboard.removeProvider');
    await window.notification(`${editor.home} will need another model`, 'Remove');
    await eventually(() => setting(window, 'providers'), {});
    await window.status('Switchboard');
    assert.deepEqual(await setting(window, 'fallbackModels'), ['b/c']);
    assert.deepEqual(await setting(window, 'pinnedFolders'), pinnedFolders);
    await configure(window, { providers: { acme: mock.entry }, model: slug });
    assert.equal((await client.attempt()).ending, 'failed');
  });
});

import assert from 'node:assert/strict';
import { listen, until } from '../../support/loopback.ts';
import { startMockProvider } from '../../support/mocks/mock-provider.ts';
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
  pressRowButton,
  promptText,
  SWITCH_PROMPT,
  saving,
  setKey,
  setting,
  start,
  useSharedWindow,
} from '../support/interface.ts';

const GEAR = 'Reasoning effort and more';
const OPTIONS = 'Choose what to change';

describe('recovering during set-up', function () {
  let ollama;
  before(async () => {
    ollama = await startMockProvider('chat', { auth: 'none', models: ['tiny'] });
  });
  after(() => ollama.close());
  const { rig, shared } = useSharedWindow(this, () => ({ env: { OLLAMA_HOST: `127.0.0.1:${ollama.port}` } }));

  /** The entry of a provider whose models come from its list. */
  const listed = (mock) => ({ ...mock.entry, models: undefined });
  const typedText = () => shared.window.page.locator('.quick-input-box input').inputValue();
  const providersPane = () => paneText(shared.window, 'Providers');

  it('goes back from a fix to the step before it, with what was entered and no second check', async () => {
    const { window } = shared;
    const mock = (await rig.mock('chat')).reply('I have no tools.', callTheTool);
    await addCustom(window, mock.baseUrl, mock.key);
    await choose(window, MODEL, mock.model);
    await window.notification('No tool support', 'Choose another model');
    await window.prompt(MODEL);
    const checks = mock.requests.length;
    await pressButton(window, 'Back');
    await window.prompt(KEY);
    assert.deepEqual([await typedText(), mock.requests.length], [mock.key, checks]);
    await window.page.keyboard.press('Enter');
    await choose(window, MODEL, mock.model);
    await window.status(mock.model);
  });

  it('offers every fix for every status, the likeliest first, and keeps a set-up that was left', async () => {
    const { window } = shared;
    const mock = await rig.mock('chat');
    await addCustom(window, mock.baseUrl, mock.key);
    const dialog = window.page.locator('.monaco-dialog-box');
    for (const [status, likeliest] of [
      [400, 'Choose another model'],
      [403, 'Replace key'],
      [404, 'Change address'],
      [502, 'Try again'],
    ]) {
      mock.script = { status, body: status === 403 ? 'Forbidden' : 'No.' };
      await choose(window, MODEL, mock.model);
      await window.notification('Nothing has been saved yet');
      await window.screenshot(`check-${status}`);
      assert.equal(await dialog.locator('.monaco-button:not(.secondary)').innerText(), likeliest);
      assert.deepEqual(
        new Set(await dialog.locator('.monaco-button').allInnerTexts()),
        new Set(['Replace key', 'Change address', 'Choose another model', 'Try again', 'Save anyway', 'Cancel']),
      );
      await window.notification('Nothing has been saved yet', 'Cancel');
      // The dialog hands the focus back as it goes, and a round trip then shows that the host has heard its answer.
      await dialog.waitFor({ state: 'detached' });
      await dismissAll(window);
      await start(window, 'addProvider', 'Choose a provider');
      await window.pick('Continue the unfinished set-up');
    }
    mock.script = callTheTool;
    await choose(window, MODEL, mock.model);
    await window.status(mock.model);
  });

  for (const isListOpen of [false, true]) {
    it(`keeps the key unless the new one works or the user insists (the list is ${isListOpen ? 'open' : 'closed'})`, async () => {
      const { window, client } = shared;
      const mock = await rig.mock('chat');
      const { api } = mock;
      const isAuthorised = (headers) => (isListOpen && !headers['content-length']) || api.isAuthorised(headers, mock);
      mock.api = { ...api, isAuthorised };
      await configure(window, { providers: { acme: mock.entry }, model: `acme/${mock.model}` });
      await setKey(window, mock.key);
      assert.equal(mock.requests.length > 0, isListOpen, 'A model is asked only when the list proves nothing.');

      await start(window, 'setKey', KEY);
      await window.answer(KEY, 'sk-wrong');
      await window.notification('Key or login not accepted', 'Cancel');
      await window.execute('switchboard.providers.focus');
      assert.doesNotMatch(await eventually(providersPane, /acme/), /not accepted/);
      await client.ask();

      await start(window, 'setKey', KEY);
      await window.answer(KEY, 'sk-wrong');
      await window.notification('Key or login not accepted', 'Save anyway');
      await eventually(providersPane, /not accepted/);
      mock.key = 'sk-wrong';
      await client.ask();
    });
  }

  it('changes nothing for an empty key, and has a button for using none', async () => {
    const { window, client } = shared;
    const mock = await rig.mock('chat');
    await configure(window, { providers: { acme: mock.entry }, model: `acme/${mock.model}` });
    await setKey(window, mock.key);
    await start(window, 'setKey', KEY);
    await window.screenshot('set-key');
    await window.answer(KEY, ' ');
    await window.page.locator('.quick-input-widget').waitFor({ state: 'hidden' });
    await client.ask();
    assert.deepEqual(await setting(window, 'providers'), { acme: mock.entry });

    mock.auth = 'none';
    await start(window, 'setKey', KEY);
    await saving(window, () => pressButton(window, 'Use no key'));
    await client.ask();
    assert.equal(mock.last.headers.authorization, undefined);
  });

  it('uses the checked model at a new address, wherever a model that is gone was named', async () => {
    const { window, client, editor } = shared;
    const first = await rig.mock('chat', { auth: 'none', models: ['old', 'both'] });
    const second = await rig.mock('chat', { auth: 'none', models: ['new', 'both'], script: callTheTool });
    await configure(window, {
      providers: { acme: listed(first) },
      model: 'acme/old',
      fallbackModels: ['acme/both', 'acme/old'],
      pinnedFolders: { [editor.home]: 'acme/old' },
    });
    await start(window, 'changeAddress', ADDRESS);
    await window.answer(ADDRESS, second.baseUrl);
    await choose(window, MODEL, 'new');
    await window.notification('new works on');
    assert.deepEqual(
      await Promise.all(['model', 'fallbackModels', 'pinnedFolders'].map((name) => setting(window, name))),
      ['acme/new', ['acme/both', 'acme/new'], { [editor.home]: 'acme/new' }],
    );
    second.script = 'OK';
    await client.ask();
  });

  it("starts clean when a removed provider's id is used again", async () => {
    const { window, client } = shared;
    const first = await rig.mock('chat', { models: ['old-model'], script: callTheTool });
    const second = await rig.mock('chat', { models: ['new-model'], script: callTheTool });
    await addCustom(window, first.baseUrl, first.key);
    await choose(window, MODEL, 'old-model');
    await window.status('old-model');
    await configure(window, { roleModels: { review: 'acme/old-model' }, starredModels: ['acme/old-model'] });
    await window.execute('switchboard.removeProvider');
    await window.notification('Remove Acme?', 'Remove');
    await eventually(() => setting(window, 'providers'), {});

    await addCustom(window, second.baseUrl, second.key);
    await choose(window, MODEL, 'new-model');
    await window.status('new-model');
    await start(window, 'switchProvider', SWITCH_PROMPT);
    assert.doesNotMatch(await eventually(() => promptText(window), /acme\/new-model/), /old-model/);
    assert.doesNotMatch((await client.send('GET', '/models')).raw, /old-model/);
  });

  it('removes a mistyped model and renames a provider', async () => {
    const { window } = shared;
    const mock = await rig.mock('chat', { auth: 'none' });
    const acme = { ...mock.entry, name: 'Amce', models: { tpyo: {} } };
    await configure(window, { providers: { acme }, model: 'acme/tpyo', fallbackModels: ['acme/tpyo'] });
    await start(window, 'switchProvider', SWITCH_PROMPT);
    await eventually(() => promptText(window), new RegExp(mock.model));
    await pressRowButton(window, 'tpyo', GEAR);
    await choose(window, OPTIONS, 'Remove this model');
    await window.notification('Remove tpyo?', 'Remove');
    await window.prompt(SWITCH_PROMPT);
    assert.doesNotMatch(await promptText(window), /tpyo/);
    assert.deepEqual([await setting(window, 'model'), await setting(window, 'fallbackModels')], ['', []]);

    await start(window, 'renameProvider', 'Name');
    await window.answer('Name', ' Acme ');
    await eventually(() => setting(window, 'providers'), { acme: { ...acme, name: 'Acme', models: {} } });
  });

  it('names a syntax error in settings.json, and saves once it is mended', async () => {
    const { window, client } = shared;
    const mock = await rig.mock('chat', { script: callTheTool });
    const rewrite = (from, to) =>
      window.inHost(
        async (vscode, [from, to]) => {
          await vscode.commands.executeCommand('workbench.action.openSettingsJson');
          const { document } = vscode.window.activeTextEditor;
          const at = document.getText().indexOf(from);
          const range = new vscode.Range(document.positionAt(at), document.positionAt(at + from.length));
          await vscode.window.activeTextEditor.edit((text) => text.replace(range, to));
          await vscode.commands.executeCommand('workbench.action.files.save');
          await vscode.commands.executeCommand('workbench.action.closeAllEditors');
        },
        [from, to],
      );
    await rewrite('"update.mode":', 'oops "update.mode":');
    await addCustom(window, mock.baseUrl, mock.key);
    await choose(window, MODEL, mock.model);
    await window.notification(/Not saved yet.*correct errors/);
    await window.screenshot('not-saved');
    await window.notification('Not saved yet', 'Open settings');
    await window.page.locator('.view-line', { hasText: 'oops' }).waitFor();
    const checks = mock.requests.length;
    await rewrite('oops ', '');
    await window.notification('Not saved yet', 'Try again');
    await window.status(mock.model);
    assert.equal(mock.requests.length, checks);
    await client.ask();
  });

  it("keeps a typed id with the chosen provider, although it starts with another's name", async () => {
    const { window } = shared;
    const router = await rig.mock('chat', { auth: 'none', models: ['vendor/big'], script: callTheTool });
    const vendor = await rig.mock('chat', { auth: 'none' });
    router.answerOther = () => ({ data: [] });
    for (const scope of [{ only: 'router' }, undefined]) {
      await configure(window, { providers: { router: listed(router), vendor: listed(vendor) }, model: '' });
      await start(window, 'switchProvider', SWITCH_PROMPT, scope);
      await window.pick('Type a model id', 'vendor/big');
      if (!scope) await choose(window, 'Choose a provider', 'router');
      await window.prompt('Model id');
      await window.page.keyboard.press('Enter');
      await eventually(() => setting(window, 'model'), 'router/vendor/big');
    }
    assert.deepEqual(vendor.requests, []);
  });

  it('notices by itself that a server has been started', async () => {
    const { window, client } = shared;
    const mock = await rig.mock('chat', { auth: 'none' });
    await configure(window, { providers: { acme: listed(mock) }, model: `acme/${mock.model}` });
    await window.execute('switchboard.providers.focus');
    for (const fail of [() => client.attempt(), () => window.execute('switchboard.refreshModels')]) {
      await mock.close();
      await fail();
      await eventually(providersPane, /Unreachable/);
      await listen(mock.server, mock.port);
      await until(async () => !(await providersPane()).includes('Unreachable'), 'the provider to recover');
    }
    assert.deepEqual(mock.requests, []);
  });

  it('shows a running Ollama as found beside other providers, until it is set up', async () => {
    const { window } = shared;
    await configure(window, { providers: { acme: (await rig.mock('chat')).entry } });
    await start(window, 'addProvider', 'Choose a provider');
    await eventually(() => promptText(window), new RegExp(`Running at 127.0.0.1:${ollama.port}`));
    await window.screenshot('add-provider');
    await dismissAll(window);

    await configure(window, { providers: { mine: { preset: 'ollama', baseUrl: ollama.origin } } });
    await start(window, 'addProvider', 'Choose a provider');
    await window.page.locator('.quick-input-progress:not(.active)').waitFor({ state: 'attached' });
    assert.doesNotMatch(await promptText(window), /Running at/);
  });

  it('reads a size as it is shown, and offers a price step as the window and cache prices', async () => {
    const { window } = shared;
    const price = { input: 3, output: 15, cacheRead: 0.3, tiers: [{ above: 20_000, input: 6, output: 22.5 }] };
    const mock = await rig.mock('chat', { auth: 'none', models: { big: { contextWindow: 32_768, price } } });
    const facts = async () => (await setting(window, 'providers')).acme.models.big;
    const answer = async (row, placeholder, text) => {
      await choose(window, OPTIONS, row);
      await window.answer(placeholder, text);
      await window.prompt(OPTIONS);
      return facts();
    };
    await configure(window, { providers: { acme: mock.entry } });
    await start(window, 'switchProvider', SWITCH_PROMPT);
    await pressRowButton(window, 'acme/big', GEAR);
    await eventually(() => promptText(window), /32\.8K.*Longer requests cost \$6\.00 in.*\$0\.30 cache read/s);
    await window.screenshot('gear');
    assert.equal((await answer('Context size', '128000', '32.8K')).contextWindow, 32_768);
    assert.equal((await answer('Context size', '128000', '1.5m')).contextWindow, 1_500_000);
    assert.deepEqual((await answer('Price', '0.5 / 2', '2 / 10 / 0.2 / 2.5')).price, {
      ...price,
      ...{ input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 },
    });
    await window.pick('Stay within 20K tokens');
    await eventually(async () => (await facts()).contextWindow, 20_000);
  });

  it('says what it means that a provider is marked local, and drops the mark at another address', async () => {
    const { window } = shared;
    const [mock, other] = [await rig.mock('chat', { auth: 'none' }), await rig.mock('chat', { auth: 'none' })];
    // This spelling reaches the mock, yet does not count as this machine.
    const baseUrl = mock.baseUrl.replace('127.0.0.1', '[::ffff:127.0.0.1]');
    await configure(window, {
      providers: { lan: { ...mock.entry, baseUrl, local: true } },
      model: `lan/${mock.model}`,
    });
    await window.status(mock.model);
    await window.statusItem.hover();
    await window.page.locator('.monaco-hover', { hasText: 'marked local): code leaves this machine' }).waitFor();
    await window.screenshot('marked-local');
    await window.page.mouse.move(0, 400);

    other.script = callTheTool;
    await start(window, 'changeAddress', ADDRESS);
    await window.answer(ADDRESS, other.baseUrl);
    await choose(window, MODEL, other.model);
    await eventually(() => setting(window, 'providers'), { lan: other.entry });
  });

  it('serves a provider written by hand with an empty name and a quoted size', async () => {
    const { window, client } = shared;
    const mock = await rig.mock('chat', { auth: 'none' });
    const acme = { ...mock.entry, name: '', models: { [mock.model]: { contextWindow: '96000' } } };
    await configure(window, { providers: { acme }, model: `acme/${mock.model}` });
    await window.status(mock.model);
    await client.ask();
    const { models } = JSON.parse((await client.send('GET', '/models?client_version=0.177.0')).raw);
    assert.equal(models.find(({ slug }) => slug === `acme/${mock.model}`).context_window, 96_000);
  });
});

import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/loopback.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { environment, image, user } from '../support/requests.ts';
import { EDITOR_TIMEOUT_MS, startEditor } from './support/editor.ts';
import {
  choose,
  clickStatus,
  configure,
  dismissAll,
  eventually,
  paneText,
  pressButton,
  pressRowButton,
  promptText,
  SWITCH_PROMPT,
  setting,
  start,
} from './support/interface.ts';

const USAGE = { input: 20_000, cached: 15_000, output: 1000 };
const MARKUP = '[Run](command:workbench.action.quit) $(bug) <b>';

describe('daily use', function () {
  this.timeout(EDITOR_TIMEOUT_MS);
  let editor;
  let window;
  let client;
  let acme;
  let large;
  let defaults;

  before(async () => {
    acme = await startMockProvider('chat', {
      auth: 'none',
      settings: { name: 'Acme' },
      models: {
        coder: { name: 'Coder', price: { input: 1, output: 10, cacheRead: 0.1 } },
        mini: { name: 'Mini', images: false, reasoning: false, contextWindow: 64_000 },
        cloud: { name: 'Cloud', remote: true },
        talker: { name: 'Talker', tools: false },
      },
    });
    large = await startMockProvider('chat', { auth: 'none', models: Array.from({ length: 500 }, (_, n) => `m-${n}`) });
    defaults = {
      providers: { acme: acme.entry, large: { ...large.entry, models: {} } },
      model: 'acme/coder',
      ...{ helperModel: '', fallbackModels: [], starredModels: [], pinnedFolders: {}, localOnlyFolders: [] },
      notifyOnFailure: true,
    };
    editor = await startEditor({
      settings: Object.fromEntries(Object.entries(defaults).map(([name, value]) => [`switchboard.${name}`, value])),
      files: { 'project/a.txt': '', 'other/b.txt': '' },
    });
    window = await editor.openWindow();
    client = await editor.serving();
  });
  afterEach(async function () {
    if (this.currentTest.isFailed()) await window.screenshot('daily-use-failure');
    await dismissAll(window);
    await configure(window, defaults);
  });
  after(() => Promise.all([editor?.stop(), acme.close(), large.close()]));

  const modelRows = async () => (await window.rows()).filter((row) => row.includes('context'));
  const turnIn = (folder) => [environment(folder), user('Hello')];
  const icons = (at = window) =>
    at.statusItem
      .locator('.codicon')
      .evaluateAll((all) => all.map((icon) => icon.classList[1].replace('codicon-', '')));
  async function tooltip(at = window) {
    await at.page.mouse.move(400, 300);
    await at.statusItem.hover();
    const text = await at.page.locator('.monaco-hover:visible').innerText();
    await at.screenshot('tooltip');
    await at.page.mouse.move(0, 400);
    return text.replaceAll('\u200b', '');
  }
  async function usageText(at) {
    const frames = at.page.frames().map((frame) =>
      frame
        .locator('body:has(> p)')
        .allInnerTexts()
        .catch(() => []),
    );
    return (await Promise.all(frames)).flat().join().replace(/\s+/g, ' ');
  }

  it('spins during a turn, then tells what it took and cost', async () => {
    const gate = Promise.withResolvers();
    acme.reply(() => gate.promise);
    const turn = client.ask();
    await eventually(icons, ['loading']);
    gate.resolve({ text: 'Done', usage: USAGE });
    await turn;
    await eventually(icons, ['arrow-swap']);
    const text = await tooltip();
    for (const fact of [
      /Answered by: coder/,
      /20K in, 1K out/,
      /Cache hits: 75%/,
      /\d tokens\/s/,
      /cost: \$0\.01[67]/,
    ]) {
      assert.match(text, fact);
    }
  });

  it('shows requests and usage in every window, counted once, with an unknown price as unknown', async () => {
    const second = await editor.openWindow(join(editor.root, 'other'));
    await editor.following();
    await second.execute('switchboard.showUsage');
    await client.ask('Hello', { model: 'acme/mini' });
    await eventually(() => paneText(second, 'Recent requests'), /Mini\s*100 → 20 · [\d.]+ s/);
    await eventually(() => paneText(second, 'Providers'), /Acme\s*in use · 3 models\s*large\s*500 models/);
    const expected =
      /^≥ \$0.01\d in 30 days.*21.1K tokens · 2 requests · 1 unpriced.*Coder \$0.01\d.*■ Mini no price Acme · 120 tokens/;
    await eventually(() => usageText(second), expected);
    await second.screenshot('views');

    await editor.restart();
    window = await editor.openWindow();
    client = await editor.serving();
    await window.execute('switchboard.showUsage');
    await eventually(() => usageText(window), expected);
  });

  it('lists models with their facts, starred and recent first, and none that cannot call tools', async () => {
    await clickStatus(window);
    await window.prompt(SWITCH_PROMPT);
    await eventually(
      async () => (await modelRows())[0],
      /Coder.*200K context · vision · reasoning · \$1.00 in, \$10.00 out/,
    );
    assert.doesNotMatch((await window.rows()).join(), /Talker/);
    assert.equal(await window.page.locator('.monaco-list-row.focused .codicon-check').count(), 1);
    await pressRowButton(window, 'Mini', 'Star');
    await eventually(async () => (await modelRows())[0], /Mini.*Starred/);
    await window.screenshot('picker');
    await window.pick('m-499');
    await window.status('m-499');
    await client.ask();
    assert.equal(large.last.model, 'm-499');

    await start(window, 'switchProvider', SWITCH_PROMPT);
    await eventually(async () => (await modelRows())[1], /m-499.*Recent/);
    await window.pick('Off');
    await window.status('Switchboard');
  });

  it('takes the row that was clicked, although the list has changed and the window does not know yet', async () => {
    await start(window, 'switchProvider', SWITCH_PROMPT);
    await window.row('Mini').waitFor();
    const [redrawn, clicked] = ['redrawn', 'clicked'].map((name) => join(editor.root, name));
    // The extension host stalls between drawing the new list and sending it, as it seems to over a slow connection.
    const starring = window.inHost(
      async (vscode, [redrawn, clicked]) => {
        const fs = require('node:fs');
        const stall = vscode.workspace.onDidChangeConfiguration(() => {
          stall.dispose();
          fs.writeFileSync(redrawn, '');
          for (const deadline = Date.now() + 20_000; !fs.existsSync(clicked) && Date.now() < deadline; );
        });
        await vscode.workspace.getConfiguration('switchboard').update('starredModels', ['large/m-7'], true);
      },
      [redrawn, clicked],
    );
    await until(() => existsSync(redrawn));
    await window.row('Mini').click();
    writeFileSync(clicked, '');
    await starring;
    await eventually(() => setting(window, 'model'), 'acme/mini');
  });

  it('keeps the focus on a model whose name changes', async () => {
    const focused = () => window.page.locator('.quick-input-list .monaco-list-row.focused').innerText();
    await start(window, 'switchProvider', SWITCH_PROMPT);
    await eventually(focused, /Coder/);
    const models = { ...acme.entry.models, coder: { name: 'Renamed' } };
    await configure(window, { providers: { ...defaults.providers, acme: { ...acme.entry, models } } });
    await eventually(focused, /Renamed/);
  });

  it('stores an effort and other facts for one model', async () => {
    await start(window, 'setEffort', 'Choose the reasoning effort');
    await window.pick('high');
    const coder = async () => (await setting(window, 'providers')).acme.models.coder;
    await eventually(coder, { ...acme.models.coder, effort: 'high' });
    await client.ask('Hello', { reasoning: { effort: 'low' } });
    assert.equal(acme.last.body.reasoning_effort, 'high');

    await start(window, 'switchProvider', SWITCH_PROMPT);
    await pressRowButton(window, 'Coder', 'Reasoning effort and more');
    await choose(window, 'Choose what to change', 'Context size');
    await window.answer('128000', '96k');
    await choose(window, 'Choose what to change', 'Price');
    await window.answer('0.5 / 2', 'cheap');
    await eventually(() => promptText(window), /Enter two numbers/);
    await window.answer('0.5 / 2', ' $1.5 / $6 / 0.2 ');
    await choose(window, 'Choose what to change', 'Reasoning effort');
    await choose(window, 'Choose the reasoning effort', 'As Codex asks');
    await window.prompt('Choose what to change');
    await pressButton(window, 'Back');
    await eventually(() => promptText(window), /96K context.*\$1.50 in, \$6.00 out/);
    const price = { input: 1.5, output: 6, cacheRead: 0.2 };
    assert.deepEqual(await coder(), { ...acme.models.coder, contextWindow: 96_000, price });
  });

  it('gives two windows two models, and reports a failure in only one', async () => {
    const other = join(editor.root, 'other');
    const second = await editor.openWindow(other);
    await start(second, 'pinFolder', 'Choose the model for other');
    await second.pick('m-7', 'large/m-7');
    await second.status('m-7');
    await start(second, 'switchProvider', SWITCH_PROMPT);
    await second.pick('Mini');
    await second.status('Mini');
    await eventually(() => setting(window, 'pinnedFolders'), { [other]: 'acme/mini' });
    assert.deepEqual(
      [await icons(second), await icons(), await window.status()],
      [['pinned'], ['arrow-swap'], 'Coder'],
    );

    const gate = Promise.withResolvers();
    acme.reply(() => gate.promise);
    const turn = client.attempt(turnIn(other));
    await eventually(() => icons(second), ['loading', 'pinned']);
    assert.deepEqual(await icons(), ['arrow-swap']);
    gate.resolve({ error: 'quota' });
    await turn;
    await until(async () => (await window.notifications()).length + (await second.notifications()).length);
    // Each window lists the failure before it decides whether to report it.
    await window.execute('switchboard.requests.focus');
    await eventually(() => paneText(window, 'Recent requests'), /Out of credit/);
    assert.equal((await window.notifications()).length + (await second.notifications()).length, 1);
    await second.execute('switchboard.unpinFolder');
    await second.status('Coder');
    await eventually(async () => [await window.notifications(), await second.notifications()], [[], []]);
    await second.close();
  });

  it('offers another model after a failure, never repeats itself, and can be silenced', async () => {
    const fail = async (reply) => {
      acme.reply(reply);
      await client.attempt(turnIn(editor.project));
    };
    await client.ask();
    await fail({ error: 'quota' });
    await window.notification('Acme');
    await window.notification('Acme', 'Continue on another model');
    await window.prompt(SWITCH_PROMPT);
    await dismissAll(window);

    await fail({ error: 'quota' });
    await fail({ error: 'server' });
    await fail({ status: 400, body: { error: { message: MARKUP } } });
    await window.notification('[Run]');
    await eventually(async () => (await window.notifications()).length, 1);
    const links = await window.page.locator('.notification-list-item-message a').allInnerTexts();
    assert.deepEqual(links, ['Continue on another model', "Don't show again"]);
    await window.notification('[Run]', "Don't show again");
    await eventually(() => setting(window, 'notifyOnFailure'), false);
  });

  it('shows a name as text, whatever it holds', async () => {
    await configure(window, {
      providers: { acme: { ...acme.entry, name: MARKUP, models: { coder: { name: '$(bug)' } } } },
    });
    await window.status('(bug)');
    assert.deepEqual(await icons(), ['arrow-swap']);
    assert.ok((await tooltip()).includes(MARKUP));
  });

  it('orders fallbacks, and says when one stands in', async () => {
    await start(window, 'setFallbackModels', 'Tried in order');
    for (const name of ['Mini', 'm-123']) {
      await choose(window, 'Tried in order', 'Add a fallback model…');
      await choose(window, 'Choose a model', name);
    }
    await pressRowButton(window, '2. m-123', 'Move up');
    await eventually(() => setting(window, 'fallbackModels'), ['large/m-123', 'acme/mini']);
    await window.pick('Done');
    acme.reply({ error: 'overloaded' });
    await client.ask('Hello', { prompt_cache_key: 'overloaded-thread' });
    await window.status('m-123 (fallback)');
    assert.deepEqual(await window.notifications(), []);
  });

  it("shows the helper model's work among the requests", async () => {
    await configure(window, { model: 'acme/mini' });
    await start(window, 'setHelperModel', 'searches and sees');
    await window.pick('Coder');
    await eventually(() => setting(window, 'helperModel'), 'acme/coder');
    await client.ask([user('What is this?', image())]);
    await window.execute('switchboard.requests.focus');
    await eventually(() => paneText(window, 'Recent requests'), /Coder\s*helper: vision/);
  });

  it('locks a folder, and warns while its model is not local', async () => {
    await configure(window, { model: 'acme/cloud' });
    await start(window, 'lockFolder', 'Choose the model for project');
    assert.doesNotMatch((await window.rows()).join(), /Cloud/);
    await eventually(icons, ['warning', 'lock']);
    await window.pick('Mini');
    await eventually(icons, ['lock', 'pinned']);
    await client.ask(turnIn(editor.project));
    assert.equal(acme.last.model, 'mini');
    await window.execute('switchboard.unlockFolder');
    await eventually(icons, ['pinned']);
  });

  it('follows the edited file in a multi-root workspace, and counts the folders that differ', async () => {
    await editor.write('both.code-workspace', JSON.stringify({ folders: [{ path: 'project' }, { path: 'other' }] }));
    const both = await editor.openWindow(join(editor.root, 'both.code-workspace'));
    // code-server sometimes opens a workspace without having read its file.
    const hasFolders = () => both.inHost((vscode) => vscode.workspace.workspaceFolders?.length);
    await until(async () => (await hasFolders()) || both.reload(), 'the folders', 120_000);
    await start(both, 'pinFolder', 'Choose a folder');
    await both.pick('other');
    await choose(both, 'Choose the model for other', 'Mini');
    await both.status('Coder +1');
    assert.match(await tooltip(both), /other: Mini/);
    await both.inHost(
      async (vscode, path) => {
        await vscode.window.showTextDocument(vscode.Uri.file(path));
      },
      join(editor.root, 'other/b.txt'),
    );
    await both.status('Mini +1');
    await both.close();
  });

  it('names a bad entry and its field, and keeps the others working', async () => {
    await configure(window, { providers: { ...defaults.providers, odd: { ...acme.entry, adapter: 'telepathy' } } });
    await window.notification(/"odd".*"adapter"/);
    await client.ask();
  });

  it('writes a report that is safe to paste', async () => {
    const keyed = {
      adapter: 'openai-chat',
      baseUrl: `${acme.origin}/private-path/v1`,
      headers: { 'x-team': 'private' },
    };
    await configure(window, { providers: { acme: acme.entry, keyed } });
    await window.execute('switchboard.diagnose');
    const read = () => window.inHost((vscode) => vscode.window.activeTextEditor?.document.getText() ?? '');
    const report = await eventually(read, /Gateway/);
    await window.screenshot('diagnose');
    for (const line of [
      /✓ Codex.*\d+\.\d+/,
      /✓ Gateway/,
      /Proxy/,
      /\? Provider acme.*listed: 4/,
      /✗ Provider keyed.*No key/,
    ]) {
      assert.match(report, line);
    }
    for (const secret of [client.token, editor.home, 'private']) assert.ok(!report.includes(secret), secret);
  });

  it('speaks Simplified Chinese', async function () {
    // A desktop editor would need a language pack, but a page can be told its language.
    if (editor.kind === 'desktop') this.skip();
    await window.page.addInitScript(
      "Object.defineProperty(self, '_VSCODE_NLS_LANGUAGE', { get: () => 'zh-cn', set() {} })",
    );
    await window.reload();
    await start(window, 'switchProvider', '选择 Codex 使用的模型');
    await window.execute('switchboard.showUsage');
    await eventually(() => paneText(window, '提供商'), /使用中 · 3 个模型/);
    await start(window, 'changeAddress', 'https://llm.example.com/v1', { providerId: 'acme' });
    await window.answer('https://llm.example.com/v1', 'ftp://acme');
    await eventually(() => promptText(window), /地址必须以 https/);
  });
});

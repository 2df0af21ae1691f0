import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import { until } from '../../support/loopback.ts';
import { useRig } from '../../support/rig.ts';
import { EDITOR_TIMEOUT_MS, startEditor } from './editor.ts';

export const SWITCH_PROMPT = 'Choose the model that Codex uses';

/** A reply that passes the check at the end of set-up. */
export const callTheTool = { calls: [{ name: () => true }] };

/** Waits until `read` gives what is expected, and fails with the difference if it never does. */
export async function eventually(read, expected) {
  let actual;
  const isThere = async () => {
    actual = await read();
    return expected instanceof RegExp ? expected.test(actual) : isDeepStrictEqual(actual, expected);
  };
  await until(isThere).catch((error) => {
    (expected instanceof RegExp ? assert.match : assert.deepEqual)(actual, expected);
    throw error;
  });
  return actual;
}

export const setting = (window, name) =>
  window.inHost((vscode, key) => vscode.workspace.getConfiguration('switchboard').get(key), name);

/** Changes user settings, and returns once the extension has them. */
export const configure = (window, settings) =>
  window.inHost(async (vscode, values) => {
    for (const [name, value] of Object.entries(values)) {
      await vscode.workspace.getConfiguration('switchboard').update(name, value, true);
    }
  }, settings);

export async function start(window, command, placeholder, ...args) {
  await window.execute(`switchboard.${command}`, ...args);
  await window.prompt(placeholder);
}

export async function choose(window, placeholder, label) {
  await window.prompt(placeholder);
  await window.pick(label);
}

export const promptText = (window) => window.page.locator('.quick-input-widget').innerText();

export const pressButton = (window, name) =>
  window.page.locator('.quick-input-widget').getByLabel(name).first().click();

export async function pressRowButton(window, label, name) {
  const row = window.page.locator('.quick-input-list .monaco-list-row', { hasText: label }).first();
  await row.hover();
  await row.getByLabel(name, { exact: true }).click();
}

export const paneText = (window, title) =>
  window.page.locator('.pane', { has: window.page.locator('.pane-header', { hasText: title }) }).innerText();

export const dismissAll = (window) =>
  window.inHost(async (vscode) => {
    await vscode.commands.executeCommand('workbench.action.closeQuickOpen');
    await vscode.commands.executeCommand('notifications.clearAll');
    // A focused status bar item keeps its tooltip open, over the notifications.
    await vscode.commands.executeCommand('workbench.action.focusActiveEditorGroup');
  });

/** The pointer leaves again, or the tooltip would cover notifications. */
export async function clickStatus(window) {
  await window.statusItem.click();
  await window.page.mouse.move(0, 400);
}

/** Runs `work` while the settings file that this command opens has unsaved changes, which makes every write fail. */
export async function withUnsaved(window, command, work) {
  const edit = async (vscode, open) => {
    await vscode.workspace.getConfiguration('files').update('autoSave', 'off', true);
    await vscode.commands.executeCommand(open);
    return vscode.window.activeTextEditor?.edit((text) => text.insert(new vscode.Position(0, 0), ' '));
  };
  await until(() => window.inHost(edit, command));
  await work();
  await window.inHost(async (vscode) => {
    await vscode.workspace.saveAll();
    await vscode.commands.executeCommand('workbench.action.closeAllEditors');
  });
}

export const ADDRESS = 'https://llm.example.com/v1';
export const KEY = 'Paste the API key';
export const MODEL = 'Choose a model, or type its id';

/** Takes "Add provider" as far as the list of models, for a provider named Acme. */
export async function addCustom(window, address, key, protocol = 'Chat Completions') {
  await start(window, 'addProvider', 'Choose a provider');
  await window.pick(`Custom: ${protocol}`);
  await window.answer(ADDRESS, address);
  await window.answer('Name', 'Acme');
  await window.answer(KEY, key);
  await window.prompt(MODEL);
}

/** Runs `steps`, and waits until they have saved a credential. */
export async function saving(window, steps) {
  const message = window.page.getByText('Saved for');
  await message.waitFor({ state: 'hidden' });
  await steps();
  await message.waitFor();
}

export const setKey = (window, key) =>
  saving(window, async () => {
    await start(window, 'setKey', KEY);
    await window.answer(KEY, key);
  });

/** Call inside `describe`, with its `this`. Its tests share one editor, whose settings are cleared after each. */
export function useSharedWindow(suite, options = () => ({})) {
  suite.timeout(EDITOR_TIMEOUT_MS);
  const shared = {};
  before(async () => {
    shared.editor = await startEditor(options());
    shared.window = await shared.editor.openWindow();
    shared.client = await shared.editor.serving();
  });
  afterEach(async function () {
    const { window } = shared;
    if (this.currentTest.isFailed()) await window.screenshot(`failed-${this.currentTest.title.replace(/\W+/g, '-')}`);
    if (await window.page.locator('.monaco-dialog-box').isVisible()) await window.page.keyboard.press('Escape');
    await dismissAll(window);
    const lists = { fallbackModels: [], starredModels: [], pinnedFolders: {}, roleModels: {} };
    await configure(window, { model: '', helperModel: '', providers: {}, ...lists });
  });
  after(() => shared.editor?.stop());
  return { rig: useRig(), shared };
}

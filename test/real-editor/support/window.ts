import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { until } from '../../support/loopback.ts';
import type { Driver } from './drivers.ts';
import { type Profile, REPO } from './profile.ts';

const POLL_MS = 100;
/** How long Codex may leave a prompt in its input line before Enter is pressed again. */
const ENTER_LIMIT_MS = 1000;

type Pattern = string | RegExp;

const matches = (text: string, pattern: Pattern) =>
  typeof pattern === 'string' ? text.includes(pattern) : pattern.test(text);
const tidy = (text: string) => text.replaceAll('\u00a0', ' ').trim();

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** One editor window. Methods that take a pattern wait for it. */
export class EditorWindow {
  /** The process id of this window's extension host. */
  hostPid = 0;

  constructor(
    public page: Page,
    private readonly profile: Profile,
    private readonly driver: Driver,
  ) {}

  /** Runs an action that starts an extension host, and waits until Switchboard is active in it. */
  async attach(start: () => Promise<unknown>) {
    const before = await readdir(this.profile.hosts);
    await start();
    this.page.setDefaultTimeout(60_000);
    const isNew = (name) => !before.includes(name);
    this.hostPid = Number(await until(async () => (await readdir(this.profile.hosts)).find(isNew), 'a host', 120_000));
    await this.inHost(async (vscode) => {
      const extension = vscode.extensions.getExtension('switchboard.switchboard');
      if (extension?.packageJSON.activationEvents.includes('*')) await extension.activate();
    });
  }

  /** Runs a function in the extension host. It can use `require` but no outer variable; values cross as JSON. */
  async inHost(action: (vscode, argument, context) => unknown, argument?: unknown) {
    const call = request({ socketPath: join(this.profile.hosts, String(this.hostPid)), method: 'POST', agent: false });
    const [response] = await once(call.end(JSON.stringify({ source: String(action), argument })), 'response');
    const { value, error } = await json(response);
    if (error) throw new Error(`In the extension host: ${error}`);
    return value;
  }

  /** Starts a command by its id. It does not wait for the end, since the command may ask something first. */
  execute(id: string, ...args: unknown[]) {
    return this.inHost((vscode, words) => void vscode.commands.executeCommand(...words), [id, ...args]);
  }

  /** Runs a command from the palette, by its title. */
  async runCommand(title: string) {
    await this.execute('workbench.action.showCommands');
    await until(
      async () => (await this.input.isVisible()) && (await this.input.inputValue()).startsWith('>'),
      'palette',
    );
    await this.input.fill(`>${title}`);
    await this.row(title).click();
  }

  private get input() {
    return this.page.locator('.quick-input-widget .quick-input-box input');
  }

  row(label: Pattern) {
    const has = this.page.locator('.label-name', { hasText: label });
    return this.page.locator('.quick-input-list .monaco-list-row:visible', { has }).first();
  }

  /** Waits for the quick pick or input box that has this placeholder. */
  prompt(placeholder: Pattern) {
    const read = async () => ((await this.input.isVisible()) ? await this.input.getAttribute('placeholder') : '');
    return this.waitFor(read, placeholder, 'a prompt');
  }

  /** Clicks a row of the open quick pick, after typing the label (or `filter`) to bring it into view. */
  async pick(label: Pattern, filter = typeof label === 'string' ? label : '') {
    await this.input.fill(filter);
    await this.row(label).click();
  }

  /** Types into the prompt that has this placeholder, and presses Enter. */
  async answer(placeholder: Pattern, text: string) {
    await this.prompt(placeholder);
    await this.input.fill(text);
    await this.input.press('Enter');
  }

  /** The text of the quick pick's rows that are in view. */
  rows() {
    return this.texts('.quick-input-list .monaco-list-row:visible');
  }

  get statusItem() {
    return this.page.locator('[id="switchboard.switchboard.model"]');
  }

  status(pattern: Pattern = /./) {
    return this.waitFor(async () => (await this.statusItem.allInnerTexts()).join(), pattern, 'the status bar');
  }

  /** Clicks the status bar and picks a model. */
  async switchTo(model: string) {
    await this.statusItem.click();
    await this.prompt('Choose the model');
    await this.pick(model);
    await this.status(model);
  }

  /** The notifications that are showing now. */
  notifications() {
    return this.texts('.notification-list-item-message');
  }

  /** Waits for a notification or a modal dialog, and presses one of its buttons if one is named. */
  async notification(pattern: Pattern, button?: string) {
    const box = this.page.locator('.notification-list-item, .monaco-dialog-box').filter({ hasText: pattern }).first();
    const text = tidy(await box.innerText());
    if (button) {
      const named = { name: button, exact: true };
      await box
        .getByRole('button', named)
        .or(box.locator('a', { hasText: button }))
        .first()
        .click();
    }
    return text;
  }

  /** Opens a terminal that fills the window, and waits for its prompt. */
  async openTerminal() {
    await this.inHost(async (vscode) => {
      const terminal = vscode.window.createTerminal({ location: vscode.TerminalLocation.Editor });
      terminal.show();
      await terminal.processId;
    });
    await this.terminal(/[$#%>]$/);
  }

  /** Types plain `codex` in a new terminal, and waits until it takes input on our model. */
  async startCodex() {
    await until(() => existsSync(join(this.profile.codexHome, 'switchboard.config.toml')), "Codex's profile");
    await this.openTerminal();
    await this.typeLine('codex');
    await this.terminal(/switchboard/i);
  }

  /** Pastes a line into the visible terminal, and presses Enter. Codex would take that as part of a burst of typed keys. */
  async typeLine(line: string) {
    const input = this.page.locator('.terminal-wrapper.active .xterm:visible textarea').last();
    await input.focus();
    await input.evaluate((element, text) => {
      const clipboardData = new globalThis.DataTransfer();
      clipboardData.setData('text/plain', text);
      element.dispatchEvent(new globalThis.ClipboardEvent('paste', { clipboardData }));
    }, line);
    const squeeze = (text) => text.replace(/\s/g, '');
    await this.waitFor(async () => squeeze(await this.terminal()), squeeze(line), 'the typed line');
    await this.page.keyboard.press('Enter');
  }

  /** Gives Codex a prompt. It ignores Enter while it is opening a thread, and the prompt then stays in its input line. */
  async tellCodex(line: string) {
    await this.typeLine(line);
    const isTaken = async () => {
      const input = (await this.terminal()).split('\n').findLast((row) => row.startsWith('›'));
      return input?.includes(line) === false || sleep(POLL_MS, false);
    };
    const takenOrRetried = () => until(isTaken, line, ENTER_LIMIT_MS).catch(() => this.page.keyboard.press('Enter'));
    await until(takenOrRetried, 'Codex to take the prompt', 60_000);
  }

  /** The visible terminal's screen. */
  terminal(pattern: Pattern = '') {
    const read = async () => (await this.texts('.terminal-wrapper.active .xterm-rows:visible > div')).join('\n');
    return this.waitFor(read, pattern, 'the terminal');
  }

  /** Saves `.vscode-test/screenshots/<name>.png`. */
  async screenshot(name: string) {
    const folder = join(REPO, '.vscode-test/screenshots');
    await mkdir(folder, { recursive: true });
    await this.page.screenshot({ path: join(folder, `${name}.png`) });
  }

  reload() {
    return this.attach(() => this.execute('workbench.action.reloadWindow').catch(() => {}));
  }

  /** Kills the extension host as a crash would. The window is closed too, or the editor would start another. */
  async killHost() {
    process.kill(this.hostPid, 'SIGKILL');
    await this.page.close();
  }

  /** Closes the window as a user would, and waits until its extension host has ended. */
  async close() {
    if (this.page.isClosed()) return;
    await this.driver.shutDownWindow(this.page);
    await until(() => !isAlive(this.hostPid), 'the extension host to end', 60_000);
    await this.page.close();
  }

  private async texts(selector: string) {
    return (await this.page.locator(selector).allTextContents()).map(tidy);
  }

  private async waitFor(read: () => Promise<string | null>, pattern: Pattern, where: string) {
    let text = '';
    const isThere = async () => {
      text = tidy((await read()) ?? '');
      return matches(text, pattern) || sleep(POLL_MS, false);
    };
    await until(isThere, `${pattern} in ${where}`, 60_000).catch(async (error) => {
      await this.screenshot('last-failure').catch(() => {});
      throw new Error(`${error.message}. It shows:\n${text}`);
    });
    return text;
  }
}

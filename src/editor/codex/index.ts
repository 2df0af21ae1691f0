import { delimiter, join } from 'node:path';
import * as vscode from 'vscode';
import { noProxyWithLoopback } from '../../codex/proxy-bypass.ts';
import { messageOf } from '../../core/errors.ts';
import type { CatalogEntry } from '../../core/provider.ts';
import type { Logger } from '../../platform/log.ts';
import type { GatewayEndpoint } from '../../platform/process.ts';
import { showError } from '../notifications.ts';
import { codexExtension, connectSetting } from './codex-extension.ts';

const LONGEST_HOLD_MS = 8_000;

export interface LinkState {
  endpoint: GatewayEndpoint;
  /** A model or pin is chosen, or a lock exists. */
  active: boolean;
  /** The status bar's slug. */
  model: string;
  pinnedFolders: Record<string, string>;
  forwardsLogin: boolean;
  catalog(): { body: string; etag: string };
}

export interface Finding {
  name: string;
  /** Absent when the matter could not be tested. */
  ok?: boolean;
  detail: string;
}

/** Leads Codex to the gateway, in terminals and in the Codex extension. */
export interface CodexLink {
  /**
   * For `activate` to return. The editor starts `onStartupFinished` extensions only after that, so the Codex extension
   * finds config.toml already edited. Absent when there is nothing to wait for.
   */
  readonly ready?: Promise<void>;
  update(state: LinkState): void;
  /** Whether Codex has a ChatGPT login. */
  isLoggedIn(): Promise<boolean>;
  bundledEntries(): Promise<CatalogEntry[]>;
  diagnose(): Promise<Finding[]>;
  deactivate(): Promise<void>;
}

export function activateCodexLink(context: vscode.ExtensionContext, log: Logger): CodexLink {
  const shimFolder = join(context.globalStorageUri.fsPath, 'bin');
  const terminalEnv = context.environmentVariableCollection;
  terminalEnv.description = vscode.l10n.t('Runs codex on the model chosen in Switchboard');
  // Applied again by shell integration, after an rc file has put its own folders first. Not on Windows, where
  // that would put a Windows path and its semicolon into Git Bash's PATH.
  terminalEnv.prepend('PATH', shimFolder + delimiter, {
    applyAtProcessCreation: true,
    applyAtShellIntegration: process.platform !== 'win32',
  });
  // The Codex extension's process inherits this, and may start before we have been through Codex's files.
  if (codexExtension() && connectSetting() !== 'off') process.env.NO_PROXY = noProxyWithLoopback(process.env);

  const loading = import('./link.ts').then(({ Link }) => new Link(context, log, shimFolder));
  const commands = ['openTerminal', 'connectCodexExtension', 'disconnectCodexExtension', 'restoreCodexConfig'] as const;
  context.subscriptions.push(
    ...commands.map((name) =>
      vscode.commands.registerCommand(`switchboard.${name}`, () =>
        loading.then((link) => link[name]()).catch((error) => void showError(messageOf(error))),
      ),
    ),
  );
  let markReady = () => {};
  const hold = (resolve: () => void) => {
    markReady = resolve;
    setTimeout(resolve, LONGEST_HOLD_MS);
  };
  return {
    ready: codexExtension() && connectSetting() === 'on' ? new Promise(hold) : undefined,
    update: (state) =>
      void loading.then((link) => link.update(state)).then(markReady, (error) => log.error(messageOf(error))),
    isLoggedIn: async () => (await loading).codex.isLoggedIn(),
    bundledEntries: async () => (await loading).codex.bundledEntries(),
    diagnose: async () => (await loading).diagnose(),
    deactivate: async () => (await loading).deactivate(),
  };
}

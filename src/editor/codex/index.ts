import { delimiter, join } from 'node:path';
import * as vscode from 'vscode';
import type { GatewayAddress } from '../../codex/provider-table.ts';
import { noProxyWithLoopback } from '../../codex/proxy-bypass.ts';
import { messageOf } from '../../core/errors.ts';
import type { Logger } from '../../core/log.ts';
import type { CatalogEntry } from '../../core/provider.ts';
import { codexExtension, connectSetting } from './codex-extension.ts';

const LONGEST_HOLD_MS = 3_000;

export interface LinkState {
  endpoint: GatewayAddress;
  /** A model or pin is chosen, or a lock exists. */
  active: boolean;
  forwardsLogin: boolean;
  catalog(): { body: string; etag: string };
}

export interface Finding {
  name: string;
  ok: boolean;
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
  // Applied again by shell integration, after an rc file has put its own folders first.
  terminalEnv.prepend('PATH', shimFolder + delimiter, { applyAtProcessCreation: true, applyAtShellIntegration: true });
  // The Codex extension's process inherits this, and may start before we have been through Codex's files.
  if (codexExtension() && connectSetting() !== 'off') process.env.NO_PROXY = noProxyWithLoopback(process.env);

  const loading = import('./link.ts').then(({ Link }) => new Link(context, log, shimFolder));
  const commands = ['openTerminal', 'connectCodexExtension', 'disconnectCodexExtension', 'restoreCodexConfig'] as const;
  context.subscriptions.push(
    ...commands.map((name) =>
      vscode.commands.registerCommand(`switchboard.${name}`, async () => (await loading)[name]()),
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

import { delimiter, join } from 'node:path';
import * as vscode from 'vscode';
import { noProxyWithLoopback } from '../../codex/proxy-bypass.ts';
import { messageOf } from '../../core/errors.ts';
import type { OwnModel } from '../../host/own-model.ts';
import type { Logger } from '../../platform/log.ts';
import { loadInSlices } from '../../platform/pace.ts';
import { showError } from '../ui/messages.ts';
import { codexExtension, connectSetting } from './codex-extension.ts';
import type { CodexLink } from './types.ts';

const MAX_HOLD_MS = 8_000;

/** Codex's files are seen to `after` the window's other parts have started, or have failed to. */
export function activateCodexLink(context: vscode.ExtensionContext, log: Logger, after: Promise<unknown>): CodexLink {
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

  const ownModel = new vscode.EventEmitter<OwnModel | undefined>();
  const loading = Promise.allSettled([after])
    .then(() =>
      loadInSlices(
        () => import('../../codex/toml.ts'),
        () => import('./link.ts'),
      ),
    )
    .then(({ Link }) => new Link(context, log, shimFolder, ownModel));
  const commands = ['openTerminal', 'connectCodexExtension', 'disconnectCodexExtension', 'restoreCodexConfig'] as const;
  context.subscriptions.push(
    ...commands.map((name) =>
      vscode.commands.registerCommand(`switchboard.${name}`, () =>
        loading.then((link) => link[name]()).catch((error) => void showError(messageOf(error))),
      ),
    ),
  );
  const { promise: ready, resolve: markReady } = Promise.withResolvers<void>();
  setTimeout(markReady, MAX_HOLD_MS).unref();
  return {
    ready: codexExtension() && connectSetting() === 'on' ? ready : undefined,
    onOwnModel: ownModel.event,
    update: (state) =>
      void loading.then((link) => link.update(state)).then(markReady, (error) => log.error(messageOf(error))),
    isLoggedIn: async () => (await loading).codex.isLoggedIn(),
    bundledEntries: async () => (await loading).codex.bundledEntries(),
    diagnose: async () => (await loading).diagnose(),
    deactivate: async () => (await loading).deactivate(),
  };
}

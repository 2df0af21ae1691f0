import { rm } from 'node:fs/promises';
import * as vscode from 'vscode';
import { INSTALL_COMMAND } from '../../codex/cli.ts';
import type { Transition } from '../../codex/config/index.ts';
import { claim } from '../../platform/files.ts';
import { plain } from '../ui/text.ts';
import { codexExtension, connectSetting, saveConnectSetting } from './codex-extension.ts';

/** Asks once in all windows together. Setting `connectCodexExtension` back to "ask" asks again, as does an answer that was not saved. */
export async function askForConsent(askedMarker: string, configFile: string): Promise<void> {
  if (connectSetting() !== 'ask') return rm(askedMarker, { force: true });
  if (!codexExtension() || !(await claim(askedMarker))) return;
  const connect = vscode.l10n.t('Connect');
  const answer = await vscode.window.showInformationMessage(
    vscode.l10n.t(
      'Should the Codex extension follow Switchboard too? This sets the provider and model in {0}, and puts them back when the editor closes. Until then every Codex that uses this file follows, and your older OpenAI chats are hidden, not deleted.',
      plain(configFile),
    ),
    connect,
    vscode.l10n.t('Terminals only'),
  );
  try {
    if (answer) await saveConnectSetting(answer === connect ? 'on' : 'off');
  } catch (error) {
    await rm(askedMarker, { force: true });
    throw error;
  }
}

/** The Codex extension reads its model list and history only when it starts. */
export class ReloadOffer {
  wasAccepted = false;
  private startedConnected?: boolean;
  private wasOffered = false;

  async consider({ before, after }: Transition): Promise<void> {
    if (!codexExtension()?.isActive) this.startedConnected = after;
    this.startedConnected ??= before;
    if (this.startedConnected === after || this.wasOffered) return;
    this.wasOffered = true;
    const answer = await vscode.window.showInformationMessage(
      vscode.l10n.t('Reload the window to update the model list and chat history of the Codex extension.'),
      vscode.l10n.t('Reload window'),
    );
    if (!answer) return;
    this.wasAccepted = true;
    // The command is cancelled by the very reload that it starts.
    vscode.commands.executeCommand('workbench.action.reloadWindow').then(undefined, () => {});
  }
}

export const notInstalledMessage = (): string =>
  vscode.l10n.t('Codex is not installed, or not on PATH. Install it with: {0}', INSTALL_COMMAND);

export async function explainNotInstalled(): Promise<void> {
  const answer = await vscode.window.showWarningMessage(notInstalledMessage(), vscode.l10n.t('Copy command'));
  if (answer) await vscode.env.clipboard.writeText(INSTALL_COMMAND);
}

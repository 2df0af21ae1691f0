import * as vscode from 'vscode';
import { GatewayError, messageOf } from '../../core/errors.ts';
import { plain } from './text.ts';

export interface Action {
  title: string;
  run(): unknown;
}

export const commandAction = (title: string, command: string, ...args: unknown[]): Action => ({
  title,
  run: () => vscode.commands.executeCommand(command, ...args),
});

export async function showError(message: string): Promise<void> {
  const showLog = commandAction(vscode.l10n.t('Show log'), 'switchboard.showLog');
  await (await vscode.window.showErrorMessage(plain(message), showLog))?.run();
}

/**
 * Does `save` until it works, so that a syntax error in settings.json or a locked keychain loses nothing that was
 * entered. False when the user gives up. The message is not modal, since the mending happens in the editor.
 */
export async function untilSaved(save: () => Promise<unknown>): Promise<boolean> {
  const [retry, open] = [vscode.l10n.t('Try again'), vscode.l10n.t('Open settings')];
  for (;;) {
    try {
      await save();
      return true;
    } catch (error) {
      const message = plain(vscode.l10n.t('Not saved yet. {0}', messageOf(error)));
      // The secret storage fails with our own errors, and the settings file with the editor's.
      let answer = await vscode.window.showErrorMessage(
        message,
        retry,
        ...(error instanceof GatewayError ? [] : [open]),
      );
      if (answer === open) {
        await vscode.commands.executeCommand('workbench.action.openSettingsJson');
        answer = await vscode.window.showErrorMessage(message, retry);
      }
      if (!answer) return false;
    }
  }
}

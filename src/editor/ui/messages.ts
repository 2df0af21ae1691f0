import * as vscode from 'vscode';
import { plain } from './text.ts';

export interface Action {
  title: string;
  run(): unknown;
}

export const commandAction = (title: string, command: string, ...args: unknown[]): Action => ({
  title,
  run: () => vscode.commands.executeCommand(command, ...args),
});

export async function showError(message: string, ...actions: Action[]): Promise<void> {
  const showLog = commandAction(vscode.l10n.t('Show log'), 'switchboard.showLog');
  await (await vscode.window.showErrorMessage(plain(message), ...actions, showLog))?.run();
}

import * as vscode from 'vscode';
import { expandHome, FolderSet } from '../platform/folders.ts';

export const windowFolders = (): string[] => (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);

/** The workspace folder of the file being edited, else the first. */
export function currentFolder(): string | undefined {
  const file = vscode.window.activeTextEditor?.document.uri;
  return (file && vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath) ?? windowFolders()[0];
}

let inWindow: { key: string; folders: FolderSet } | undefined;

export function isInWindow(path = ''): boolean {
  const key = windowFolders().join('\n');
  // The set remembers its answers, which spares the file system a look for every request shown.
  if (inWindow?.key !== key) inWindow = { key, folders: new FolderSet(windowFolders()) };
  return inWindow.folders.holding(expandHome(path)) !== undefined;
}

/** Settles when the window answers. It is the cheapest call that the window itself has to serve. */
export const askWindow = () => vscode.commands.executeCommand('setContext', 'switchboard.answers', true);

// Does what a newcomer would: opens the file, opens a terminal, and types `codex`.
const { existsSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const vscode = require('vscode');

exports.activate = async () => {
  const [folder] = vscode.workspace.workspaceFolders;
  await vscode.window.showTextDocument(vscode.Uri.joinPath(folder.uri, 'greeting.txt'));
  while (!existsSync(join(process.env.CODEX_HOME, 'switchboard.config.toml'))) await sleep(100);
  const terminal = vscode.window.createTerminal({ location: { viewColumn: vscode.ViewColumn.Beside } });
  terminal.show();
  await vscode.commands.executeCommand('workbench.action.closeSidebar');
  terminal.sendText('codex "Sign greeting.txt"');
};

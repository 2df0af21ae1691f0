import * as vscode from 'vscode';
import type { Action } from './messages.ts';
import { plain } from './text.ts';

/** A hidden one spins in the status bar, which must not go on for good. */
const MAX_SHOWN_MS = 5 * 60_000;
/** The editor cuts a notification at 1,000 characters, links included. */
const MAX_LENGTH = 640;

let lastId = 0;

/**
 * Shows a notification that disposing takes back. The editor lets an extension close only a progress notification,
 * which has no buttons, so the actions are links.
 */
export function showAlert(message: string, actions: Action[], whileShown?: vscode.Disposable): vscode.Disposable {
  const { promise: closed, resolve: close } = Promise.withResolvers<void>();
  const held = whileShown ? [whileShown] : [];
  const links = actions.map(({ title, run }) => {
    const command = `switchboard.alert${++lastId}`;
    const act = () => {
      close();
      return run();
    };
    held.push(vscode.commands.registerCommand(command, act));
    return `[${title}](command:${command})`;
  });
  const text = message.length > MAX_LENGTH ? `${message.slice(0, MAX_LENGTH).toWellFormed()}…` : message;
  // An open bracket would make the text after it part of the first link.
  const title = `${plain(text).replace(/\[(?![^[]*\])/g, '(')} ${links.join(' · ')}`;
  const options = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  void vscode.window.withProgress(options, async (progress, cancellation) => {
    progress.report({ increment: 100 });
    cancellation.onCancellationRequested(close);
    const timer = setTimeout(close, MAX_SHOWN_MS);
    await closed;
    clearTimeout(timer);
    vscode.Disposable.from(...held).dispose();
  });
  return { dispose: close };
}

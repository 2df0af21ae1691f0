import { type FSWatcher, watch } from 'node:fs';
import * as vscode from 'vscode';
import { messageOf } from '../core/errors.ts';
import type { Logger } from '../platform/log.ts';

/** Names each file that any window changes in the shared folder. */
export function watchStorage(directory: string, log: Logger) {
  const changed = new vscode.EventEmitter<string>();
  const warn = (error: unknown) => log.warn(`Changes by other windows will show late: ${messageOf(error)}`);
  let watcher: FSWatcher | undefined;
  try {
    watcher = watch(directory, (_, file) => file && changed.fire(file)).on('error', warn);
  } catch (error) {
    // Linux runs out of watches in large workspaces.
    warn(error);
  }
  return { onDidChange: changed.event, dispose: () => watcher?.close() };
}

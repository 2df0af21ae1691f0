import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import { digest } from '../core/digest.ts';
import { messageOf } from '../core/errors.ts';
import { readStored, writeStored } from '../platform/files.ts';
import type { Services } from './services.ts';
import { writeSetting } from './settings.ts';

const SIGNAL_FILE = 'settings-changed.json';
/** Time for an editor that follows the settings file to do so by itself. */
const GRACE_MS = 200;

/**
 * Makes every window read the settings again after a change in one. code-server does not, and the window that serves
 * the gateway would go on sending a newly pinned or locked folder's code to the old provider.
 */
export function syncSettings({ storageDir, log }: Services, onFileChange: vscode.Event<string>): vscode.Disposable {
  const path = join(storageDir, SIGNAL_FILE);
  const fingerprint = () => digest(JSON.stringify(vscode.workspace.getConfiguration('switchboard')), 16);
  const warn = (error: unknown) => log.warn(`The windows' settings may differ until a reload: ${messageOf(error)}`);
  // A window that merely follows stays quiet, or it could overwrite the signal of a later change.
  let rereading = 0;
  const catchUp = async () => {
    await delay(GRACE_MS);
    if ((await readStored<{ fingerprint: string }>(path))?.fingerprint === fingerprint()) return;
    rereading++;
    // Removing a setting that does not exist writes nothing, yet has the editor read the file.
    await writeSetting('none', undefined).finally(() => rereading--);
  };
  return vscode.Disposable.from(
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (rereading > 0 || !event.affectsConfiguration('switchboard')) return;
      writeStored(path, { fingerprint: fingerprint() }).catch(warn);
    }),
    onFileChange((file) => file === SIGNAL_FILE && catchUp().catch(warn)),
  );
}

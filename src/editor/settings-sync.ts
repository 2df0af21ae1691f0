import { renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import { digest } from '../core/digest.ts';
import { messageOf } from '../core/errors.ts';
import { asObject, isObject, type JsonObject } from '../core/json.ts';
import { OWNER_ONLY, readStored, stampOf } from '../platform/files.ts';
import { SETTINGS } from '../providers/settings/schema.ts';
import { within } from './deadline.ts';
import type { Services } from './services.ts';
import { readSetting, writeSetting } from './settings.ts';

const SIGNAL_FILE = 'settings-changed.json';
/** Time for an editor that follows the settings file to do so by itself. */
const GRACE_MS = 200;
/** How long a request waits for the window to read its settings again. */
const ANSWER_LIMIT_MS = 1000;

interface Signal {
  fingerprint: string;
  values?: JsonObject;
}

const ownValues = (): JsonObject => Object.fromEntries(Object.keys(SETTINGS).map((name) => [name, readSetting(name)]));
const ownFingerprint = () => digest(JSON.stringify(ownValues()), 16);

/**
 * Puts a change of settings in force in whichever window serves the gateway, before its next request. code-server does
 * not tell other windows, and one that has lost its browser tab cannot read the settings at all.
 */
export function syncSettings(
  { storageDir, log, state }: Services,
  onFileChange: vscode.Event<string>,
): vscode.Disposable {
  const path = join(storageDir, SIGNAL_FILE);
  const warn = (error: unknown) => log.warn(`The windows' settings may differ until a reload: ${messageOf(error)}`);
  const fileVersion = () => stampOf(statSync(path, { throwIfNoEntry: false }));
  let seen = fileVersion();
  let caughtUp = Promise.resolve();
  let isBorrowing = false;

  /** Synchronous, so that nothing on the screen shows the change before the gateway can know of it. */
  function announce(): void {
    const values = ownValues();
    // A broken entry may hold a misplaced key.
    const providers = Object.entries(asObject(values.providers)).filter(
      ([id]) => !state.settings.brokenProviders.has(id),
    );
    const signal: Signal = {
      fingerprint: ownFingerprint(),
      values: { ...values, providers: Object.fromEntries(providers) },
    };
    const temporary = `${path}.${process.pid}`;
    try {
      writeFileSync(temporary, JSON.stringify({ version: 1, ...signal }), { mode: OWNER_ONLY });
      renameSync(temporary, path);
    } catch (error) {
      warn(error);
    }
  }

  function returnToOwn(): void {
    if (isBorrowing) state.reload(readSetting);
    isBorrowing = false;
  }

  async function follow(): Promise<void> {
    const { fingerprint, values } = (await readStored<Signal>(path)) ?? {};
    if (fingerprint === ownFingerprint()) return returnToOwn();
    // Removing a setting that does not exist writes nothing, yet has the editor read the file.
    const reread = writeSetting('none', undefined).then(returnToOwn);
    const hasAnswered = reread.then(() => true, warn);
    if ((await within(ANSWER_LIMIT_MS, hasAnswered, () => false)) || !isObject(values)) return;
    isBorrowing = true;
    state.reload((name) => values[name]);
  }

  // The settings may have been edited while only a silent window was open.
  void readStored<Signal>(path).then((signal) => signal?.fingerprint === ownFingerprint() || announce());

  // The watcher can be late or absent, so each request looks for itself.
  state.catchUp = () => {
    const version = fileVersion();
    if (version !== seen) caughtUp = caughtUp.then(follow).catch(warn);
    seen = version;
    return caughtUp;
  };

  return vscode.Disposable.from(
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('switchboard') && announce()),
    onFileChange((file) => file === SIGNAL_FILE && delay(GRACE_MS).then(state.catchUp).catch(warn)),
  );
}

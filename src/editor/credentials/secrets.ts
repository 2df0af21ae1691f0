import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type * as vscode from 'vscode';
import { asCount, asObject, isObject, type JsonObject, tryParseJson } from '../../core/json.ts';
import { editFile, OWNER_ONLY, stampOf } from '../../platform/files.ts';

const CHANGES_FILE = 'secret-changes.json';
/** How long a change can go unnoticed when it is made in a window on another machine. */
const LIFE_MS = 60_000;

interface Secret {
  value?: JsonObject;
  /** Another window has changed it since. A browser tab reads the storage only when it loads. */
  isOutdated: boolean;
}

const changesIn = (text: string) => asObject(asObject(tryParseJson(text)).changes);

/**
 * The editor's secret storage, without a round trip to the window on every request; in a remote session that crosses
 * the network. Not every editor tells its other windows of a change, so a file notes when each secret last changed.
 */
export class Secrets {
  private readonly path: string;
  private file: { stamp?: string; changes: JsonObject } = { changes: {} };
  private known = new Map<string, Secret & { readAt: number }>();
  /** What the storage lacks of these is not for want of a reload: it is another browser's, or was emptied. */
  private readonly earlierChanges: JsonObject;

  constructor(
    private readonly storage: Pick<vscode.SecretStorage, 'get' | 'store' | 'delete'>,
    storageDir: string,
    private readonly now = Date.now,
  ) {
    this.path = join(storageDir, CHANGES_FILE);
    this.earlierChanges = this.changes();
  }

  async get(name: string): Promise<Secret> {
    const change = asObject(this.changes()[name]);
    const { known } = this;
    const readAt = this.now();
    const last = known.get(name);
    if (last && Math.abs(readAt - last.readAt) < LIFE_MS) return last;

    const stored = tryParseJson((await this.storage.get(name)) ?? '');
    const value = isObject(stored) ? stored : undefined;
    const hasChange = value ? asCount(value.changedAt) >= asCount(change.at) : change.isDeletion === true;
    const isOutdated = !hasChange && change.at !== asObject(this.earlierChanges[name]).at;
    if (!isOutdated) known.set(name, { value, isOutdated, readAt });
    return { value, isOutdated };
  }

  async isAnyOutdated(): Promise<boolean> {
    const secrets = await Promise.all(Object.keys(this.changes()).map((name) => this.get(name)));
    return secrets.some(({ isOutdated }) => isOutdated);
  }

  /** Without a value, deletes the secret. */
  async set(name: string, value?: object): Promise<void> {
    const at = Math.max(this.now(), asCount(asObject(this.changes()[name]).at) + 1);
    await (value ? this.storage.store(name, JSON.stringify({ ...value, changedAt: at })) : this.storage.delete(name));
    this.forget();
    const note = (text: string) =>
      JSON.stringify({ version: 1, changes: { ...changesIn(text), [name]: { at, isDeletion: !value } } });
    await editFile(this.path, note, OWNER_ONLY);
  }

  /** A new map, so that a read which is under way is forgotten too. */
  forget(): void {
    this.known = new Map();
  }

  private changes(): JsonObject {
    try {
      const stats = statSync(this.path, { throwIfNoEntry: false });
      const stamp = stats && stampOf(stats);
      if (stamp === this.file.stamp) return this.file.changes;
      this.file = { stamp, changes: changesIn(readFileSync(this.path, 'utf8')) };
    } catch {
      this.file = { changes: {} };
    }
    this.forget();
    return this.file.changes;
  }
}

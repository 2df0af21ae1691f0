import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type * as vscode from 'vscode';
import { writeStored } from '../codex/files.ts';

const SIGNAL_FILE = 'secrets-changed.json';
/** Time for a change to reach every window's copy of the storage. */
const SETTLE_MS = 3000;
/** How long a change can go unnoticed when it is made in a window on another machine. */
const LIFE_MS = 60_000;

/**
 * The editor's secret storage, without a round trip to the window on every request; in a remote session that crosses
 * the network. Not every editor tells its other windows of a change, so a file does.
 */
export class SecretCache {
  private readonly known = new Map<string, { value?: string; readAt: number }>();
  private readonly signalPath: string;
  private signal?: string;
  private changedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly storage: Pick<vscode.SecretStorage, 'get' | 'store' | 'delete'>,
    storageDir: string,
    private readonly now = Date.now,
  ) {
    this.signalPath = join(storageDir, SIGNAL_FILE);
  }

  async get(name: string): Promise<string | undefined> {
    const stats = statSync(this.signalPath, { throwIfNoEntry: false });
    const signal = stats && `${stats.ino} ${stats.mtimeMs}`;
    if (signal !== this.signal) this.forget();
    this.signal = signal;
    const readAt = this.now();
    const known = this.known.get(name);
    if (known && known.readAt > this.changedAt + SETTLE_MS && Math.abs(readAt - known.readAt) < LIFE_MS)
      return known.value;
    const value = await this.storage.get(name);
    this.known.set(name, { value, readAt });
    return value;
  }

  /** Without a value, deletes the secret. */
  async set(name: string, value?: string): Promise<void> {
    await (value === undefined ? this.storage.delete(name) : this.storage.store(name, value));
    this.forget();
    await writeStored(this.signalPath, { change: randomUUID() });
  }

  forget(): void {
    this.known.clear();
    this.changedAt = this.now();
  }
}

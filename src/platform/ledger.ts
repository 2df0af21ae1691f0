import { appendFile, mkdir, readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import { MB } from '../core/limits.ts';
import { editFile, OWNER_ONLY } from './files.ts';
import type { Logger } from './log.ts';

/** Past this, the older half goes. */
const MAX_BYTES = MB;

export interface LedgerOptions {
  /** Without one, a ledger lives in memory only. */
  stateDir?: string;
  log: Pick<Logger, 'warn'>;
}

const sizeOf = async (path: string) => (await stat(path).catch(() => undefined))?.size ?? 0;

/**
 * Short texts by key, in a file of "key value" lines that several processes add to.
 * When the file cannot be used, it warns and carries on from memory.
 */
export class Ledger {
  private readonly values = new Map<string, string>();
  private readonly path?: string;
  /** How much of the file is in `#values`. */
  private knownBytes = 0;
  private untilTrim = 0;
  private working = Promise.resolve();
  private hasWarned = false;

  constructor(
    name: string,
    private readonly options: LedgerOptions,
  ) {
    this.path = options.stateDir && join(options.stateDir, name);
  }

  /** What this process has set or loaded. */
  get(key: string): string | undefined {
    return this.values.get(key);
  }

  /** Settles once the line is in the file. A key has no space, and neither has a line break. */
  async set(key: string, value: string): Promise<void> {
    if (this.values.get(key) === value) return;
    this.values.set(key, value);
    await this.inTurn(async (path) => {
      await this.append(path, `${key} ${value}\n`);
      // A load that was under way has brought back the file's older value.
      this.values.set(key, value);
    });
  }

  /** Reads what earlier and other processes have added. */
  load(): Promise<void> {
    return this.inTurn(async (path) => {
      const size = await sizeOf(path);
      if (size === 0 || size === this.knownBytes) return;
      for (const [, key = '', value = ''] of (await readFile(path, 'utf8')).matchAll(/^(\S+) ([^\n]+)\n/gm))
        this.values.set(key, value);
      this.knownBytes = size;
    });
  }

  private inTurn(work: (path: string) => Promise<void>): Promise<void> {
    const path = this.path;
    if (path) this.working = this.working.then(() => work(path)).catch((error) => this.warn(error));
    return this.working;
  }

  private warn(error: unknown): void {
    if (!this.hasWarned) this.options.log.warn(`${this.path} is kept in memory only: ${messageOf(error)}`);
    this.hasWarned = true;
  }

  private async append(path: string, line: string): Promise<void> {
    const bytes = Buffer.byteLength(line);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    if (this.untilTrim <= 0) await this.trim(path);
    await appendFile(path, line, { mode: OWNER_ONLY });
    this.knownBytes += bytes;
    this.untilTrim -= bytes;
  }

  private async trim(path: string): Promise<void> {
    this.untilTrim = MAX_BYTES / 16;
    if ((await sizeOf(path)) <= MAX_BYTES) return;
    await editFile(path, (text) => text.slice(text.indexOf('\n', text.length / 2) + 1));
    // A map keeps the order in which keys were first set.
    for (const key of [...this.values.keys()].slice(0, this.values.size >> 1)) this.values.delete(key);
    this.knownBytes = 0;
  }
}

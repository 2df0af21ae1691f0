import { appendFile, mkdir, readFile, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { MB } from '../core/limits.ts';
import { editFile, OWNER_ONLY } from './files.ts';

/** Past this, the older half goes. */
const MAX_BYTES = MB;

const sizeOf = async (path: string) => (await stat(path).catch(() => undefined))?.size ?? 0;

/** Short texts by key, in a file of "key value" lines that several processes add to. With no path, in memory only. */
export class Ledger {
  readonly #values = new Map<string, string>();
  /** How much of the file is in `#values`. */
  #knownBytes = 0;
  #untilTrim = 0;
  #saving: Promise<unknown> = Promise.resolve();

  constructor(private readonly path?: string) {}

  /** What this process has set or loaded. */
  get(key: string): string | undefined {
    return this.#values.get(key);
  }

  /** Settles once the line is in the file. A key has no space, and neither has a line break. */
  async set(key: string, value: string): Promise<void> {
    if (this.#values.get(key) === value) return;
    this.#values.set(key, value);
    const saved = this.#saving.then(() => this.#append(`${key} ${value}\n`));
    this.#saving = saved.catch(() => {});
    await saved;
  }

  /** Reads what earlier and other processes have added. */
  async load(): Promise<void> {
    await this.#saving;
    if (!this.path) return;
    const size = await sizeOf(this.path);
    if (size === this.#knownBytes) return;
    for (const [, key = '', value = ''] of (await readFile(this.path, 'utf8')).matchAll(/^(\S+) ([^\n]+)\n/gm))
      this.#values.set(key, value);
    this.#knownBytes = size;
  }

  async #append(line: string): Promise<void> {
    const { path } = this;
    if (!path) return;
    const bytes = Buffer.byteLength(line);
    if (this.#untilTrim <= 0) await this.#trim(path);
    await appendFile(path, line, { mode: OWNER_ONLY });
    this.#knownBytes += bytes;
    this.#untilTrim -= bytes;
  }

  async #trim(path: string): Promise<void> {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    this.#untilTrim = MAX_BYTES / 16;
    if ((await sizeOf(path)) <= MAX_BYTES) return;
    await editFile(path, (text) => text.slice(text.indexOf('\n', text.length / 2) + 1));
    // A map keeps the order in which keys were first set.
    for (const key of [...this.#values.keys()].slice(0, this.#values.size >> 1)) this.#values.delete(key);
    this.#knownBytes = 0;
  }
}

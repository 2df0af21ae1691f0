import { appendFile, mkdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { intercept, type Sink } from '../core/call.ts';
import type { Item, Reasoning } from '../core/conversation.ts';
import { asObject, asText } from '../core/json.ts';
import { MB } from '../core/limits.ts';
import { editFile, OWNER_ONLY, readText } from '../platform/files.ts';

/** About 20,000 lines. Past it, the older half goes. */
const MAX_BYTES = MB;

/** The end of a ciphertext is its signature, which tells it from any other. */
const keyOf = ({ state }: Reasoning): string => asText(asObject(state).encrypted_content).slice(-32);

/**
 * OpenAI's reasoning is stored in the thread as it came, so that plain Codex can carry on. That leaves no room to name
 * its issuer, so this file does, in lines of "key issuer". Without a line, it counts as plain Codex's own.
 */
export class Issuers {
  readonly #byKey = new Map<string, string>();
  readonly #path?: string;
  /** How much of the file is in `#byKey`. Another window may have added more. */
  #knownBytes = 0;
  #saving: Promise<void> = Promise.resolve();

  constructor(
    stateDir: string | undefined,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.#path = stateDir && join(stateDir, 'issuers.txt');
  }

  /** Settles when all that has been recorded is on disk. */
  get saved(): Promise<void> {
    return this.#saving;
  }

  /** A sink that records the issuer of each plain reasoning item on its way to `sink`. */
  watch(sink: Sink): Sink {
    return intercept(sink, (event) => {
      if (event.type === 'item' && event.plain && event.item.type === 'reasoning') this.#record(event.item);
      sink.emit(event);
    });
  }

  #record(item: Reasoning): void {
    const key = keyOf(item);
    if (!key || !item.issuer) return;
    this.#byKey.set(key, item.issuer);
    this.#saving = this.#saving.then(() => this.#append(`${key} ${item.issuer}\n`)).catch(this.onFailure);
  }

  /** Gives the unmarked reasoning among `items` its issuer. */
  async mark(items: readonly Item[]): Promise<void> {
    const unmarked = items.filter((item) => item.type === 'reasoning' && !item.issuer && keyOf(item)) as Reasoning[];
    if (unmarked.some((item) => !this.#byKey.has(keyOf(item)))) await this.#load();
    for (const item of unmarked) item.issuer = this.#byKey.get(keyOf(item));
  }

  async #load(): Promise<void> {
    const size = this.#path && (await stat(this.#path).catch(() => undefined))?.size;
    if (!size || size === this.#knownBytes) return;
    const text = await readText(this.#path as string);
    for (const [, key = '', issuer = ''] of text.matchAll(/^(.+) (\w+)$/gm)) this.#byKey.set(key, issuer);
    this.#knownBytes = text.length;
  }

  async #append(line: string): Promise<void> {
    const path = this.#path;
    if (!path) return;
    if (this.#knownBytes === 0) await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await appendFile(path, line, { mode: OWNER_ONLY });
    this.#knownBytes += line.length;
    if (this.#knownBytes < MAX_BYTES) return;
    await editFile(path, (text) => text.slice(text.indexOf('\n', text.length / 2) + 1));
    this.#byKey.clear();
    await this.#load();
  }
}

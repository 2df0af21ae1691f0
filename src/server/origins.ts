import { realpath } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { digest } from '../core/digest.ts';
import { asText, tryParseJson } from '../core/json.ts';
import { Ledger, type LedgerOptions } from '../platform/ledger.ts';
import { inMainWorktree } from '../platform/worktrees.ts';

/** By folder: the same place in the main git worktree, or empty for a folder that is in no linked one. */
export type OriginMap = ReadonlyMap<string, string>;

/** A thread outlives its worktree, and the repository's pins and locks must still find it then. */
export class Origins {
  private readonly ledger: Ledger;

  constructor(options: LedgerOptions) {
    this.ledger = new Ledger('worktrees-1.txt', options);
  }

  /** `known`, with any of `folders` that it lacks. */
  async of(folders: readonly string[], known: OriginMap = new Map()): Promise<OriginMap> {
    const added = folders.filter((folder) => !known.has(folder));
    if (added.length === 0) return known;
    const origins = new Map(known);
    for (const folder of added) origins.set(folder, isAbsolute(folder) ? await this.find(folder) : '');
    return origins;
  }

  private async find(folder: string): Promise<string> {
    const key = digest(folder, 24);
    const real = await realpath(folder).catch(() => undefined);
    const origin = real && inMainWorktree(real);
    if (real && !origin) return '';
    await this.ledger.load();
    const stored = asText(tryParseJson(this.ledger.get(key) ?? ''));
    if (origin && origin !== stored) await this.ledger.set(key, JSON.stringify(origin));
    return origin ?? stored;
  }
}

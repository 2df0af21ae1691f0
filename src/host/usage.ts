import { isUtf8 } from 'node:buffer';
import { readFileSync, renameSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Activity } from '../core/activity.ts';
import { attempt, messageOf } from '../core/errors.ts';
import { asObject, tryParseJson } from '../core/json.ts';
import { editFile, OWNER_ONLY, stampOf, withLock } from '../platform/files.ts';
import type { Logger } from '../platform/log.ts';

export const USAGE_FILE = 'usage.json';
const VERSION = 1;
const KEPT_DAYS = 90;
const MAX_ROWS = 2000;
const SAVE_GAP_MS = 1000;

export interface Counts {
  requests: number;
  input: number;
  cached: number;
  output: number;
  /** US dollars, for the requests whose price was known. */
  cost: number;
  /** Requests whose price or token counts were unknown. */
  unpriced: number;
}

/** One model's counts on one local day. */
export interface UsageRow extends Counts {
  day: string;
  slug: string;
}

const COUNTS = ['requests', 'input', 'cached', 'output', 'cost', 'unpriced'] as const;

export function sum(rows: Counts[]): Counts {
  const total = { requests: 0, input: 0, cached: 0, output: 0, cost: 0, unpriced: 0 };
  for (const row of rows) for (const name of COUNTS) total[name] += row[name];
  return total;
}

/** The local date as `YYYY-MM-DD`. */
export function dayOf(time: number, daysBefore = 0): string {
  const local = new Date(time);
  const date = Date.UTC(local.getFullYear(), local.getMonth(), local.getDate() - daysBefore);
  return new Date(date).toISOString().slice(0, 10);
}

/** Counts by day and model, in a file that all windows share. A request is recorded by the window that sent it. */
export class UsageHistory {
  private readonly path: string;
  private unsaved: UsageRow[] = [];
  private saving = Promise.resolve();
  private pause?: NodeJS.Timeout;
  private stored: { version?: string; rows: UsageRow[] } = { rows: [] };
  /** The file may or may not hold `unsaved` yet, so it is not read. */
  private isWriting = false;

  constructor(
    directory: string,
    private readonly log: Logger,
  ) {
    this.path = join(directory, USAGE_FILE);
  }

  record({ state, usage, cost, slug, startedAt, firstOutputMs }: Activity): void {
    // A reply that was stopped halfway is billed, although most providers then give no counts.
    const isBilled = usage || state === 'completed' || firstOutputMs !== undefined;
    if (state === 'running' || !isBilled) return;
    const { input = 0, cached = 0, output = 0 } = usage ?? {};
    const unpriced = cost === undefined ? 1 : 0;
    this.unsaved.push({ day: dayOf(startedAt), slug, requests: 1, input, cached, output, cost: cost ?? 0, unpriced });
    // The budget must outlast a crash.
    if (cost || !this.pause) this.saveNow();
  }

  /** Settles once all that was recorded is in the file. */
  saved(): Promise<void> {
    this.saveNow();
    return this.saving;
  }

  async read(): Promise<UsageRow[]> {
    return merge(this.rows());
  }

  /** Every window's rows and this one's latest, unmerged. Synchronous, so that no row is missed or counted twice. */
  private rows(): UsageRow[] {
    const stats = this.isWriting ? undefined : statSync(this.path, { throwIfNoEntry: false });
    const version = stampOf(stats);
    if (!this.isWriting && version !== this.stored.version) {
      this.stored = { version, rows: stats ? parse(readFileSync(this.path, 'utf8')).rows : [] };
    }
    return [...this.stored.rows, ...this.unsaved];
  }

  /** As `rows`, but with what was last read when the file cannot be, which must not stop a turn. */
  knownRows(): UsageRow[] {
    return attempt(() => this.rows()) ?? [...this.stored.rows, ...this.unsaved];
  }

  private saveNow(): void {
    clearTimeout(this.pause);
    this.pause = this.unsaved.length > 0 ? setTimeout(() => this.saveNow(), SAVE_GAP_MS).unref() : undefined;
    this.saving = this.saving.then(() => this.save()).catch((error) => this.giveUp(error));
  }

  private async save(): Promise<void> {
    if (this.unsaved.length > 0) await withLock(`${this.path}.lock`, () => this.write());
  }

  private async write(): Promise<void> {
    await this.setAsideIfDamaged();
    const added = [...this.unsaved];
    const edit = (text: string) => {
      this.stored = { rows: parse(text).rows };
      this.isWriting = true;
      return JSON.stringify({ version: VERSION, rows: merge([...this.stored.rows, ...added]) });
    };
    try {
      await editFile(this.path, edit, OWNER_ONLY);
      this.unsaved.splice(0, added.length);
    } finally {
      this.isWriting = false;
    }
  }

  /** The rows stay, for the budget and for the next request's try. */
  private giveUp(error: unknown): void {
    clearTimeout(this.pause);
    this.pause = undefined;
    this.unsaved = merge(this.unsaved);
    this.log.warn(`Usage was not saved: ${messageOf(error)}`);
  }

  private async setAsideIfDamaged(): Promise<void> {
    const bytes = await readFile(this.path).catch(() => Buffer.alloc(0));
    const { rows, isWhole } = parse(bytes.toString());
    if (isWhole && isUtf8(bytes)) return;
    const aside = this.path.replace(/json$/, `damaged-${Date.now()}.json`);
    renameSync(this.path, aside);
    this.unsaved.unshift(...rows);
    this.log.warn(`${USAGE_FILE} was damaged. It is kept as ${aside}, and its ${rows.length} whole rows carry on.`);
  }
}

function merge(rows: UsageRow[]): UsageRow[] {
  const oldest = dayOf(Date.now(), KEPT_DAYS - 1);
  const merged = new Map<string, UsageRow>();
  for (const row of rows.filter(({ day }) => day >= oldest)) {
    const key = `${row.day} ${row.slug}`;
    const earlier = merged.get(key);
    merged.set(key, earlier ? { ...row, ...sum([earlier, row]) } : row);
  }
  return [...merged.values()].slice(-MAX_ROWS);
}

/** A damaged file gives the rows that are still whole. */
function parse(text: string): { rows: UsageRow[]; isWhole: boolean } {
  const { version = VERSION, rows } = asObject(tryParseJson(text.trim()));
  if (Number(version) > VERSION) throw new Error('The usage history was written by a later release of Switchboard.');
  const found: unknown[] = Array.isArray(rows) ? rows : (text.match(/\{[^{}]*\}/g) ?? []).map(tryParseJson);
  const whole = found.map(asObject).filter(isRow);
  return { rows: whole, isWhole: !text.trim() || (Array.isArray(rows) && whole.length === rows.length) };
}

function isRow(row: Record<string, unknown>): row is Record<string, unknown> & UsageRow {
  return (
    typeof row.day === 'string' && typeof row.slug === 'string' && COUNTS.every((name) => Number.isFinite(row[name]))
  );
}

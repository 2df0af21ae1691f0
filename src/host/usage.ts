import { join } from 'node:path';
import type { Activity } from '../core/activity.ts';
import { messageOf } from '../core/errors.ts';
import { asObject, asObjects, tryParseJson } from '../core/json.ts';
import { editFile, OWNER_ONLY, readText } from '../platform/files.ts';
import type { Logger } from '../platform/log.ts';

export const USAGE_FILE = 'usage.json';
const VERSION = 1;
const KEPT_DAYS = 90;
const MOST_ROWS = 2000;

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

  constructor(
    directory: string,
    private readonly log: Logger,
  ) {
    this.path = join(directory, USAGE_FILE);
  }

  record({ state, usage, cost, slug, startedAt }: Activity): void {
    if (state === 'running' || (!usage && state !== 'completed')) return;
    const { input = 0, cached = 0, output = 0 } = usage ?? {};
    const unpriced = cost === undefined ? 1 : 0;
    this.unsaved.push({ day: dayOf(startedAt), slug, requests: 1, input, cached, output, cost: cost ?? 0, unpriced });
    this.saving = this.saving
      .then(() => this.save())
      .catch((error) => this.log.warn(`Usage was not saved: ${messageOf(error)}`));
  }

  saved(): Promise<void> {
    return this.saving;
  }

  async read(): Promise<UsageRow[]> {
    return parseRows(await readText(this.path));
  }

  private async save(): Promise<void> {
    const added = this.unsaved.splice(0);
    if (added.length === 0) return;
    const edit = (text: string) => JSON.stringify({ version: VERSION, rows: merge([...parseRows(text), ...added]) });
    await editFile(this.path, edit, OWNER_ONLY);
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
  return [...merged.values()].slice(-MOST_ROWS);
}

function parseRows(text: string): UsageRow[] {
  const { version = VERSION, rows } = asObject(tryParseJson(text));
  if (version !== VERSION) throw new Error('The usage history was written by a later release of Switchboard.');
  return asObjects(rows).filter(isRow);
}

function isRow(row: Record<string, unknown>): row is Record<string, unknown> & UsageRow {
  return (
    typeof row.day === 'string' && typeof row.slug === 'string' && COUNTS.every((name) => Number.isFinite(row[name]))
  );
}

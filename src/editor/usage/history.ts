import { join } from 'node:path';
import type { Activity } from '../../core/activity.ts';
import { messageOf } from '../../core/errors.ts';
import { asObjects } from '../../core/json.ts';
import type { Logger } from '../../core/log.ts';
import { readStored, writeStored } from '../stored-file.ts';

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

/** Counts by day and model. Only the window that serves the gateway records, so the file has one writer. */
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
    const { version = VERSION, rows } = await readStored(this.path);
    if (version !== VERSION) throw new Error(`${USAGE_FILE} was written by a later release of Switchboard.`);
    return asObjects(rows).filter(isRow);
  }

  private async save(): Promise<void> {
    const added = this.unsaved.splice(0);
    if (added.length === 0) return;
    const oldest = dayOf(Date.now(), KEPT_DAYS - 1);
    const merged = new Map<string, UsageRow>();
    for (const row of [...(await this.read()), ...added]) {
      const key = `${row.day} ${row.slug}`;
      const earlier = merged.get(key);
      if (row.day >= oldest) merged.set(key, earlier ? { ...row, ...sum([earlier, row]) } : row);
    }
    const content = { version: VERSION, rows: [...merged.values()].slice(-MOST_ROWS) };
    await writeStored(this.path, content);
  }
}

function isRow(row: Record<string, unknown>): row is Record<string, unknown> & UsageRow {
  return (
    typeof row.day === 'string' && typeof row.slug === 'string' && COUNTS.every((name) => Number.isFinite(row[name]))
  );
}

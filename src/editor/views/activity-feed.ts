import { join } from 'node:path';
import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { messageOf } from '../../core/errors.ts';
import { asObject, asObjects, tryParseJson } from '../../core/json.ts';
import { editFile, OWNER_ONLY, readText } from '../../platform/files.ts';
import type { Logger } from '../../platform/log.ts';

const FILE = 'requests.json';
const VERSION = 1;
const KEPT_FINISHED = 100;
const SAVE_DELAY_MS = 1000;

/** The latest requests of every window. The finished ones outlast a reload, in a file that all windows share. */
export class ActivityFeed {
  private byId = new Map<string, Activity>();
  private readonly changed = new vscode.EventEmitter<Activity>();
  /** Not fired for those that were read from the file. */
  readonly onDidChange = this.changed.event;
  readonly loaded: Promise<void>;
  private readonly path: string;
  private due?: NodeJS.Timeout;
  private saving: Promise<void>;

  constructor(
    directory: string,
    private readonly log: Logger,
  ) {
    this.path = join(directory, FILE);
    this.loaded = this.load();
    this.saving = this.loaded;
  }

  add(activity: Activity): void {
    this.byId.set(activity.id, activity);
    for (const { id } of this.finished().slice(0, -KEPT_FINISHED)) this.byId.delete(id);
    if (activity.state !== 'running') this.due ??= setTimeout(() => this.save(), SAVE_DELAY_MS);
    this.changed.fire(activity);
  }

  newestFirst(): Activity[] {
    return [...this.byId.values()].reverse();
  }

  save(): Promise<void> {
    if (!this.due) return this.saving;
    clearTimeout(this.due);
    this.due = undefined;
    const edit = (text: string) => {
      const all = merged(this.finished().map(storable), parse(text));
      return JSON.stringify({ version: VERSION, requests: [...all.values()].slice(-KEPT_FINISHED) });
    };
    this.saving = this.saving
      .then(() => editFile(this.path, edit, OWNER_ONLY))
      .catch((error) => this.log.warn(`Recent requests were not saved: ${messageOf(error)}`));
    return this.saving;
  }

  private async load(): Promise<void> {
    const stored = parse(await readText(this.path).catch(() => ''));
    this.byId = merged(stored, [...this.byId.values()]);
  }

  private finished(): Activity[] {
    return [...this.byId.values()].filter(({ state }) => state !== 'running');
  }
}

function merged(...lists: Activity[][]): Map<string, Activity> {
  const oldestFirst = lists.flat().sort((a, b) => a.startedAt - b.startedAt);
  return new Map(oldestFirst.map((activity) => [activity.id, activity]));
}

/** Without a provider's words, and without what holds only while its gateway or its Codex runs. */
const storable = ({ stay, named, error, ...rest }: Activity): Activity => ({
  ...rest,
  error: error && { ...error, message: error.summary },
});

function parse(text: string): Activity[] {
  const { version, requests } = asObject(tryParseJson(text));
  const isWhole = ({ id, slug, startedAt }: Partial<Activity>) => id && typeof slug === 'string' && startedAt;
  return version === VERSION ? ((asObjects(requests) as Partial<Activity>[]).filter(isWhole) as Activity[]) : [];
}

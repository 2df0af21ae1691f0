import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';

const KEPT_FINISHED = 100;

/** The latest requests of every window, in memory only. */
export class ActivityFeed {
  private readonly byId = new Map<string, Activity>();
  private readonly changed = new vscode.EventEmitter<Activity>();
  readonly onDidChange = this.changed.event;

  add(activity: Activity): void {
    this.byId.set(activity.id, activity);
    const finished = this.newestFirst().filter(({ state }) => state !== 'running');
    for (const { id } of finished.slice(KEPT_FINISHED)) this.byId.delete(id);
    this.changed.fire(activity);
  }

  newestFirst(): Activity[] {
    return [...this.byId.values()].reverse();
  }
}

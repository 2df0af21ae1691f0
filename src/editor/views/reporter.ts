import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { claim } from '../../platform/files.ts';
import { isInWindow } from '../workspace.ts';

const HEAD_START_MS = 200;
const CLAIM_MS = 10_000;

/** Every window hears of a request. The first to claim `topic` reports it, and the thread's own has a head start. */
export async function isOursToReport(directory: string, topic: string, { id, cwd }: Activity): Promise<boolean> {
  if (!isInWindow(cwd)) await delay(vscode.window.state.focused ? HEAD_START_MS : 2 * HEAD_START_MS);
  const marker = join(directory, `reported-${topic}-${encodeURIComponent(id)}`);
  const isFirst = await claim(marker).catch(() => true);
  if (isFirst) setTimeout(() => rm(marker).catch(() => undefined), CLAIM_MS);
  return isFirst;
}

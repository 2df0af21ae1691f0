import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { claim, writeStored } from '../../platform/files.ts';

/** Tells the shim about its editor, and marks a folder on PATH as a shim's. */
export const LAUNCH_FILE = 'switchboard-launch.json';
/** For the scripts, which cannot read that file. */
export const LOCKS_MARKER = 'has-locks';

export interface FolderRules {
  pins: string[];
  locks: string[];
  locksEverything: boolean;
}

export interface Launch {
  home: string;
  editor: string;
  /** A model, pin or lock was set when the editor last ran. */
  active: boolean;
  /** Switchboard is off, but for pins and locks. */
  rulesOnly?: boolean;
  /** Kept here, since locks hold while the editor is closed too. */
  rules?: FolderRules;
  codexExtensionPath?: string;
}

export const hasLocks = (rules?: FolderRules): boolean => !!rules && (rules.locksEverything || rules.locks.length > 0);

export async function writeLaunch(folder: string, launch: Launch): Promise<void> {
  await writeStored(join(folder, LAUNCH_FILE), launch);
  await (hasLocks(launch.rules) ? claim(join(folder, LOCKS_MARKER)) : rm(join(folder, LOCKS_MARKER), { force: true }));
}

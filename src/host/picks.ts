// Picking the chosen model again changes no setting, so the window that serves the gateway learns of it from a file.
import { join } from 'node:path';
import { readStored, writeStored } from '../platform/files.ts';

export const PICK_FILE = 'last-pick.json';

export const notePick = (directory: string): Promise<void> =>
  writeStored(join(directory, PICK_FILE), { at: Date.now() });

export const lastPickAt = async (directory: string): Promise<number> =>
  (await readStored<{ at?: number }>(join(directory, PICK_FILE)))?.at ?? 0;

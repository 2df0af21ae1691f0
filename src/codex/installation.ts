import { createReadStream } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { digest } from '../core/digest.ts';
import { readStored, writeStored } from '../platform/files.ts';
import { removeTable, settleConfig } from './config/index.ts';
import { sharedPath } from './home.ts';
import { currentLeases, removeLease } from './presence/leases.ts';
import { PROVIDER_ID } from './provider-table.ts';
import { removeBypass } from './proxy-bypass.ts';
import { Profiles } from './shim/profile.ts';

/** Where one editor has left files. */
export interface Installation {
  home: string;
  editor: string;
  shimFolder: string;
}

const notesFolder = (distPath: string): string => join(distPath, 'installations');

/** The uninstall hook is told nothing and may lack the user's CODEX_HOME, so it finds this beside its own file. */
export const noteInstallation = (distPath: string, installation: Installation): Promise<void> =>
  writeStored(join(notesFolder(distPath), `${digest(installation.editor + installation.home, 8)}.json`), installation);

export async function notedInstallations(distPath: string): Promise<Installation[]> {
  const names = await readdir(notesFolder(distPath)).catch(() => []);
  const notes = await Promise.all(names.map((name) => readStored<Installation>(join(notesFolder(distPath), name))));
  return notes.filter((note) => note !== undefined);
}

/** Read from the files, since the hook may have no Codex on its PATH. A thread's first line names its provider. */
async function hasOurThreads(home: string): Promise<boolean> {
  for (const folder of ['sessions', 'archived_sessions'].map((name) => join(home, name))) {
    const names = await readdir(folder, { recursive: true }).catch(() => []);
    for (const name of names
      .filter((each) => each.endsWith('.jsonl'))
      .sort()
      .reverse()) {
      const start = await text(createReadStream(join(folder, name), { end: 4096 })).catch(() => '');
      if (start.includes(`"model_provider":"${PROVIDER_ID}"`)) return true;
    }
  }
  return false;
}

/** Removes one editor's files, and the shared ones too when no other editor uses this Codex home. */
export async function uninstall({ home, editor, shimFolder }: Installation): Promise<void> {
  const ownLeases = (await currentLeases(home)).filter((lease) => lease.editor === editor);
  await Promise.all(ownLeases.map(({ id }) => removeLease(home, id)));
  await rm(shimFolder, { recursive: true, force: true });
  for (const profiles of await Profiles.allOf(home, editor)) await profiles.remove();
  await settleConfig(home);
  if (await Profiles.existIn(home)) return;
  // The table's notice tells how to go on with them. Where the user never let us edit config.toml, there is none.
  if (!(await hasOurThreads(home))) await removeTable(home);
  await removeBypass(home);
  await rm(sharedPath(home), { recursive: true, force: true });
}

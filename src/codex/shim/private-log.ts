import { appendFile, chmod, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { OWNER_ONLY } from '../../platform/files.ts';

/** An older Codex logs its provider's headers, our token among them, to a database that anyone may read. */
export async function makeLogPrivate(home: string): Promise<void> {
  // SQLite takes an empty file for a new database, and gives its journal the same mode.
  await appendFile(join(home, 'logs_2.sqlite'), '', { mode: OWNER_ONLY });
  const logs = (await readdir(home)).filter((name) => /^logs_\d+\.sqlite/.test(name));
  // A journal goes when its Codex ends.
  await Promise.allSettled(logs.map((name) => chmod(join(home, name), OWNER_ONLY)));
}

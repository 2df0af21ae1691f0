// How config.toml is read and replaced. It is the user's, and other programs write it without taking our lock.
import { copyFileSync, linkSync, readFileSync, renameSync } from 'node:fs';
import { chown, copyFile, mkdir, open, readdir, realpath, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/errors.ts';
import { TOKEN_HEADER } from '../../core/provider/index.ts';
import { assertUnchanged, editFile, OWNER_ONLY, overwrite, readText } from '../../platform/files.ts';
import { configPath, sharedPath } from '../home.ts';
import { TomlDocument } from '../toml.ts';

const MAX_BACKUPS = 10;
const TOKEN_VALUE = new RegExp(`(${TOKEN_HEADER}["']?[ \\t]*=[ \\t]*["'])([^"'*\\n]+)`, 'g');

const backupFolder = (home: string): string => sharedPath(home, 'backups');
const draftOf = (target: string): string => `${target}.switchboard-draft`;

/** Codex adds a table for every project, skill and hook, and parsing them all would stall the editor. */
export const parseConfig = (text: string): TomlDocument => TomlDocument.skim(text, 'model_providers');

export async function readConfig(home: string): Promise<TomlDocument> {
  try {
    return parseConfig(await readText(configPath(home)));
  } catch (cause) {
    throw new Error(`${configPath(home)}: ${messageOf(cause)}`, { cause });
  }
}

/** Call with the home's lock held. A file that is absent or empty gets `patienceMs` to come back from a save. */
export async function editConfigFile(
  home: string,
  patienceMs: number,
  edit: (text: string) => Promise<string>,
): Promise<void> {
  const deadline = performance.now() + patienceMs;
  async function read(path: string): Promise<string> {
    for (; ; await sleep(25)) {
      const text = await readText(path);
      if (text || performance.now() > deadline) return text;
    }
  }
  await tidy(home);
  try {
    await editFile(configPath(home), edit, OWNER_ONLY, { read, replace: (...change) => replace(home, ...change) });
  } finally {
    await tidy(home);
  }
}

async function replace(home: string, path: string, before: string, after: string): Promise<void> {
  const target = await realpath(path);
  const { nlink, uid, gid } = await stat(target);
  const time = new Date().toISOString().replaceAll(':', '-');
  const backup = join(backupFolder(home), `config-${time}-${process.hrtime.bigint()}.toml`);
  await mkdir(backupFolder(home), { recursive: true, mode: 0o700 });
  if (nlink > 1) {
    await copyFile(target, backup);
    return overwrite(target, before, after, OWNER_ONLY);
  }
  await writeFile(draftOf(target), after, { mode: OWNER_ONLY, flush: true });
  await chown(draftOf(target), uid, gid).catch(() => {});
  try {
    // A link also catches what a program that still has the old file open writes later.
    linkSync(target, backup);
  } catch {
    copyFileSync(target, backup);
  }
  try {
    // No system renames on a condition. Without a turn of the event loop, the gap is microseconds.
    assertUnchanged(before, readFileSync(target, 'utf8'));
    renameSync(draftOf(target), target);
  } catch (error) {
    await rm(backup);
    throw error;
  }
}

/** Leaves no token outside config.toml, even after a process was killed in the middle of an edit. */
async function tidy(home: string): Promise<void> {
  await rm(draftOf(await realpath(configPath(home)).catch(() => configPath(home))), { force: true });
  const names = await readdir(backupFolder(home)).catch(() => []);
  for (const [age, name] of names.sort().reverse().entries()) {
    const backup = join(backupFolder(home), name);
    // One that has another link is still config.toml itself.
    if (age >= MAX_BACKUPS || (await stat(backup)).nlink > 1) await rm(backup);
    else await maskTokens(backup);
  }
}

async function maskTokens(path: string): Promise<void> {
  const file = await open(path, 'r+');
  try {
    for (const { 1: key = '', 2: token = '', index } of (await file.readFile('latin1')).matchAll(TOKEN_VALUE)) {
      await file.write('*'.repeat(token.length), index + key.length);
    }
  } finally {
    await file.close();
  }
}

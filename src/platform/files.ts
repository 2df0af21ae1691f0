import {
  appendFileSync,
  closeSync,
  fsync,
  ftruncateSync,
  openSync,
  readFileSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { access, appendFile, chmod, constants, mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { messageOf } from '../core/errors.ts';
import { isObject, tryParseJson } from '../core/json.ts';
import { isRunning } from './process.ts';

export const OWNER_ONLY = 0o600;
const ATTEMPTS = 20;
const STALE_LOCK_MS = 10_000;
/** Another program saved the file first or, on Windows, has it open. */
const RETRY_CODES = ['ECHANGED', ...(process.platform === 'win32' ? ['EPERM', 'EBUSY', 'EACCES'] : [])];

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? '';
const makeParent = (path: string) => mkdir(dirname(path), { recursive: true, mode: 0o700 });

/** A missing file reads as empty. Bytes that are not UTF-8 throw, because writing them back would change them. */
export async function readText(path: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(await readFile(path));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return '';
    throw error;
  }
}

/** For a file that takes more care than ours do. `replace` calls `assertUnchanged` as late as it can. */
interface FileAccess {
  read(path: string): Promise<string>;
  replace(path: string, before: string, after: string): Promise<void>;
}

/** Replaces a file with `edit` of its text, atomically. When someone else saves it meanwhile, their text is edited. */
export async function editFile(
  path: string,
  edit: (text: string) => string | Promise<string>,
  mode?: number,
  file: FileAccess = { read: readText, replace: (...change) => replace(...change, mode) },
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      const before = await file.read(path);
      const after = await edit(before);
      if (after === before) return;
      await makeParent(path);
      // This creates the target of a dangling symbolic link, and fails on a file that its owner made read-only.
      await appendFile(path, '', { mode: OWNER_ONLY });
      return await file.replace(path, before, after);
    } catch (error) {
      if (attempt === ATTEMPTS || !RETRY_CODES.includes(codeOf(error))) {
        throw new Error(`${path} was left as it is: ${messageOf(error)}`, { cause: error });
      }
      await sleep(attempt * 10 * Math.random());
    }
  }
}

export function assertUnchanged(before: string, now: string): void {
  if (now !== before) throw Object.assign(new Error('it keeps changing'), { code: 'ECHANGED' });
}

async function replace(path: string, before: string, after: string, mode?: number): Promise<void> {
  if ((await stat(path)).nlink > 1) return overwrite(path, before, after, mode);
  const { default: writeFileAtomic } = await import('write-file-atomic');
  // The slow write and flush happen in the hook, so that the check comes just before the rename.
  const tmpfileCreated = async (draft: string) => {
    await writeFile(draft, after, { flush: true });
    assertUnchanged(before, await readText(path));
  };
  await writeFileAtomic(path, '', { mode, fsync: false, tmpfileCreated });
}

/** For a file that a rename would part from its hard links. It grows first, so a full disk changes none of its bytes. */
export async function overwrite(path: string, before: string, after: string, mode?: number): Promise<void> {
  if (mode) await chmod(path, mode);
  const [size, bytes] = [Buffer.byteLength(before), Buffer.from(after)];
  const fd = openSync(path, 'r+');
  try {
    assertUnchanged(before, readFileSync(path, 'utf8'));
    try {
      // Blank lines leave the file valid if the process ends here.
      appendFileSync(path, '\n'.repeat(Math.max(0, bytes.length - size)));
    } catch (error) {
      ftruncateSync(fd, size);
      throw error;
    }
    writeFileSync(fd, bytes);
    ftruncateSync(fd, bytes.length);
    await promisify(fsync)(fd);
  } finally {
    closeSync(fd);
  }
}

/** Removes what a process that was killed in the middle of `editFile` left beside one of our own files. */
export async function removeDrafts(path: string): Promise<void> {
  const names = await readdir(dirname(path)).catch(() => []);
  const drafts = names.filter((name) => /^(.*)\.\d+$/.exec(name)?.[1] === basename(path));
  await Promise.all(drafts.map((name) => rm(join(dirname(path), name), { force: true })));
}

/** One of our own files. A missing or damaged one reads as `undefined`. */
export async function readStored<T>(path: string): Promise<T | undefined> {
  const value = tryParseJson(await readFile(path, 'utf8').catch(() => ''));
  return isObject(value) ? (value as T) : undefined;
}

export const writeStored = (path: string, value: object): Promise<void> =>
  editFile(path, () => `${JSON.stringify({ version: 1, ...value }, null, 2)}\n`, OWNER_ONLY);

/** Creates a file unless it exists. Of several processes that try at once, one gets `true`. */
export async function claim(path: string, text = ''): Promise<boolean> {
  await makeParent(path);
  try {
    await writeFile(path, text, { flag: 'wx' });
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}

export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  while (!(await claim(path, String(process.pid)))) {
    if (await isAbandoned(path)) await rm(path, { force: true });
    else await sleep(15);
  }
  try {
    return await work();
  } finally {
    await rm(path, { force: true });
  }
}

async function isAbandoned(lock: string): Promise<boolean> {
  try {
    if (Math.abs(Date.now() - (await stat(lock)).mtimeMs) > STALE_LOCK_MS) return true;
    const holder = Number(await readText(lock));
    return holder > 0 && !isRunning(holder);
  } catch {
    return false;
  }
}

export const isExecutable = (path: string): Promise<boolean> =>
  Promise.all([stat(path), access(path, constants.X_OK)]).then(
    ([stats]) => stats.isFile(),
    () => false,
  );

/** Changes when the file is written or replaced. */
export const stampOf = (stats?: Stats): string => `${stats?.ino} ${stats?.mtimeMs} ${stats?.size}`;

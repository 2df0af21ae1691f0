import { access, appendFile, chmod, constants, mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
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

/** Replaces a file with `edit` of its text, atomically. When someone else saves it meanwhile, their text is edited. */
export async function editFile(
  path: string,
  edit: (text: string) => string | Promise<string>,
  mode?: number,
): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      const before = await readText(path);
      const after = await edit(before);
      if (after !== before) await replace(path, before, after, mode);
      return;
    } catch (error) {
      if (attempt === ATTEMPTS || !RETRY_CODES.includes(codeOf(error))) {
        throw new Error(`${path} was left as it is: ${messageOf(error)}`);
      }
      await sleep(attempt * 10 * Math.random());
    }
  }
}

async function replace(path: string, before: string, after: string, mode?: number): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  await makeParent(path);
  // This creates the target of a dangling symbolic link, and fails on a file that its owner made read-only.
  await appendFile(path, '', { mode: OWNER_ONLY });
  const ensureUnchanged = async () => {
    if ((await readText(path)) !== before) throw Object.assign(new Error('it keeps changing'), { code: 'ECHANGED' });
  };
  if ((await stat(path)).nlink > 1) {
    // A rename would part the file from its hard links.
    if (mode) await chmod(path, mode);
    await ensureUnchanged();
    return writeFile(path, after, { flush: true });
  }
  // The slow write and flush happen in the hook, so that the check comes just before the rename.
  const tmpfileCreated = (temporary: string) => writeFile(temporary, after, { flush: true }).then(ensureUnchanged);
  await writeFileAtomic(path, '', { mode, fsync: false, tmpfileCreated });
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

import { mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { asObject, type JsonObject, tryParseJson } from '../core/json.ts';

/** The file's fields. A missing or damaged file has none. */
export async function readStored(path: string): Promise<Readonly<JsonObject>> {
  try {
    return asObject(tryParseJson(await readFile(path, 'utf8')));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return {};
    throw error;
  }
}

/** Atomic, because other windows read these files at any moment. */
export async function writeStored(path: string, content: { version: number }): Promise<void> {
  const { default: writeFileAtomic } = await import('write-file-atomic');
  await mkdir(dirname(path), { recursive: true });
  await writeFileAtomic(path, JSON.stringify(content), { mode: 0o600 });
}

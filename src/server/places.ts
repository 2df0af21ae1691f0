// Locks rest on the folders that a thread has worked in. The thread itself names them: in Codex's own messages, in a
// note where it inherited them, and under each summary. Only a parent's must be kept here, for its next sub-agent.
import { join } from 'node:path';
import { digest } from '../core/digest.ts';
import { readStored, writeStored } from '../platform/files.ts';
import type { CodexHeaders } from '../responses/read/headers.ts';
import type { History } from '../responses/read/history.ts';

export interface Place {
  cwd?: string;
  /** Every folder whose content the thread may hold. */
  folders: readonly string[];
}

interface Placed {
  id?: string;
  place?: Place;
}

export class Places {
  constructor(private readonly stateDir?: string) {}

  /** A sub-agent or side job that names no folder works where its parent does, and may hold its parent's content. */
  async locate(thread: Placed, history: History, parent: Placed): Promise<Place> {
    const known = thread.place;
    const inherited = parent.id === thread.id ? undefined : (parent.place ?? (await this.#read(parent.id)));
    const folders = [...new Set([...(inherited?.folders ?? []), ...(known?.folders ?? []), ...history.folders])];
    const place = { cwd: history.cwd ?? known?.cwd ?? inherited?.cwd, folders };
    // The sub-agents of a thread that has known one folder start in that folder, and say so.
    if (folders.length > (known?.folders.length || 1)) await this.#write(thread.id, place);
    thread.place = place;
    return place;
  }

  async #read(id?: string): Promise<Place | undefined> {
    const path = this.#pathOf(id);
    const stored = path ? await readStored<Place>(path) : undefined;
    return Array.isArray(stored?.folders) ? { folders: stored.folders.map(String) } : undefined;
  }

  async #write(id: string | undefined, { folders }: Place): Promise<void> {
    const path = this.#pathOf(id);
    if (path) await writeStored(path, { folders });
  }

  #pathOf(id?: string): string | undefined {
    return this.stateDir && id && join(this.stateDir, 'threads', `${digest(id, 32)}.json`);
  }
}

/** Where a request is from, for routing. */
export function routingPlace(place: Place | undefined, { spansThreads, isFromCodex }: CodexHeaders) {
  const cwd = spansThreads ? undefined : place?.cwd;
  return { cwd, earlierFolders: place?.folders, hidesFolder: !cwd && !spansThreads && isFromCodex };
}

// Locks rest on the folders that a thread has worked in. The thread itself names them: in Codex's own messages, in a
// note where it inherited them, and under each summary. Only a parent's must be kept here, for its next sub-agent.
import { join } from 'node:path';
import { digest } from '../core/digest.ts';
import { tryParseJson } from '../core/json.ts';
import type { RouteRequest } from '../core/provider.ts';
import { Ledger } from '../platform/ledger.ts';
import type { CodexHeaders } from '../responses/read/headers.ts';
import type { History } from '../responses/read/history.ts';
import { foldersOfRollout } from '../responses/read/rollout.ts';
import { type OriginMap, Origins } from './origins.ts';

export interface Place {
  cwd?: string;
  /** Every folder whose content the thread may hold. */
  folders: readonly string[];
  /** The folders of the old thread that a memory job quotes. */
  quoted?: string[];
  origins?: OriginMap;
}

interface Placed {
  id?: string;
  place?: Place;
}

const keyOf = (id: string) => digest(id, 24);

export class Places {
  readonly #ledger: Ledger;
  readonly #origins: Origins;

  constructor(stateDir?: string) {
    this.#origins = new Origins(stateDir);
    this.#ledger = new Ledger(stateDir && join(stateDir, 'thread-folders-1.txt'));
  }

  /** A sub-agent or side job that names no folder works where its parent does, and may hold its parent's content. */
  async locate(thread: Placed, history: History, parent: Placed): Promise<Place> {
    const known = thread.place;
    const inherited = parent.id === thread.id ? undefined : (parent.place ?? (await this.#read(parent.id)));
    const folders = [...new Set([...(inherited?.folders ?? []), ...(known?.folders ?? []), ...history.folders])];
    const quoted = thread.id ? [] : foldersOfRollout(history.items);
    const origins = await this.#origins.of([...folders, ...quoted], known?.origins ?? inherited?.origins);
    const place = { cwd: history.cwd ?? known?.cwd ?? inherited?.cwd, folders, quoted, origins };
    if (thread.id && folders.length > (known?.folders.length ?? 0)) {
      const saved = this.#ledger.set(keyOf(thread.id), JSON.stringify(folders));
      // Codex starts a sub-agent in its parent's folder, so a thread that has known only one need not wait.
      if (folders.length > 1) await saved;
      else saved.catch(() => {});
    }
    thread.place = place;
    return place;
  }

  async #read(id?: string): Promise<Place | undefined> {
    if (!id) return undefined;
    await this.#ledger.load();
    const folders = tryParseJson(this.#ledger.get(keyOf(id)) ?? '');
    return Array.isArray(folders) ? { folders: folders.map(String) } : undefined;
  }
}

/** Where a request is from, for routing. */
export function routingPlace(place: Place | undefined, headers: CodexHeaders): Omit<RouteRequest, 'slug'> {
  const { role, spansThreads, quotesRollout, isFromCodex } = headers;
  const { cwd, folders, quoted, origins } = place ?? {};
  if (!spansThreads) return { role, origins, cwd, earlierFolders: folders, hidesFolder: !cwd && isFromCodex };
  return { role, origins, spansThreads, earlierFolders: quoted, hidesFolder: quotesRollout && !quoted?.length };
}

// Locks rest on the folders that a thread has worked in. The thread itself names them: in Codex's own messages, in a
// note where it inherited them, and under each summary. They are kept here for what has no such history: the
// thread's next sub-agent, and the job that suggests its title.
import { digest } from '../core/digest.ts';
import { tryParseJson } from '../core/json.ts';
import type { RouteRequest } from '../core/provider/index.ts';
import { Ledger, type LedgerOptions } from '../platform/ledger.ts';
import type { CodexHeaders } from '../responses/read/headers.ts';
import type { History } from '../responses/read/history.ts';
import { foldersOfRollout, quotesConversation } from '../responses/read/quotes.ts';
import { type OriginMap, Origins } from './origins.ts';

export interface Place {
  cwd?: string;
  /** Every folder whose content the thread may hold. */
  folders: readonly string[];
  /** The folders of the old thread that a memory job quotes. */
  quoted?: string[];
  /** For a job that quotes some thread of its folder: the other folders of all those threads. */
  possible?: string[];
  origins?: OriginMap;
}

interface Placed {
  id?: string;
  place?: Place;
}

const threadKey = (id: string) => digest(id, 24);
const folderKey = (cwd: string) => `in-${digest(cwd, 24)}`;

export class Places {
  private readonly ledger: Ledger;
  private readonly origins: Origins;

  constructor(options: LedgerOptions) {
    this.origins = new Origins(options);
    this.ledger = new Ledger('thread-folders-1.txt', options);
  }

  /** A sub-agent or side job that names no folder works where its parent does, and may hold its parent's content. */
  async locate(thread: Placed, history: History, parent: Placed): Promise<Place> {
    const known = thread.place;
    const inherited = parent.id === thread.id ? undefined : await this.placeOf(parent);
    const cwd = history.cwd ?? known?.cwd ?? inherited?.cwd;
    const folders = [...new Set([...(inherited?.folders ?? []), ...(known?.folders ?? []), ...history.folders])];
    const quoted = thread.id ? [] : foldersOfRollout(history.items);
    const possible = cwd && quotesConversation(history.items) ? await this.read(folderKey(cwd)) : [];
    const origins = await this.origins.of([...folders, ...quoted, ...possible], known?.origins ?? inherited?.origins);
    const place = { cwd, folders, quoted, possible, origins };
    if (thread.id && (folders.length !== known?.folders.length || cwd !== known.cwd)) await this.save(thread.id, place);
    thread.place = place;
    return place;
  }

  private async save(id: string, { cwd, folders }: Place): Promise<void> {
    if (folders.length === 0) return;
    const saved = this.ledger.set(threadKey(id), JSON.stringify(folders));
    // Codex starts a sub-agent in its parent's folder, so a thread that has known only one need not wait.
    if (folders.length === 1) return;
    await saved;
    if (!cwd) return;
    await this.ledger.load();
    const key = folderKey(cwd);
    await this.ledger.set(key, JSON.stringify([...new Set([...this.get(key), ...folders])]));
  }

  private async placeOf({ id, place }: Placed): Promise<Place | undefined> {
    return place || !id ? place : { folders: await this.read(threadKey(id)) };
  }

  private async read(key: string): Promise<string[]> {
    await this.ledger.load();
    return this.get(key);
  }

  private get(key: string): string[] {
    const folders = tryParseJson(this.ledger.get(key) ?? '');
    return Array.isArray(folders) ? folders.map(String) : [];
  }
}

/** Where a request is from, for routing. */
export function routingPlace(place: Place | undefined, headers: CodexHeaders): Omit<RouteRequest, 'slug'> {
  const { role, spansThreads, quotesRollout, isFromCodex } = headers;
  const { cwd, folders, quoted, possible, origins } = place ?? {};
  if (spansThreads)
    return { role, origins, spansThreads, earlierFolders: quoted, hidesFolder: quotesRollout && !quoted?.length };
  const possibleFolders = role === 'background' ? possible : undefined;
  return { role, origins, cwd, earlierFolders: folders, possibleFolders, hidesFolder: !cwd && isFromCodex };
}

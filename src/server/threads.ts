import { MB } from '../core/limits.ts';
import { lengthOf } from '../memo/rope.ts';
import { Concessions } from '../pipeline/degrade/index.ts';
import type { CodexHeaders } from '../responses/read/headers.ts';
import type { History } from '../responses/read/history.ts';
import type { ExchangeMemo } from '../upstream/http-model.ts';
import type { ReadMemo } from './body.ts';
import { RetryBudget } from './codex-retries.ts';
import { Overflows } from './overflow.ts';

const MOST_THREADS = 256;
/** Of request bytes. With its parsed and translated forms, a memo takes about three times as much memory. */
const MEMO_BYTES = 32 * MB;
/** Every object that a memo holds lengthens the collections that a large request brings on. */
const MOST_MEMOS = 32;
const MEMO_IDLE_MS = 15 * 60_000;

/** What the gateway remembers of a thread, in memory only. */
export class Thread {
  memo: ExchangeMemo & { read?: ReadMemo; bytes: number } = { bytes: 0 };
  slug?: string;
  /** These outlive the message that named them, which compaction can drop. */
  cwd?: string;
  folders: readonly string[] = [];
  fallback?: { from: string; to: string; until: number };
  readonly retries = new RetryBudget();
  readonly concessions = new Concessions();
  readonly overflows = new Overflows();
  lastUsed = 0;

  /** A sub-agent or side job that names no folder works where its parent does, and may hold its parent's code. */
  locate(history: History, parent?: Thread): void {
    this.cwd = history.cwd ?? this.cwd ?? parent?.cwd;
    this.folders = [...new Set([...(parent?.folders ?? []), ...this.folders, ...history.folders])];
  }

  /** Where a request of this thread is from, for routing. */
  placeOf({ spansThreads, isFromCodex }: CodexHeaders) {
    const cwd = spansThreads ? undefined : this.cwd;
    return { cwd, earlierFolders: this.folders, hidesFolder: !cwd && !spansThreads && isFromCodex };
  }
}

export class Threads {
  /** The least recently used comes first. */
  readonly #threads = new Map<string, Thread>();
  /** Those with a memo, in the same order. */
  readonly #memoised = new Set<Thread>();
  #memoBytes = 0;
  #sweep?: NodeJS.Timeout;

  find(id?: string): Thread | undefined {
    return id === undefined ? undefined : this.#threads.get(id);
  }

  /** A request that names no thread gets one of its own. */
  open(id?: string): Thread {
    const thread = this.find(id) ?? new Thread();
    thread.lastUsed = Date.now();
    if (id === undefined) return thread;
    this.#threads.delete(id);
    this.#threads.set(id, thread);
    for (const [oldestId, oldest] of this.#threads) {
      if (this.#threads.size <= MOST_THREADS) break;
      this.#forgetMemo(oldest);
      this.#threads.delete(oldestId);
    }
    return thread;
  }

  /** Keeps a request's memo, and drops those of other threads to make room. */
  remember(id: string | undefined, read?: ReadMemo): void {
    const thread = this.find(id);
    if (!thread) return;
    const bytes = lengthOf(read?.bytes ?? []);
    const { grouping, encoded } = thread.memo;
    this.#forgetMemo(thread);
    if (!read || bytes > MEMO_BYTES) return;
    thread.memo = { read, grouping, encoded, bytes };
    this.#memoBytes += bytes;
    this.#memoised.add(thread);
    for (const oldest of this.#memoised) {
      if (this.#memoBytes <= MEMO_BYTES && this.#memoised.size <= MOST_MEMOS) break;
      this.#forgetMemo(oldest);
    }
    this.#sweep ??= setTimeout(() => this.#forgetIdle(), MEMO_IDLE_MS).unref();
  }

  #forgetIdle(): void {
    for (const thread of this.#memoised) {
      if (Date.now() - thread.lastUsed >= MEMO_IDLE_MS) this.#forgetMemo(thread);
    }
    this.#sweep = this.#memoBytes > 0 ? this.#sweep?.refresh() : undefined;
  }

  #forgetMemo(thread: Thread): void {
    this.#memoised.delete(thread);
    this.#memoBytes -= thread.memo.bytes;
    thread.memo = { bytes: 0 };
  }
}

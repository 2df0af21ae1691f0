import type { Thread } from '../core/call.ts';
import { lengthOf } from '../memo/rope.ts';
import { type Memo, Memos } from '../memo/thread-memo.ts';
import type { ReadMemo } from './body.ts';
import { RetryBudget } from './codex-retries.ts';
import { Overflows } from './overflow.ts';
import type { Place } from './places.ts';

const MAX_THREADS = 256;

/** What the gateway holds of a thread in memory. What a lock rests on is also kept where it lasts: see `places.ts`. */
export class CodexThread implements Thread {
  memo?: Memo<ReadMemo>;
  slug?: string;
  place?: Place;
  readonly retries = new RetryBudget();
  readonly overflows = new Overflows();

  constructor(readonly id?: string) {}
}

export class Threads {
  /** The least recently used comes first. */
  private readonly threads = new Map<string, CodexThread>();
  private readonly memos = new Memos<ReadMemo>();

  find(id?: string): CodexThread | undefined {
    return id === undefined ? undefined : this.threads.get(id);
  }

  /** A request that names no thread gets one of its own. */
  open(id?: string): CodexThread {
    const thread = this.find(id) ?? new CodexThread(id);
    if (id === undefined) return thread;
    this.threads.delete(id);
    this.threads.set(id, thread);
    for (const [oldestId, oldest] of this.threads) {
      if (this.threads.size <= MAX_THREADS) break;
      this.memos.drop(oldest);
      this.threads.delete(oldestId);
    }
    return thread;
  }

  remember(thread: CodexThread, read?: ReadMemo): void {
    if (this.find(thread.id) === thread) this.memos.keep(thread, read, lengthOf(read?.bytes ?? []));
  }
}

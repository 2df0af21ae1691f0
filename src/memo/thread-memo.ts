import { MB } from '../core/limits.ts';

/**
 * Of request bytes, beside the largest memo, so that a thread keeps its own up to the limit on requests. With its
 * parsed and translated forms, a memo takes about three times as much memory.
 */
const MAX_BYTES = 32 * MB;
/** Every object that a memo holds lengthens the collections that a large request brings on. */
const MAX_MEMOS = 32;
const IDLE_MS = 15 * 60_000;

/** What was read of a thread's last request. Other layers hang their own caches on this object, which go with it. */
export interface Memo<Read> {
  read: Read;
  bytes: number;
  usedAt: number;
}

/** Bounds the memos of all threads together. */
export class Memos<Read> {
  /** The least recently used comes first. */
  private readonly holders = new Set<{ memo?: Memo<Read> }>();
  private bytes = 0;
  private sweep?: NodeJS.Timeout;

  /** Keeps a request's memo, and drops those of other threads to make room. */
  keep(holder: { memo?: Memo<Read> }, read: Read | undefined, bytes: number): void {
    const { memo } = holder;
    this.drop(holder);
    if (!read) return;
    holder.memo = Object.assign(memo ?? {}, { read, bytes, usedAt: Date.now() });
    this.bytes += bytes;
    this.holders.add(holder);
    for (const oldest of this.holders) {
      if (this.holders.size <= MAX_MEMOS && this.fitsBesideLargest()) break;
      this.drop(oldest);
    }
    this.sweep ??= setTimeout(() => this.dropIdle(), IDLE_MS).unref();
  }

  drop(holder: { memo?: Memo<Read> }): void {
    this.holders.delete(holder);
    this.bytes -= holder.memo?.bytes ?? 0;
    holder.memo = undefined;
  }

  private fitsBesideLargest(): boolean {
    const spare = MAX_BYTES - this.bytes;
    return spare >= 0 || [...this.holders].some(({ memo }) => spare + (memo?.bytes ?? 0) >= 0);
  }

  private dropIdle(): void {
    for (const holder of this.holders) if (Date.now() - (holder.memo?.usedAt ?? 0) >= IDLE_MS) this.drop(holder);
    this.sweep = this.bytes > 0 ? this.sweep?.refresh() : undefined;
  }
}

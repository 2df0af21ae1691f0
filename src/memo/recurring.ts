import { MB } from '../core/limits.ts';

const MAX_ENTRIES = 8;
const MIN_BYTES = 1024;

/** The last few tool lists and system prompts, with their JSON. They are large, and the same in thread after thread. */
export class Recurring {
  readonly entries: { value: unknown; bytes: Buffer }[] = [];

  add(value: unknown, bytes: Buffer): void {
    if (bytes.length < MIN_BYTES || bytes.length > MB) return;
    // A copy, since a view would keep its whole request alive.
    if (this.entries.unshift({ value, bytes: Buffer.from(bytes) }) > MAX_ENTRIES) this.entries.pop();
  }
}

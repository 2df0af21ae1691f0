import type { ServerResponse } from 'node:http';
import { getHeapStatistics } from 'node:v8';
import { LIMITS } from '../core/limits.ts';

/** A request takes a few times its size in memory, and in the editor the heap is every extension's. */
const MAX_BYTES = Math.min(LIMITS.bytesInFlight, getHeapStatistics().heap_size_limit / 8);

/** One request's share of the memory, which it holds until its reply has ended. */
export interface Claim {
  /** Resolves when there is room. Requests are let in in order, and one always is. */
  take(bytes: number): Promise<void>;
  /** Gives back what the body turned out not to need. */
  keep(bytes: number): void;
}

interface Share {
  bytes: number;
  admit(): void;
}

export class BytesInFlight {
  /** In order of arrival. As many of the first as fit have been let in. */
  private readonly shares = new Set<Share>();

  claimFor(response: ServerResponse): Claim {
    const share: Share = { bytes: 0, admit() {} };
    return {
      take: (bytes) =>
        new Promise((admit) => {
          if (response.closed) return admit();
          this.shares.add(Object.assign(share, { bytes, admit }));
          response.once('close', () => {
            this.shares.delete(share);
            this.admit();
          });
          this.admit();
        }),
      keep: (bytes) => {
        if (bytes >= share.bytes) return;
        share.bytes = bytes;
        this.admit();
      },
    };
  }

  private admit(): void {
    let total = 0;
    for (const { bytes, admit } of this.shares) {
      if (total > 0 && total + bytes > MAX_BYTES) return;
      total += bytes;
      admit();
    }
  }
}

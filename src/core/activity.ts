import type { ErrorKind } from './errors.ts';
import type { Role } from './provider/index.ts';

export interface Usage {
  /** Includes cache reads and writes. */
  input: number;
  /** Cache reads. */
  cached: number;
  cacheWrite: number;
  /** Includes reasoning. */
  output: number;
  reasoning: number;
  /** Of the cache writes, those that are kept for an hour. */
  hourCacheWrite?: number;
  /** Web searches that the provider ran. */
  searches?: number;
  /** The service tier that answered, when it is not the standard one. */
  tier?: string;
  /** US dollars, when the provider says what it charged. */
  cost?: number;
}

/**
 * One request to one model, reported when it starts and again, under the same id, when it ends.
 * It holds no prompt and no secret, and is plain JSON so that other windows can be sent it.
 */
export interface Activity {
  id: string;
  /** `search` and `vision` are the helper model's work, or a search that Codex makes itself; `side` is Codex's own, such as a review or a sub-agent. */
  purpose: 'turn' | 'compaction' | 'side' | 'search' | 'vision' | 'check';
  /** Which side job it is, when that is known. */
  role?: Role;
  state: 'running' | 'completed' | 'failed' | 'cancelled';
  startedAt: number;
  /** `provider/model`, or the slug as asked for when it could not be routed. */
  slug: string;
  /** The model that the provider says answered. */
  answeredBy?: string;
  /** The slug that this model stands in for. */
  fallbackFrom?: string;
  /** The time for which the thread stays on this stand-in, should it answer. A pick after its start ends it. */
  stay?: { since: number; until: number };
  /** The user chose this model in Codex, so the thread does not follow the status bar. */
  named?: boolean;
  threadId?: string;
  cwd?: string;
  /** The server is loading the model. */
  loading?: true;
  firstOutputMs?: number;
  durationMs?: number;
  usage?: Usage;
  /** US dollars. Absent when the price is unknown. */
  cost?: number;
  /** Whether only the newest part of the thread had to be read. */
  memoised?: boolean;
  /** What was changed so that the request could go, such as images left out. */
  notices?: string[];
  error?: {
    kind: ErrorKind;
    message: string;
    /** The message without the provider's words, which may repeat a prompt. Only this may be stored. */
    summary: string;
    /** False while Codex will retry or a fallback will take over. */
    final: boolean;
    retryAfterMs?: number;
  };
}

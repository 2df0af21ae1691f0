import type { Usage } from '../core/activity.ts';
import { LIMITS } from '../core/limits.ts';
import type { Target } from '../core/provider/index.ts';
import { compactionPoint } from '../core/provider/window.ts';

/**
 * Images weigh far more in bytes than in tokens, and past the limit not even a compaction request would be read. No
 * provider takes this much at once, so the other half is left for what one step may add.
 */
const HEAVY_BYTES = LIMITS.requestBytes / 2;

/** One request of a thread, against what its model and the gateway can take. */
export interface Load {
  target: Target;
  /** The window that Codex's catalog gives the thread's slug. For `auto`, that is the largest of its models'. */
  advertised?: number;
  /** Changes with each compaction. Absent for a client that cannot be made to compact. */
  windowId?: string;
  bytes: number;
  /** Whether a model has answered in it yet. Before that, a compaction could only summarise the user's prompt. */
  hasAnswers: boolean;
}

/**
 * Has Codex compact a thread when it would not by itself, which it does once a reply reports a full window. After a
 * context error it compacts only a thread that has used few tokens in all; any other fails the same way on every later
 * turn. It does compact, and then carry on, after an empty reply that reports a full window and asks for another round.
 */
export class Overflows {
  /** Codex follows the catalog a turn or two late, so it may believe in any window that the thread has had. */
  private largest = 0;
  private window?: { id: string; forced: boolean };
  /** The window in which the thread grew heavy. Should a compaction not lighten it, a second would not either. */
  private heavyIn?: string;

  /** The usage to report: the true one, unless the thread is due for a compaction that Codex would miss. */
  afterAnswer(load: Load, usage: Usage): Usage {
    const { target, windowId, bytes } = load;
    const full = this.fullWindow(load);
    const { contextWindow } = target.model;
    this.window = undefined;
    this.heavyIn = bytes > HEAVY_BYTES ? (this.heavyIn ?? windowId) : undefined;
    const isFull = full > contextWindow && usage.input + usage.output >= compactionPoint(contextWindow);
    const isDue = windowId !== undefined && (isFull || this.heavyIn === windowId);
    return isDue ? { ...usage, input: Math.max(usage.input, full) } : usage;
  }

  /**
   * The tokens to report so that Codex compacts, or `undefined` to report the error. Between two answers only the
   * first overflow is forced at once, and any other once per context window, so it cannot loop.
   */
  afterOverflow(load: Load, filledWindow: boolean): number | undefined {
    const { target, advertised = 0, windowId, hasAnswers } = load;
    const full = this.fullWindow(load);
    if (!windowId) return undefined;
    const before = this.window?.id === windowId ? this.window : undefined;
    const mayHelp = hasAnswers || filledWindow || advertised > target.model.contextWindow;
    const forces = before ? !before.forced : !this.window && mayHelp;
    this.window = { id: windowId, forced: forces || before?.forced === true };
    return forces ? full : undefined;
  }

  private fullWindow({ target, advertised = 0 }: Load): number {
    this.largest = Math.max(this.largest, advertised, target.model.contextWindow);
    return this.largest;
  }
}

import { slugOf, type Target } from '../core/provider.ts';

/**
 * Gets a thread out of a context overflow. After a context error Codex compacts only a thread that has used few
 * tokens in all; any other fails the same way on every later turn. It does compact, and then carry on, after an empty
 * reply that reports a full window and asks for another round.
 */
export class Overflows {
  #lastModel?: { slug: string; contextWindow: number };
  #window?: { id: string; forced: boolean };

  noteAnswer(target: Target): void {
    this.#lastModel = { slug: slugOf(target), contextWindow: target.model.contextWindow };
    this.#window = undefined;
  }

  /**
   * The tokens to report so that Codex compacts, or `undefined` to report the error. An overflow is an error the first
   * time, unless a switch of model caused it. Compaction is forced once per context window, so it cannot loop.
   */
  tokensToForceCompaction(target: Target, windowId?: string): number | undefined {
    if (!windowId) return undefined;
    const before = this.#window?.id === windowId ? this.#window : undefined;
    const switched = !this.#window && this.#lastModel !== undefined && this.#lastModel.slug !== slugOf(target);
    const forces = before ? !before.forced : switched;
    this.#window = { id: windowId, forced: forces || before?.forced === true };
    // Codex may still believe in the previous model's window.
    return forces ? Math.max(target.model.contextWindow, this.#lastModel?.contextWindow ?? 0) : undefined;
  }
}

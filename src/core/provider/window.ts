// How a model's context window is shared out. All sizes are in tokens.

import type { Tool } from '../conversation/index.ts';

/** Up to this size, the prompt is kept short and rarely used tools wait to be asked for. */
export const SMALL_WINDOW = 32_768;
/** The least in which Codex can read a few files between compactions. */
export const WORKABLE_WINDOW = 16_384;

const MAX_TOOL_OUTPUT = 10_000;
const MAX_SUMMARY_ROOM = 4096;
/** Besides all that have a namespace. Codex 0.140 gives these none. */
const RARELY_USED = /^mcp__|_mcp_resource|_agent(_models)?$|_goal$|^(send_input|request_user_input|update_plan)$/;

export const isSmall = (window: number): boolean => window <= SMALL_WINDOW;

/** Whether a small window does without the tool until the model searches for it. */
export const isRare = ({ namespace, name }: Tool): boolean => namespace !== undefined || RARELY_USED.test(name);

export const toolOutputCap = (window: number): number => Math.min(MAX_TOOL_OUTPUT, Math.floor(window / 8));

/** In a small window, what the point of compaction leaves free for a reply. */
export const outputRoom = (window: number): number | undefined =>
  isSmall(window) ? Math.floor(window / 4) : undefined;

/** Codex's own 90%, or earlier where that would leave no room for one more tool output and the summary. */
export function compactionPoint(window: number): number {
  const output = toolOutputCap(window);
  return Math.min(Math.floor(window * 0.9), window - output - Math.min(output, MAX_SUMMARY_ROOM));
}

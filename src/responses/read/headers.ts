import type { IncomingHttpHeaders } from 'node:http';
import { asObject, asText, tryParseJson } from '../../core/json.ts';
import type { Role } from '../../core/provider/index.ts';

/** What Codex's headers say about a request. */
export interface CodexHeaders {
  threadId?: string;
  /** The thread that a sub-agent or side job works for. */
  parentId?: string;
  /** Changes with each compaction. */
  windowId?: string;
  /** Other clients work in no folder, and show sources from annotations. */
  isFromCodex: boolean;
  asksForSummary: boolean;
  isSideJob: boolean;
  /** A person prompts the thread, unlike one of `codex exec`, a sub-agent or a side job. */
  isInteractive: boolean;
  /** Memory jobs hold other threads' content, whatever folder they name. */
  spansThreads: boolean;
  /** The memory job that sums up one old thread. */
  quotesRollout: boolean;
  role?: Role;
}

/** The guardian, which decides on approvals, has no role: it stays with the thread's own model. */
const ROLES = new Map<string | undefined, Role>([
  ['collab_spawn', 'subagent'],
  ['review', 'review'],
]);

/** Of a title, and of the recap that greets a returning user. */
const BACKGROUND_SOURCES = ['thread_title', 'system'];

export function readHeaders(headers: IncomingHttpHeaders): CodexHeaders {
  const text = (name: string) => asText(headers[name]) || undefined;
  const job = text('x-openai-subagent');
  const described = text('x-codex-turn-metadata');
  const metadata = asObject(described && tryParseJson(described));
  const isFromCodex = described !== undefined || 'x-codex-window-id' in headers;
  const quotesRollout = metadata.request_kind === 'memory';
  const spansThreads = quotesRollout || job === 'memory_consolidation' || 'x-openai-memgen-request' in headers;
  const isBackground = spansThreads || (!job && BACKGROUND_SOURCES.includes(asText(metadata.thread_source)));
  const isSideJob = job !== undefined || isBackground;
  // A call for an image or a search names its thread only in the metadata.
  const threadId =
    text('thread-id') ?? text('session-id') ?? text('session_id') ?? (asText(metadata.thread_id) || undefined);
  return {
    // That job borrows the ids of whichever thread was starting, and has nothing to do with it.
    ...(!quotesRollout && { threadId, parentId: text('x-codex-parent-thread-id') ?? text('session-id') }),
    windowId: text('x-codex-window-id'),
    isFromCodex,
    asksForSummary: metadata.request_kind === 'compaction',
    isSideJob,
    isInteractive: isFromCodex && !isSideJob && headers.originator !== 'codex_exec',
    spansThreads,
    quotesRollout,
    role: isBackground ? 'background' : ROLES.get(job),
  };
}

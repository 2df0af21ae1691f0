import type { IncomingHttpHeaders } from 'node:http';
import { asText } from '../core/json.ts';

/** What Codex's headers say about a request. */
export interface CodexHeaders {
  threadId?: string;
  /** The thread that a sub-agent or side job works for. */
  parentId?: string;
  /** Changes with each compaction. */
  windowId?: string;
  asksForSummary: boolean;
  isSideJob: boolean;
  /** Memory jobs hold other threads' content, whatever folder they name. */
  spansThreads: boolean;
}

export function readHeaders(headers: IncomingHttpHeaders): CodexHeaders {
  const first = (...names: string[]) => names.map((name) => asText(headers[name])).find(Boolean);
  const job = first('x-openai-subagent');
  const metadata = first('x-codex-turn-metadata') ?? '';
  return {
    threadId: first('thread-id', 'session-id', 'session_id'),
    parentId: first('x-codex-parent-thread-id', 'session-id'),
    windowId: first('x-codex-window-id'),
    asksForSummary: /"request_kind": ?"compaction"/.test(metadata),
    isSideJob: job !== undefined || /"thread_source": ?"thread_title"/.test(metadata),
    spansThreads: job === 'memory_consolidation' || 'x-openai-memgen-request' in headers,
  };
}

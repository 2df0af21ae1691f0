import type { IncomingHttpHeaders } from 'node:http';
import { asObject, asText, tryParseJson } from '../../core/json.ts';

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
  /** Memory jobs hold other threads' content, whatever folder they name. */
  spansThreads: boolean;
}

export function readHeaders(headers: IncomingHttpHeaders): CodexHeaders {
  const text = (name: string) => asText(headers[name]) || undefined;
  const job = text('x-openai-subagent');
  const described = text('x-codex-turn-metadata');
  const metadata = asObject(described && tryParseJson(described));
  return {
    // A call for an image or a search names its thread only in the metadata.
    threadId:
      text('thread-id') ?? text('session-id') ?? text('session_id') ?? (asText(metadata.thread_id) || undefined),
    parentId: text('x-codex-parent-thread-id') ?? text('session-id'),
    windowId: text('x-codex-window-id'),
    isFromCodex: described !== undefined || 'x-codex-window-id' in headers,
    asksForSummary: metadata.request_kind === 'compaction',
    isSideJob: job !== undefined || metadata.thread_source === 'thread_title',
    spansThreads: job === 'memory_consolidation' || 'x-openai-memgen-request' in headers,
  };
}

import { createInterface } from 'node:readline';
import { asObject, asObjects, asText, isObject, type JsonObject, tryParseJson } from '../../core/json.ts';
import type { CodexCli } from '../cli.ts';

const PAGE_SIZE = 100;

export interface Thread {
  id: string;
  /** The id of the provider that it is bound to. */
  provider: string;
  cwd: string;
  title: string;
}

export type ThreadQuery =
  { threadId: string } | { onlyLast?: boolean; anyFolder: boolean; anySource: boolean; archived?: boolean };

/** Resolves to nothing when the request is refused. */
type Ask = (method: string, params: object) => Promise<JsonObject | undefined>;

/** The threads for each query, newest first, from a short-lived `codex app-server`. Throws when it cannot tell. */
export async function listThreads(codex: CodexCli, queries: ThreadQuery[]): Promise<Thread[][]> {
  const { stdin, stdout, stderr } = codex.start(['app-server']);
  const lines = createInterface(stdout)[Symbol.asyncIterator]();
  stdin.on('error', () => {});
  stderr.resume();
  const ask: Ask = async (method, params) => {
    stdin.write(`${JSON.stringify({ id: method, method, params })}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const { id, result } = asObject(tryParseJson(line.value));
      if (id === method) return isObject(result) ? result : undefined;
    }
    throw new Error('`codex app-server` ended without listing the threads');
  };
  try {
    await ask('initialize', { clientInfo: { name: 'switchboard', version: '1' } });
    const lists: Thread[][] = [];
    for (const query of queries) lists.push((await find(ask, query)).map(readThread));
    return lists;
  } finally {
    stdin.end();
  }
}

async function find(ask: Ask, query: ThreadQuery): Promise<JsonObject[]> {
  if ('threadId' in query) return asObjects([(await ask('thread/read', query))?.thread]);
  const params = {
    modelProviders: [],
    sortKey: 'updated_at',
    limit: query.onlyLast ? 1 : PAGE_SIZE,
    cwd: query.anyFolder ? null : process.cwd(),
    sourceKinds: query.anySource ? ['cli', 'vscode', 'exec', 'appServer'] : null,
    archived: query.archived,
  };
  const threads: JsonObject[] = [];
  let cursor: unknown;
  do {
    // The picker reads only Codex's index too. Going through the files takes seconds with a thousand threads.
    const page = await ask('thread/list', { ...params, cursor, useStateDbOnly: !!cursor });
    if (!page) throw new Error('`codex app-server` refused to list the threads');
    threads.push(...asObjects(page.data));
    cursor = page.nextCursor;
  } while (cursor && !query.onlyLast);
  return threads;
}

const readThread = ({ id, modelProvider, cwd, name, preview }: JsonObject): Thread => ({
  id: asText(id),
  provider: asText(modelProvider),
  cwd: asText(cwd),
  title: asText(name) || asText(preview),
});

import { cached } from '../../core/cached.ts';
import { type Call, type Item, type Result, restoredCall, textPart } from '../../core/conversation/index.ts';
import { asObject, asText, tryParseJson } from '../../core/json.ts';
import { EDIT_FILE, WRITE_FILE } from './tools.ts';

const NEWLINE_ADDED = textPart('The patch gave the content a final newline, since Codex writes no file without one.');

/** Whether a call that became a patch made a new file of content with no final newline. */
function gainedNewline({ name, input }: Call): boolean {
  const { content, old_string, new_string } = asObject(tryParseJson(input));
  const written = name === WRITE_FILE.name ? content : name === EDIT_FILE.name && old_string === '' && new_string;
  return /[^\n]/.test(asText(written).slice(-1));
}

// Cached, because the translation of a thread is skipped for items that are the same objects as last time.
const ownCalls = cached((patch: Call): Call[] => (patch.written ?? []).map(restoredCall));
const copiesOf = cached((result: Result) =>
  cached((patch: Call): Result[] =>
    ownCalls(patch).map((call) => ({
      type: 'result',
      callId: call.id,
      parts: gainedNewline(call) ? [...result.parts, NEWLINE_ADDED] : result.parts,
    })),
  ),
);

/** Puts a model's own calls back in place of the patches made of them. One without the edit tools keeps the patch. */
export function withOwnCalls(items: readonly Item[], hasEditTools: boolean): readonly Item[] {
  const isShown = (item: Item): boolean =>
    item.type === 'call' &&
    Boolean(item.written?.every(({ name }) => hasEditTools || (name !== EDIT_FILE.name && name !== WRITE_FILE.name)));
  if (!items.some(isShown)) return items;
  const unanswered = new Map<string, Call>();
  const shown: Item[] = [];
  for (const item of items) {
    const patch = item.type === 'result' && unanswered.get(item.callId);
    if (item.type === 'call') unanswered.delete(item.id);
    if (item.type === 'result' && patch) shown.push(...copiesOf(item)(patch));
    else if (item.type === 'call' && isShown(item)) {
      unanswered.set(item.id, item);
      shown.push(...ownCalls(item));
    } else shown.push(item);
  }
  return shown;
}

import { structuredPatch } from 'diff';
import type { CodexVersion } from '../../core/codex-version.ts';
import { MB } from '../../core/limits.ts';
import { endingOf, LONE_CR, occurrences, splitLines, withoutEnding } from './lines.ts';
import { EditError } from './tools.ts';

/** What happens to one file. Its text is `null` when it does not exist, and absent when it is not known. */
export interface Change {
  /** The same for every name of the file. */
  key: string;
  path: string;
  before?: string | null;
  /** Empty, or ending with a newline. */
  after?: string | null;
  /** The update of a file whose text is not known. */
  hunks?: string;
  moveTo?: { key: string; path: string };
  /** The file must not be written whole. */
  hunksOnly?: boolean;
}

/** Earlier versions write every line of a hunk with LF, and drop a blank last line. */
const KEEPS_ENDINGS_FROM = 177;
/** From 0.140 to this version, a line of a patch loses three trailing CRs on its way to the file. */
const STRIPS_THREE_CRS_UNTIL = 177;

/** Codex sends a patch back with every later request, so it may hold only this much of a file's old text. */
const MAX_QUOTED = MB;

/** One patch that leaves each file exactly as its last change does. */
export function writePatch(changes: Change[], version: CodexVersion): string {
  const files = new Map<string, Change>();
  for (const change of changes) {
    const { before, hunks = '' } = files.get(change.key) ?? { before: change.before };
    files.set(change.key, { ...change, before, hunks: hunks + (change.hunks ?? '') });
  }
  const body = [...files.values()].map((change) => sectionOf(change, version)).join('');
  if (!body) throw new EditError('These edits undo one another.');
  if (!body.isWellFormed()) throw new EditError('The text holds half of a surrogate pair.');
  return `*** Begin Patch\n${body}*** End Patch`;
}

function sectionOf({ path, before, after, hunks, moveTo, hunksOnly }: Change, version: CodexVersion): string {
  if (after === null) return before === null ? '' : `*** Delete File: ${path}\n`;
  const update = `*** Update File: ${path}\n${moveTo ? `*** Move to: ${moveTo.path}\n` : ''}`;
  if (after === undefined) return update + hunks;
  const limit = MAX_QUOTED + Math.max(0, after.length - (before?.length ?? 0));
  const exact = before ? updateHunks(before, after, version) : undefined;
  if (exact && exact.length <= limit) return update + exact;
  const whole = after.length <= limit && !(hunksOnly && before) ? addedLines(after, version) : undefined;
  if (whole === undefined) {
    throw new EditError(
      "Codex's patches cannot make exactly this change, because of its size or the file's line endings. Use a shell command.",
    );
  }
  const removal = moveTo && before !== null ? `*** Delete File: ${path}\n` : '';
  return `*** Add File: ${moveTo?.path ?? path}\n${whole}${removal}`;
}

/** The lines after `*** Add File`. */
function addedLines(text: string, version: CodexVersion): string | undefined {
  if (text.includes('\r\n') && !(version && version <= STRIPS_THREE_CRS_UNTIL)) return undefined;
  return splitLines(text)
    .map((line) => `+${line.endsWith('\r\n') ? `${line.slice(0, -1)}\r\r\r\n` : line}`)
    .join('');
}

/** The lines after `*** Update File`. */
function updateHunks(before: string, after: string, version: CodexVersion): string | undefined {
  const keepsEndings = (version ?? KEEPS_ENDINGS_FROM) >= KEEPS_ENDINGS_FROM;
  const unsafe = keepsEndings ? LONE_CR : /\r|(^|\n)\n$/;
  if (unsafe.test(before) || unsafe.test(after)) return undefined;
  const addsCr = endingOf(before) === '\r\n';
  const lines = splitLines(before).map(withoutEnding);
  let patch = '';
  let cursor = 0;
  for (const hunk of differences(before, after)) {
    if (hunk.lines.some((line) => line.startsWith('+') && line.endsWith('\r') !== addsCr)) return undefined;
    const start = hunk.oldStart - 1;
    const end = start + hunk.oldLines;
    const context = lines.slice(firstUniqueStart(lines, cursor, start, end), start).map((line) => ` ${line}`);
    const body = hunk.lines.filter((line) => !line.startsWith('\\')).map((line) => line.replace(/\r$/, ''));
    patch += `@@\n${context.concat(body).join('\n')}\n`;
    cursor = end;
  }
  return patch || `@@\n ${lines[0]}\n`;
}

function differences(before: string, after: string): { oldStart: number; oldLines: number; lines: string[] }[] {
  // The search takes time by the square of this. Past it, one hunk replaces the whole text.
  const maxEditLength = Math.min(100 + before.length / 500, 5000);
  const patch = structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength });
  if (patch) return patch.hunks;
  const marked = (sign: string, text: string) => splitLines(text).map((line) => sign + line.replace(/\n$/, ''));
  const removed = marked('-', before);
  return [{ oldStart: 1, oldLines: removed.length, lines: removed.concat(marked('+', after)) }];
}

/** Codex takes the first match after the previous hunk, so context is added above until that is the right one. */
function firstUniqueStart(lines: string[], cursor: number, start: number, end: number): number {
  for (let extra = 0; ; extra = extra * 2 + 1) {
    const from = Math.max(cursor, start - extra);
    if (occurrences(lines, lines.slice(from, end), cursor).next().value === from) return from;
  }
}

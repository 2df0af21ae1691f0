import { endingOf, occurrences, splitLines, withoutEnding } from './lines.ts';
import type { Hunk } from './parse-patch.ts';
import { EditError } from './tools.ts';

const BOM = '\ufeff';

/** Codex compares lines in these ways in turn, and uses the first that finds a match. */
const COMPARISONS: ((line: string) => string)[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  (line) =>
    line
      .trim()
      .replace(/[\u2010-\u2015\u2212]/g, '-')
      .replace(/[\u2018-\u201b]/g, "'")
      .replace(/[\u201c-\u201f]/g, '"')
      .replace(/[\u00a0\u2002-\u200a\u202f\u205f\u3000]/g, ' '),
];

const oldLines = ({ lines }: Hunk): string[] => lines.filter((line) => line[0] !== '+').map((line) => line.slice(1));

const noPlace = (index: number) =>
  new EditError(
    `Hunk ${index + 1} has no unchanged lines to show where it goes. Add some, or end it with "*** End of File" to append.`,
  );

class Search {
  private readonly forms: string[][] = [];

  constructor(readonly lines: string[]) {}

  find(pattern: string[], from: number): number[] {
    for (const [level, form] of COMPARISONS.entries()) {
      this.forms[level] ??= this.lines.map(form);
      const found = [...occurrences(this.forms[level], pattern.map(form), from)];
      if (found.length > 0) return found;
    }
    return [];
  }

  /** The lines that the innermost anchor may mean. Models and git both cut an anchor short. */
  anchored(anchors: string[]): number[] {
    let places = [-1];
    for (const [depth, anchor] of anchors.entries()) {
      const from = (places[0] ?? this.lines.length) + 1;
      let found = this.find([anchor], from);
      if (found.length === 0) found = this.lines.flatMap((line, at) => (line.includes(anchor.trim()) ? at : []));
      places = depth === 0 ? found : firstAfterEach(places, found, 1);
    }
    return places;
  }
}

/** For each of `marks`, the first of `places` at least `gap` after it. Both are in order. */
function firstAfterEach(marks: number[], places: number[], gap: number): number[] {
  let next = 0;
  return places.filter((place) => {
    const first = next;
    while ((marks[next] ?? place + 1) + gap <= place) next++;
    return next > first;
  });
}

/** Every line at which the hunk could start. */
function candidates(search: Search, hunk: Hunk, index: number): number[] {
  const pattern = oldLines(hunk);
  const { length } = search.lines;
  const isAnchored = hunk.anchors.length > 0;
  if (pattern.length === 0) {
    if (hunk.atEnd || length === 0) return [length];
    if (!isAnchored || hunk.numbered) throw noPlace(index);
    return search.anchored(hunk.anchors).map((line) => line + 1);
  }
  const last = hunk.atEnd ? search.find(pattern, Math.max(0, length - pattern.length)) : [];
  if (last.length > 0) return last;
  if (!isAnchored) return search.find(pattern, 0);
  const anchors = search.anchored(hunk.anchors);
  const found = firstAfterEach(anchors, search.find(pattern, anchors[0] ?? length), 0);
  return found.length === 0 && hunk.numbered ? search.find(pattern, 0) : found;
}

interface Choice {
  hunk: Hunk;
  size: number;
  starts: number[];
}

/** The start of each hunk, provided that only one arrangement fits: in the order given, or else in any order. */
function arrange(choices: Choice[]): number[] {
  let floor = 0;
  const earliest = choices.map(({ starts, size }) => {
    const start = starts.find((line) => line >= floor) ?? Number.NaN;
    floor = start + size;
    return start;
  });
  const inOrder = !Number.isNaN(floor);
  let ceiling = Number.POSITIVE_INFINITY;
  for (const [index, { starts, size }] of [...choices.entries()].reverse()) {
    if (inOrder) ceiling = starts.findLast((line) => line + size <= ceiling) ?? 0;
    if (inOrder ? ceiling === earliest[index] : starts.length === 1) continue;
    throw new EditError(
      `Hunk ${index + 1} has ${starts.length} matches. Add unchanged lines around it until it has only one.`,
    );
  }
  return inOrder ? earliest : choices.flatMap(({ starts }) => starts);
}

/** The name of the slip for which Codex would put a hunk elsewhere or nowhere. `cursor` is where the last one ended. */
function slipOf(search: Search, { hunk, size }: Choice, start: number, cursor: number): string | undefined {
  if (start < cursor) return 'hunks out of order';
  if (size === 0 && start < search.lines.length) return 'addition directly under @@';
  if (hunk.atEnd && start + size < search.lines.length) return 'misplaced End of File';
  const anchor = hunk.anchors.length === 1 && !hunk.numbered ? (search.find(hunk.anchors, cursor)[0] ?? start) : -1;
  return anchor >= start ? 'loose @@ line' : undefined;
}

/** The text after the hunks, where each has one place. */
export function applyHunks(text: string, hunks: Hunk[], mended: string[]): string {
  const bom = text.startsWith(BOM) ? BOM : '';
  const ending = endingOf(text);
  const lines = splitLines(text.slice(bom.length)).map((line) => (line.endsWith('\n') ? line : line + ending));
  const search = new Search(lines.map(withoutEnding));
  const choices = hunks.map((hunk, index) => {
    const starts = candidates(search, hunk, index);
    if (starts.length > 0) return { hunk, starts, size: oldLines(hunk).length };
    throw new EditError(`Hunk ${index + 1} has 0 matches. Read the file again and copy its lines exactly.`);
  });
  const starts = arrange(choices);
  let cursor = 0;
  const placed = choices.map((choice, index) => {
    const start = starts[index] ?? 0;
    const slip = bom && start === 0 ? 'byte order mark' : slipOf(search, choice, start, cursor);
    if (slip) mended.push(slip);
    cursor = start + choice.size;
    return { start, hunk: choice.hunk };
  });
  return bom + splice(lines, placed, ending);
}

/** Hunks may share unchanged lines, but no line that one of them changes. */
function splice(lines: string[], placed: { start: number; hunk: Hunk }[], ending: string): string {
  let text = '';
  let copied = 0;
  for (const { start, hunk } of placed.toSorted((a, b) => a.start - b.start)) {
    if (start < copied) throw new EditError('Two hunks change the same lines. Join them into one.');
    let at = start;
    for (const line of hunk.lines) {
      if (line[0] !== ' ') text += lines.slice(copied, at).join('');
      if (line[0] === '+') text += line.slice(1) + ending;
      else at++;
      if (line[0] !== ' ') copied = at;
    }
  }
  return text + lines.slice(copied).join('');
}

/** The hunks in Codex's syntax, for a file that cannot be read. */
export function formatHunks(hunks: Hunk[], mended: string[]): string {
  const format = (hunk: Hunk, index: number): string[] => {
    const anchors = hunk.numbered ? [] : hunk.anchors;
    const isPlaced = oldLines(hunk).length > 0 || hunk.atEnd;
    if (!isPlaced && anchors.length === 0) throw noPlace(index);
    if (!isPlaced) mended.push('addition directly under @@');
    // An anchor that Codex would not follow becomes a line of context.
    const outer = anchors.slice(0, -1).flatMap((anchor) => ['@@', ` ${anchor}`]);
    const inner = anchors.at(-1);
    const header = isPlaced ? [inner ? `@@ ${inner}` : '@@'] : ['@@', ` ${inner}`];
    return [...outer, ...header, ...hunk.lines, ...(hunk.atEnd ? ['*** End of File'] : [])];
  };
  return `${hunks.flatMap(format).join('\n')}\n`;
}

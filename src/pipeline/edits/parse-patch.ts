export interface Hunk {
  /** The texts after `@@`: lines that come earlier in the file, outermost first. */
  anchors: string[];
  /** It had a unified diff's header, whose text is only a hint. */
  numbered?: boolean;
  /** Each starts with a space, `-` or `+`. */
  lines: string[];
  atEnd?: boolean;
}

export type Section =
  | { action: 'add'; path: string; content: string }
  | { action: 'delete'; path: string }
  | { action: 'update'; path: string; moveTo?: string; hunks: Hunk[] };

const BEGIN = '*** Begin Patch';
const END = '*** End Patch';
const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File: *(\S.*)$/;
const LINE_NUMBERS = /^@@ *-\d+(?:,\d+)? +\+\d+(?:,\d+)? *(?:@@|$)(.*)/;
const GIT_HEADER = /^(diff |index |(new|deleted) file mode 100644|similarity index |rename (from|to) |={10})/;

/** Rewrites of a patch's whole text, in order. None touches a line of a file's content. */
const WRAPPINGS: [name: string, unwrap: (patch: string) => string][] = [
  ['patch in a code fence', (patch) => /^\s*```[\w-]*\n([\s\S]*)\n```\s*$/.exec(patch)?.[1] ?? patch],
  [
    'patch in a here-document',
    (patch) => /^\s*(?:apply_patch *)?<<-? *['"]?(\w+)['"]?\n([\s\S]*)\n\1\s*$/.exec(patch)?.[2] ?? patch,
  ],
  ['stars after a patch marker', (patch) => patch.replace(/^(\*\*\* (?:Begin|End) Patch) \*\*\*$/gm, '$1')],
  [
    'plus before End Patch',
    (patch) => (patch.startsWith(BEGIN) ? patch.replace(/\n\+\*\*\* End Patch\s*$/, `\n${END}`) : patch),
  ],
  ['several patches in one', (patch) => patch.replace(/\n\*\*\* End Patch\n+\*\*\* Begin Patch(?=\n)/g, '')],
  ['blank line after Begin Patch', (patch) => patch.replace(/^(\*\*\* Begin Patch\n)\n+/, '$1')],
  ['repeated End Patch', (patch) => patch.replace(/\n\*\*\* End Patch(?=\n+\*\*\* End Patch\s*$)/, '')],
  ['missing Begin Patch', (patch) => patch.replace(/^(?=\*\*\* (?:Add|Update|Delete) File:)/, `${BEGIN}\n`)],
];

/** What a patch or a unified diff means, unless it is cut short or has no one meaning. Slips are named in `mended`. */
export function parsePatch(input: string, mended: string[]): Section[] | undefined {
  let patch = input.replaceAll('\r\n', '\n');
  for (const [name, unwrap] of WRAPPINGS) {
    const unwrapped = unwrap(patch);
    if (unwrapped !== patch) mended.push(name);
    patch = unwrapped;
  }
  let lines = patch.trimStart().split('\n');
  if (lines[0]?.trim() === BEGIN) {
    const end = lines.findLastIndex((line) => line.trim());
    if (lines[end]?.trim() !== END) return undefined;
    lines = lines.slice(1, end);
  } else if (!isDiff(lines)) return undefined;
  if (isDiff(lines)) mended.push('unified diff');
  const sections = isDiff(lines)
    ? split(lines, startsDiff).map((part) => readDiff(part, mended))
    : split(lines, (line) => FILE_HEADER.test(line)).map((part) => readSection(part, mended));
  return sections.length > 0 && sections.every((section) => section !== undefined) ? sections : undefined;
}

const isDiff = ([first = '']: string[]): boolean => /^(diff |--- )/.test(first);

const isPathPair = (lines: string[], at: number): boolean =>
  /^--- .*\n\+\+\+ .*\n@@/.test(lines.slice(at, at + 3).join('\n'));

const startsDiff = (line: string, at: number, lines: string[]): boolean =>
  line.startsWith('diff ') ||
  (line.startsWith('--- ') && isPathPair(lines, at) && !GIT_HEADER.test(lines[at - 1] ?? ''));

function split(lines: string[], starts: (line: string, at: number, lines: string[]) => boolean): string[][] {
  const parts: string[][] = [];
  for (const [at, line] of lines.entries()) {
    if (at === 0 || starts(line, at, lines)) parts.push([]);
    parts.at(-1)?.push(line);
  }
  return parts;
}

const withoutBlankEnd = (lines: string[]): string[] => lines.slice(0, lines.findLastIndex(Boolean) + 1);

function readDiff(lines: string[], mended: string[]): Section | undefined {
  const at = lines.findIndex((line) => !GIT_HEADER.test(line));
  if (at < 0 || !isPathPair(lines, at)) return undefined;
  const [from = '', to = ''] = lines.slice(at, at + 2).map((line) => line.slice(4).split('\t')[0]?.trim());
  // Git quotes and escapes an unusual name.
  if (from.startsWith('"') || to.startsWith('"')) return undefined;
  const hasPrefixes = /^(a\/|\/dev\/null$)/.test(from) && /^(b\/|\/dev\/null$)/.test(to);
  const unprefixed = (name: string) => (hasPrefixes ? name.replace(/^[ab]\//, '') : name);
  const [source, path] = [unprefixed(from), unprefixed(to)];
  const body = lines.slice(at + 2);
  if (path === '/dev/null') return { action: 'delete', path: source };
  if (source === '/dev/null') return readAddition(path, body, mended);
  const isRename = lines.slice(0, at).some((line) => line.startsWith('rename to '));
  // Without git's word for it, two names may as well be a file and its backup.
  if (source !== path && !isRename) return undefined;
  return readUpdate(source, isRename ? path : undefined, body, mended);
}

function readSection([header = '', ...body]: string[], mended: string[]): Section | undefined {
  const [, action, path] = FILE_HEADER.exec(header.trim()) ?? [];
  if (!path) return undefined;
  if (!header.includes('File: ')) mended.push('no space before a path');
  const moveTo = /^\*\*\* Move to: (.+)/.exec(body[0] ?? '')?.[1]?.trim();
  if (moveTo && action === 'Update') body.shift();
  if (isPathPair(body, 0)) {
    mended.push('unified diff');
    body.splice(0, 2);
  }
  if (action === 'Add') return readAddition(path, body, mended);
  if (action === 'Update') return readUpdate(path, moveTo, body, mended);
  return body.some(Boolean) ? undefined : { action: 'delete', path };
}

function readAddition(path: string, body: string[], mended: string[]): Section | undefined {
  const isMarker = (line: string, at: number) =>
    at === 0 ? line === '@@' || LINE_NUMBERS.test(line) : /^(\\ No newline|\*\*\* End of File)/.test(line);
  const lines = withoutBlankEnd(body).filter((line, at) => !isMarker(line, at));
  const marked = lines.filter((line) => line.startsWith('+')).length;
  // Lines that are all indented may carry a context line's space, or be an indented patch.
  const isBare =
    marked === 0 && lines.some((line) => /^\S/.test(line)) && !lines.some((line) => /^\s*\*{3} /.test(line));
  if (!isBare && marked < lines.filter(Boolean).length) return undefined;
  if (marked < body.length) mended.push('new lines without a plus');
  return { action: 'add', path, content: lines.map((line) => `${isBare ? line : line.slice(1)}\n`).join('') };
}

function readUpdate(path: string, moveTo: string | undefined, body: string[], mended: string[]): Section | undefined {
  const hunks: Hunk[] = [];
  let anchors: string[] = [];
  for (const part of split(body, (line) => line.startsWith('@@'))) {
    const header = part[0]?.startsWith('@@') ? (part.shift() ?? '') : '@@';
    const { anchor, numbered } = readHeader(header, mended);
    if (anchor) anchors.push(anchor);
    const hunk = readLines(part, mended);
    if (!hunk) return undefined;
    if (hunk.lines.length === 0) mended.push('stacked @@ lines');
    else {
      hunks.push({ ...hunk, anchors, numbered });
      anchors = [];
    }
  }
  if (hunks.length === 0 && moveTo) mended.push('move without a hunk');
  return hunks.length > 0 || moveTo ? { action: 'update', path, moveTo, hunks } : undefined;
}

function readHeader(header: string, mended: string[]): { anchor: string; numbered: boolean } {
  const hint = LINE_NUMBERS.exec(header)?.[1];
  const anchor = hint?.trim() ?? header.trimEnd().replace(/^@@ ?| ?@@$|\.{3} @@$/g, '');
  if (hint !== undefined) mended.push('line numbers in @@');
  else if (header.trimEnd() !== `@@ ${anchor}`.trimEnd()) mended.push('decorated @@ line');
  return { anchor, numbered: hint !== undefined };
}

function readLines(part: string[], mended: string[]): Pick<Hunk, 'lines' | 'atEnd'> | undefined {
  const given = withoutBlankEnd(part);
  if (given.length < part.length) mended.push('blank line after a hunk');
  const atEnd = given.at(-1)?.trimEnd() === '*** End of File';
  const lines: string[] = [];
  for (const line of atEnd ? given.slice(0, -1) : given) {
    if (line.startsWith('*** ')) return undefined;
    if (line.startsWith('\\ No newline')) mended.push('unified diff');
    else if (/^[ +-]/.test(line)) lines.push(line);
    else {
      // This is no guess: the hunk applies only if the file has that line in that place.
      if (line) mended.push('context without its space');
      lines.push(` ${line}`);
    }
  }
  return { lines, atEnd };
}

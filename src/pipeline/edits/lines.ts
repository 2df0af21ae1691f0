/** Some versions of Codex end a line at such a CR, and others do not. */
export const LONE_CR = /\r(?!\n)/;

/** Each line with its ending. */
export const splitLines = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

export const withoutEnding = (line: string): string =>
  line.slice(0, line.length - (line.endsWith('\r\n') ? 2 : Number(line.endsWith('\n'))));

/** Codex ends the lines that it adds as the file's first line ends. */
export const endingOf = (text: string): string => (text[text.indexOf('\n') - 1] === '\r' ? '\r\n' : '\n');

/** Every index from `from` on at which `pattern` starts. Knuth-Morris-Pratt, as data files repeat their lines. */
export function* occurrences(lines: readonly string[], pattern: readonly string[], from = 0): Generator<number> {
  const fallback = [0];
  const advance = (matched: number, line?: string): number => {
    let length = matched;
    while (length > 0 && line !== pattern[length]) length = fallback[length - 1] ?? 0;
    return line === pattern[length] ? length + 1 : 0;
  };
  for (const line of pattern.slice(1)) fallback.push(advance(fallback.at(-1) ?? 0, line));
  for (let index = from, matched = 0; index < lines.length; index++) {
    matched = advance(matched, lines[index]);
    if (matched === pattern.length) yield index + 1 - matched;
  }
}

import { type AST, getStaticTOMLValue, ParseError, parseTOML } from 'toml-eslint-parser';
import { attempt } from '../core/errors.ts';
import { foldTables } from './toml-folds.ts';

/** Sets `key` of `table` to a value written in TOML, or removes it, with all below it, when there is none. */
export interface Change {
  table?: string[];
  key: string[];
  value: string | undefined;
  /** Comment lines to put above the key. */
  comments?: string[];
}

type Path = (string | number)[];
type Container = AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable;
type Splice = [start: number, end: number, text: string];

/** A TOML string. JSON's escapes are TOML's, except that TOML also forbids a bare DEL. */
export const quote = (text: string): string => JSON.stringify(text).replaceAll('\x7f', '\\u007f');

const startsWith = (path: Path, prefix: Path): boolean => prefix.every((part, index) => path[index] === part);

/** The parser notices an unfinished line only at the next token, which may be many lines on. */
function faultyLine(source: string, { index, lineNumber, message }: ParseError): number {
  const lines = source.slice(0, index).split('\n');
  const last = lines.findLastIndex((line) => /^\s*[^\s#]/.test(line));
  return /equal/.test(message) || /=\s*$/.test(lines[last] ?? '') ? last + 1 : lineNumber;
}

/** A TOML file that is edited by text range, so that every byte outside a change stays. Our own keys need no quotes. */
export class TomlDocument {
  private readonly bom: string;
  private readonly source: string;
  private readonly eol: string;
  private readonly program: AST.TOMLProgram;
  private readonly containers: { path: Path; node: Container }[] = [];
  private readonly pairs: { path: Path; node: AST.TOMLKeyValue }[] = [];

  constructor(
    text: string,
    private readonly unfold = (folded: string) => folded,
  ) {
    this.bom = text.startsWith('\uFEFF') ? '\uFEFF' : '';
    this.source = text.slice(this.bom.length);
    this.eol = /\r?\n/.exec(text)?.[0] ?? '\n';
    try {
      this.program = parseTOML(this.source, { tomlVersion: '1.1' });
    } catch (error) {
      if (!(error instanceof ParseError)) throw error;
      throw new Error(`line ${faultyLine(this.source, error)} is not valid TOML (${error.message})`);
    }
    this.index(this.program.body[0], []);
  }

  /** Quick at any size, for reading and editing only the root keys and the top-level table `kept`. */
  static skim(text: string, kept: string): TomlDocument {
    const { folded, unfold } = foldTables(text, kept);
    // Only the whole text tells the line of a fault.
    return attempt(() => new TomlDocument(folded, unfold)) ?? new TomlDocument(text);
  }

  get text(): string {
    return this.bom + this.unfold(this.source);
  }

  /** The value at this path as it is written. */
  written(...path: string[]): string | undefined {
    const pair = this.pairAt(path);
    return pair && this.unfold(this.source.slice(...pair.value.range));
  }

  string(...path: string[]): string | undefined {
    const value = this.pairAt(path)?.value;
    return value?.type === 'TOMLValue' && value.kind === 'string' ? value.value : undefined;
  }

  values(): Record<string, unknown> {
    return getStaticTOMLValue(this.program) as Record<string, unknown>;
  }

  /** Whether any key has this string for its value. */
  holds(text: string): boolean {
    return this.pairs.some(({ node: { value } }) => value.type === 'TOMLValue' && value.value === text);
  }

  /** The keys of a top-level table. */
  keysOf(table: string): string[] {
    return this.pairs.flatMap(({ path: [first, key] }) => (first === table && key ? String(key) : []));
  }

  comments(prefix: string): string[] {
    return this.commentNodes(prefix).map(({ range }) => this.source.slice(...range));
  }

  /** Applies the changes and drops the comments that start with `dropComments`. The result is parsed and checked. */
  edit(changes: Change[], dropComments?: string): TomlDocument {
    const pathOf = ({ table = [], key }: Change) => [...table, ...key];
    try {
      // Two passes, since the commas of an inline table depend on what else is in it.
      const filled = this.set(changes, dropComments);
      const edited = filled.spliced(filled.remove(changes.filter(({ value }) => value === undefined).map(pathOf)));
      if (changes.every((change) => edited.written(...pathOf(change)) === change.value)) return edited;
    } catch {
      // Its line number would be of a text that the user never sees.
    }
    throw new Error('our keys cannot be set in it. Check that model_providers is a table.');
  }

  private set(changes: Change[], dropComments?: string): TomlDocument {
    const splices = dropComments ? this.commentNodes(dropComments).map(({ range }) => this.removeLine(range)) : [];
    const additions = new Map<Container | string, string[]>();
    for (const { table = [], key, value, comments = [] } of changes) {
      if (value === undefined) continue;
      const path = [...table, ...key];
      const pair = this.pairAt(path);
      if (pair) {
        const start = this.lineStart(pair.range[0]);
        splices.push([start, start, this.lines(comments)], [...pair.value.range, value]);
      } else {
        const { place, depth } = this.placeFor(table, path);
        additions.set(place, [
          ...(additions.get(place) ?? []),
          ...comments,
          `${path.slice(depth).join('.')} = ${value}`,
        ]);
      }
    }
    // New tables go last, or keys added at the end of the file would fall into them.
    const ordered = [...additions].sort(([a], [b]) => Number(typeof a === 'string') - Number(typeof b === 'string'));
    return this.spliced([...splices, ...ordered.map(([place, lines]) => this.add(place, lines))]);
  }

  private spliced(splices: Splice[]): TomlDocument {
    const source = this.apply(splices);
    return source === this.source ? this : new TomlDocument(this.bom + source, this.unfold);
  }

  private index(container: Container, path: Path): void {
    this.containers.push({ path, node: container });
    for (const node of container.body) {
      if (node.type === 'TOMLTable') {
        this.index(node, node.resolvedKey);
        continue;
      }
      const keyPath = [...path, ...getStaticTOMLValue(node.key)];
      this.pairs.push({ path: keyPath, node });
      if (node.value.type === 'TOMLInlineTable') this.index(node.value, keyPath);
    }
  }

  private pairAt(path: Path): AST.TOMLKeyValue | undefined {
    return this.pairs.find((pair) => pair.path.length === path.length && startsWith(pair.path, path))?.node;
  }

  private commentNodes(prefix: string): AST.Comment[] {
    return this.program.comments.filter(({ range }) => this.source.startsWith(prefix, range[0]));
  }

  /** The existing table that must take a new key, or the name of the table to start, and the length of its path. */
  private placeFor(table: string[], path: Path): { place: Container | string; depth: number } {
    const nearest = this.containers
      .filter((container) => startsWith(path, container.path))
      .reduce((a, b) => (b.path.length > a.path.length ? b : a));
    const isOpen =
      nearest.path.length >= table.length ||
      nearest.node.type === 'TOMLInlineTable' ||
      this.pairs.some((pair) => pair.node.parent === nearest.node && startsWith(pair.path, table));
    return isOpen
      ? { place: nearest.node, depth: nearest.path.length }
      : { place: table.join('.'), depth: table.length };
  }

  private add(place: Container | string, lines: string[]): Splice {
    if (typeof place === 'string') return this.insertLines(this.source.length, ['', `[${place}]`, ...lines]);
    if (place.type === 'TOMLInlineTable') {
      const first = place.body[0];
      const at = first ? first.range[0] : place.range[0] + 1;
      return [at, at, lines.join(', ') + (first ? ', ' : '')];
    }
    const last =
      place.body.findLast((node) => node.type === 'TOMLKeyValue') ?? ('key' in place ? place.key : undefined);
    if (last) return this.insertLines(this.lineEnd(last.range[1]), lines);
    // Editors read a schema directive only on the first line.
    return this.insertLines(this.source.startsWith('#:schema') ? this.lineEnd(0) : 0, lines);
  }

  /** A file that ends without a line break still does afterwards, so that removing the lines restores it exactly. */
  private insertLines(at: number, lines: string[]): Splice {
    const isLineStart = at === 0 || this.source[at - 1] === '\n';
    return [at, at, isLineStart ? this.lines(lines) : this.eol + lines.join(this.eol)];
  }

  private remove(paths: Path[]): Splice[] {
    const isDoomed = (path: Path) => paths.some((prefix) => startsWith(path, prefix));
    const doomed = new Set(this.pairs.filter(({ path }) => isDoomed(path)).map(({ node }) => node));
    const pairs = [...doomed].map((node): Splice => {
      if (node.parent.type !== 'TOMLInlineTable') return this.removeLine(node.range);
      const siblings = node.parent.body;
      const next = siblings[siblings.indexOf(node) + 1];
      if (next) return [node.range[0], next.range[0], ''];
      return [siblings.findLast((sibling) => !doomed.has(sibling))?.range[1] ?? node.range[0], node.range[1], ''];
    });
    const headers = this.containers.flatMap(({ path, node }): Splice[] => {
      if (node.type !== 'TOMLTable' || !isDoomed(path)) return [];
      const [start, end] = this.removeLine([node.range[0], this.source.indexOf(']', node.key.range[1]) + 1]);
      const blankLine = /(?:^|\n)(\r?\n)$/.exec(this.source.slice(Math.max(0, start - 3), start))?.[1] ?? '';
      return [[start - blankLine.length, end, '']];
    });
    return [...pairs, ...headers];
  }

  /** Removes a range, and its line when nothing else is on it. */
  private removeLine([start, end]: AST.Range): Splice {
    const [lineStart, lineEnd] = [this.lineStart(start), this.lineEnd(end)];
    const rest = this.source.slice(lineStart, start) + this.source.slice(end, lineEnd);
    return rest.trim() ? [start, end, ''] : [lineStart, lineEnd, ''];
  }

  private apply(splices: Splice[]): string {
    let text = '';
    let cursor = 0;
    for (const [start, end, replacement] of splices.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
      text += this.source.slice(cursor, Math.max(cursor, start)) + replacement;
      cursor = Math.max(cursor, end);
    }
    text += this.source.slice(cursor);
    return this.source && !this.source.endsWith('\n') ? text.replace(/\r?\n$/, '') : text;
  }

  private lines(lines: string[]): string {
    return lines.map((line) => line + this.eol).join('');
  }

  private lineStart(offset: number): number {
    return offset && this.source.lastIndexOf('\n', offset - 1) + 1;
  }

  private lineEnd(offset: number): number {
    return this.source.indexOf('\n', offset) + 1 || this.source.length;
  }
}

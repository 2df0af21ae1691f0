import { OPENERS, WRAPPER } from './formats.ts';

/** The first two characters of an opener, or a bracket that may be the first thing on its line. */
const MAY_OPEN = new RegExp(`[<[](?=[${OPENERS.map((opener) => opener[1]).join('')}]|$)|[[{](?<!\\S {0,3}.)`, 'g');
/** Text that has not shown itself to be a call within this many characters is none. */
const LOOKAHEAD = 200;

/** What tells a call with no tag from data. */
export interface BareCalls {
  /** Their starts, less white space. They count only at a line's start. */
  openers: readonly string[];
  /** One of these must occur in it. */
  names: readonly string[];
}

type Verdict = 'call' | 'text' | 'undecided';

function compare(text: string, openers: readonly string[]): Verdict {
  let verdict: Verdict = 'text';
  for (const opener of openers) {
    if (text.startsWith(opener)) return 'call';
    if (opener.startsWith(text)) verdict = 'undecided';
  }
  return verdict;
}

/** A tag may also be a word in a sentence about tags, which shows in what follows it. */
function judgeMarkup(text: string): Verdict {
  const verdict = compare(text, OPENERS);
  if (verdict !== 'call') return verdict;
  const wrapper = WRAPPER.exec(text)?.[0];
  if (!wrapper) {
    if (/^<[^>\n]*>([,.;:)]| +\p{L})/u.test(text)) return 'text';
    return /^<[^>\n]*(> *)?$/.test(text) ? 'undecided' : 'call';
  }
  const rest = text.slice(wrapper.length);
  if (/^\s*([<{[]|[\w.:-]+(\s*[<{[]|\(\w+=)|to=)/.test(rest)) return 'call';
  return /^\s*[\w.:-]*(\s*|\(\w*)$/.test(rest) ? 'undecided' : 'text';
}

/** Follows a text closely enough to tell whether its end is inside a quotation. */
class Quotation {
  /** The run of backticks or tildes that opened the current code block. */
  private fence = '';
  private line = '';
  private unread = '';

  add(text: string): void {
    this.unread += text;
  }

  /** The last line that is not blank. */
  get lastLine(): string {
    const text = (this.line + this.unread).trimEnd();
    return text.slice(text.lastIndexOf('\n') + 1);
  }

  /** The current line so far, or `undefined` in code or a quotation. */
  get plainLine(): string | undefined {
    const lines = this.unread.split('\n');
    lines[0] = this.line + lines[0];
    // Of a very long line, the start and the latest part are enough.
    const line = lines.pop() ?? '';
    this.line = line.length > 2000 ? line.slice(0, 20) + line.slice(-1000) : line;
    this.unread = '';
    for (const whole of lines) {
      const [, run = '', info] = /^\s*(?:[-*] |\d+\. )?(`{3,}(?!.*`)|~{3,})(.*)/.exec(whole) ?? [];
      if (!this.fence) this.fence = run;
      else if (run.startsWith(this.fence) && !info?.trim()) this.fence = '';
    }
    const isInCode = line.replace(/(`+).*?\1/g, '').includes('`') || /^\s*``|``\s*$/.test(line);
    return this.fence || isInCode || /^(\s*>| {4}|\t)|["'“‘「]$/.test(line) ? undefined : line;
  }
}

/** Lets text through up to the start of a tool call's markup, and keeps the rest. */
export class Scanner {
  /** Markup, or the few characters that may yet become some. */
  held = '';
  isMarkup = false;
  private readonly quotation = new Quotation();

  constructor(private readonly bare: () => BareCalls) {}

  /** Returns the text that may be shown. */
  push(chunk: string): string {
    const text = this.held + chunk;
    this.held = text;
    if (this.isMarkup) return '';
    let read = 0;
    MAY_OPEN.lastIndex = 0;
    while (MAY_OPEN.test(text)) {
      const at = MAY_OPEN.lastIndex - 1;
      const ahead = text.slice(at, at + LOOKAHEAD);
      const tagged = judgeMarkup(ahead);
      if (tagged === 'text' && ahead[0] === '<') continue;
      this.quotation.add(text.slice(read, at));
      read = at;
      const verdict = this.judge(ahead, tagged);
      if (verdict === 'text' || (verdict === 'undecided' && ahead.length === LOOKAHEAD)) continue;
      this.isMarkup = verdict === 'call';
      this.held = text.slice(at);
      return text.slice(0, at);
    }
    this.quotation.add(text.slice(read));
    this.held = '';
    return text;
  }

  private judge(ahead: string, tagged: Verdict): Verdict {
    const line = this.quotation.plainLine;
    if (line === undefined) return 'text';
    return tagged !== 'text' || line.trim() ? tagged : compare(ahead.replace(/\s/g, ''), this.bare().openers);
  }

  /** At the end of the text: whether what is held is markup. A whole tag on a line of its own was going to be. */
  end(): boolean {
    const { held } = this;
    if (held.startsWith('{')) return this.isMarkup && this.bare().names.some((name) => held.includes(`${name}"`));
    if (this.isMarkup) return true;
    return WRAPPER.test(held) ? this.quotation.plainLine?.trim() === '' : compare(held, OPENERS) === 'call';
  }

  /** At the end of the text: whether its last line, outside any quotation, is the last of a patch. */
  get endsWithPatch(): boolean {
    return this.quotation.lastLine === '*** End Patch' && this.quotation.plainLine !== undefined;
  }
}

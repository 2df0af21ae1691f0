import { invalidField } from '../core/errors.ts';
import { LIMITS } from '../core/limits.ts';

const QUOTE = 0x22;
const COMMA = 0x2c;
const BACKSLASH = 0x5c;
/** Past this many plain bytes a string is likely base64, which the native search crosses much faster. */
const LONG_RUN = 256;
const BATCH_BYTES = 32 * 1024;

interface Span {
  start: number;
  end: number;
}

const notJson = (path: string) => invalidField(path, 'is not valid JSON');

const isSpace = (byte?: number): boolean => byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;

const opens = (byte?: number): boolean => byte === 0x7b || byte === 0x5b;
const closes = (byte?: number): boolean => byte === 0x7d || byte === 0x5d;

/** Steps through JSON one value at a time, so that a caller knows where each lies. `JSON.parse` reads the values. */
export class JsonCursor {
  position = 0;
  private values = 0;

  constructor(readonly bytes: Buffer) {}

  /** The next byte that is not white space. */
  peek(): number | undefined {
    while (isSpace(this.bytes[this.position])) this.position++;
    return this.bytes[this.position];
  }

  take(punctuation: string): boolean {
    const found = this.peek() === punctuation.charCodeAt(0);
    if (found) this.position++;
    return found;
  }

  expect(punctuation: string, path: string): void {
    if (!this.take(punctuation)) throw invalidField(path, `is not valid JSON: expected "${punctuation}"`);
  }

  /** Steps over `known` if it comes next. */
  skip(known: Buffer): boolean {
    this.peek();
    const end = this.position + known.length;
    const found = end <= this.bytes.length && known.compare(this.bytes, this.position, end) === 0;
    if (found) this.position = end;
    return found;
  }

  value(path: string): unknown {
    return this.parse(this.step(path), path);
  }

  /** Reads on in the array at `path`, from its element `index`. Small elements are quicker to parse together. */
  elements(path: string, index: number): unknown[] {
    const first = this.step(`${path}[${index}]`);
    const spans = [first];
    while (this.position - first.start < BATCH_BYTES && this.take(','))
      spans.push(this.step(`${path}[${index + spans.length}]`));
    const alone = (span: Span, offset: number) => this.parse(span, `${path}[${index + offset}]`);
    // The last may be of any size.
    const last = spans.pop() as Span;
    let values: unknown[];
    try {
      values = JSON.parse(`[${this.bytes.toString('utf8', first.start, spans.at(-1)?.end ?? first.start)}]`);
    } catch {
      values = spans.map(alone);
    }
    values.push(alone(last, spans.length));
    return values;
  }

  private step(path: string): Span {
    this.peek();
    const start = this.position;
    this.count(path);
    this.position = this.valueEnd(path);
    if (this.position === start) throw notJson(path);
    return { start, end: this.position };
  }

  private parse({ start, end }: Span, path: string): unknown {
    try {
      return JSON.parse(this.bytes.toString('utf8', start, end));
    } catch {
      // The parser's own message would quote the prompt.
      throw notJson(path);
    }
  }

  private valueEnd(path: string): number {
    const { bytes, position } = this;
    const first = bytes[position];
    if (first === QUOTE) return closingQuote(bytes, position + 1) + 1;
    if (opens(first)) return this.containerEnd(path);
    let at = position;
    while (at < bytes.length && bytes[at] !== COMMA && !closes(bytes[at])) at++;
    return at;
  }

  private containerEnd(path: string): number {
    const { bytes } = this;
    let depth = 0;
    for (let at = this.position; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) at = closingQuote(bytes, at + 1);
      else if (byte === COMMA) this.count(path);
      else if (closes(byte) && --depth === 0) return at + 1;
      else if (opens(byte) && ++depth > LIMITS.depth)
        throw invalidField(path, `is nested more than ${LIMITS.depth} levels deep`);
      else if (opens(byte)) this.count(path);
    }
    return bytes.length;
  }

  private count(path: string): void {
    if (++this.values > LIMITS.values) throw invalidField(path, `takes the request past ${LIMITS.values} JSON values`);
  }
}

function closingQuote(bytes: Buffer, start: number): number {
  let at = start;
  while (at < bytes.length) {
    const runEnd = Math.min(at + LONG_RUN, bytes.length);
    let escaped = false;
    for (; at < runEnd; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) return at;
      if (byte === BACKSLASH) {
        at++;
        escaped = true;
      }
    }
    if (escaped) continue;
    const quote = bytes.indexOf(QUOTE, at);
    if (quote < 0) break;
    // Resume before the backslashes that may escape this quote.
    const floor = at;
    for (at = quote; at > floor && bytes[at - 1] === BACKSLASH; ) at--;
  }
  return bytes.length;
}

import { isObject, tryParseJson } from '../../../core/json.ts';
import { readLiteral } from './literal.ts';

/** Keeps the first value, when `isNoise` says that what follows it adds nothing. */
const withoutTail = (isNoise: (tail: string, value: string) => boolean) => (text: string) => {
  const end = readLiteral(text)?.end ?? text.length;
  const [value, tail] = [text.slice(0, end), text.slice(end).trim()];
  return tail && isNoise(tail, value.trim()) ? value : text;
};

function inJson(text: string): string {
  const literal = readLiteral(text);
  return literal?.end === text.trimEnd().length ? literal.json : text;
}

function decoded(text: string): string {
  const inner = text.startsWith('"{') && tryParseJson(text);
  return typeof inner === 'string' ? inner : text;
}

/** Applied in order, until the arguments are a JSON object. None completes a text that was cut off. */
export const SYNTAX_REPAIRS: [name: string, mend: (text: string) => string][] = [
  ['arguments encoded twice', decoded],
  ['arguments in a code fence', (text) => /^\s*```\w*\n([\s\S]*)```\s*$/.exec(text)?.[1]?.trim() ?? text],
  ['empty object before the arguments', (text) => text.replace(/^\s*\{\}\s*(?=\{)/, '')],
  ['arguments sent twice', withoutTail((tail, value) => !tail.replaceAll(value, '').trim())],
  ['extra closing brace', withoutTail((tail) => /^[\s}\]]+$/.test(tail))],
  ['token after the arguments', withoutTail((tail) => !tail.replace(/<[^<>\s]+>/g, '').trim())],
  // Raw line breaks in a string, trailing commas, bare keys, and Python's quotes and constants.
  ['loose JSON', inJson],
];

/** The text of the one object that the arguments can mean. */
export function objectText(given: string, mended: string[]): string | undefined {
  let text = ['', 'null'].includes(given.trim()) ? '{}' : given;
  if (isObject(tryParseJson(text))) return text;
  const used: string[] = [];
  for (const [repair, mend] of SYNTAX_REPAIRS) {
    const before = text;
    text = mend(text);
    if (text === before) continue;
    used.push(repair);
    if (!isObject(tryParseJson(text))) continue;
    mended.push(...used);
    return text;
  }
  return undefined;
}

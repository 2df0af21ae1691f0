import { MB } from '../../../core/limits.ts';

/** Past this, the regular expression below could run out of stack. */
const MAX_LENGTH = 2 * MB;
const GEMMA_QUOTE = '<|"|>';
const TOKEN =
  /\s*(?:<\|"\|>[\s\S]*?<\|"\|>|"[^"\\]*(?:\\[\s\S][^"\\]*)*"|'[^'\\]*(?:\\[\s\S][^'\\]*)*'|[\w.+-]+|[{}[\](),:=])/y;
const PLAIN_WORDS = new Map(
  Object.entries({ True: 'true', False: 'false', None: 'null', '(': '{', ')': '}', '=': ':' }),
);

const escapeControl = (text: string): string =>
  text.replace(/\p{Cc}/gu, (character) => JSON.stringify(character).slice(1, -1));

/** An escape that JSON lacks is left as it is, to fail: `\d` may be a pattern's, or a slip. */
function toJson(token: string): string {
  if (token.startsWith(GEMMA_QUOTE)) return JSON.stringify(token.slice(GEMMA_QUOTE.length, -GEMMA_QUOTE.length));
  if (token.startsWith('"')) return escapeControl(token);
  if (!token.startsWith("'")) return PLAIN_WORDS.get(token) ?? token;
  const requoted = token.slice(1, -1).replace(/\\[\s\S]|"/g, (match) => ({ '"': '\\"', "\\'": "'" })[match] ?? match);
  return `"${escapeControl(requoted)}"`;
}

/**
 * Reads one object, list or keyword arguments in the notation of JSON, JavaScript, Python or Gemma, and writes it as
 * JSON for the caller to parse. It never closes what the text leaves open.
 */
export function readLiteral(text: string, start = 0): { json: string; end: number } | undefined {
  if (text.length - start > MAX_LENGTH) return undefined;
  const tokens: string[] = [];
  let depth = 0;
  TOKEN.lastIndex = start;
  do {
    const token = TOKEN.exec(text)?.[0].trimStart();
    if (token === undefined) return undefined;
    const json = toJson(token);
    const closes = json === '}' || json === ']';
    depth += Number(json === '{' || json === '[') - Number(closes);
    if (closes && tokens.at(-1) === ',') tokens.pop();
    if (json === ':' && /^\w/.test(tokens.at(-1) ?? '')) tokens.push(`"${tokens.pop()}"`);
    // Two words with nothing between them must not become one.
    tokens.push(/^[\w.+-]/.test(json) && /[\w.+-]$/.test(tokens.at(-1) ?? '') ? ` ${json}` : json);
  } while (depth > 0);
  return tokens.length > 1 ? { json: tokens.join(''), end: TOKEN.lastIndex } : undefined;
}

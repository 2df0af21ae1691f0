import { asCount, asObject, asObjects, asText, isObject, type JsonObject, tryParseJson } from '../../core/json.ts';
import type { HeaderMap } from '../transport/index.ts';
import { tokenLimitIn } from './overflow.ts';

const MAX_MESSAGE_LENGTH = 4000;
const MAX_WRAPPERS = 5;
const WEB_PAGE = /^\s*<[!?a-z]/i;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

export interface Failure {
  /** 200 for an error inside a stream. */
  status: number;
  /** Parsed JSON, or text. */
  body: unknown;
  headers?: HeaderMap;
}

export type Evidence = ReturnType<typeof evidenceOf>;

/** What a failure says, whichever vendor's shape it came in. */
export function evidenceOf({ status, body, headers = {} }: Failure) {
  const layers = unwrap(body, MAX_WRAPPERS);
  const innermostFirst = layers.toReversed();
  const details = layers.flatMap((layer) => asObjects(layer.details));
  const said = [...new Set(layers.flatMap(wordsOf))].join(': ').slice(0, MAX_MESSAGE_LENGTH);
  const isWebPage = WEB_PAGE.test(said);
  const message = isWebPage ? '' : said;
  const codes = [
    ...details.flatMap(({ reason, violations }) => [reason, ...asObjects(violations).map(({ quotaId }) => quotaId)]),
    ...innermostFirst.flatMap((layer) => [layer.code, layer.reason, layer.type, layer.status, layer.status_code]),
    // Bedrock
    asText(headers['x-amzn-errortype']).split(':')[0],
  ].flatMap((code) => (typeof code === 'number' || asText(code) ? String(code) : []));
  const fields: JsonObject = Object.assign({}, ...details, ...layers);
  return {
    /** The HTTP status, or the one that an error inside a stream names. */
    status: status < 300 ? codes.map(Number).find((code) => code >= 400 && code < 600) : status,
    /** Codes, types and reasons, the most specific first. */
    codes,
    message,
    isWebPage,
    retryAfterMs: waitAskedFor(headers, fields, message),
    /** The most tokens that the provider says a request may hold. */
    tokenLimit: asCount(fields.n_ctx) || tokenLimitIn(message),
  };
}

/** The error and those inside it, outermost first. Routers wrap the provider's error, often as a string of JSON. */
function unwrap(value: unknown, levels: number): JsonObject[] {
  const inner = typeof value === 'string' ? (tryParseJson(value) ?? value) : value;
  const error = Array.isArray(inner) ? inner[0] : inner;
  if (!isObject(error)) return asText(value) ? [{ text: value }] : [];
  if (levels === 0) return [];
  const { message = error.Message, detail, details, metadata, param } = error;
  const wrapped = [message, error.error, asObject(details).error, asObject(metadata).raw, error.base_resp];
  if (!Array.isArray(detail)) wrapped.push(detail);
  // Xiaomi gives the reason itself as the parameter.
  if (!asText(message).includes(asText(param))) wrapped.push(param);
  return [error, ...wrapped.flatMap((child) => unwrap(child, levels - 1))];
}

function wordsOf({ text, msg, status_msg, detail }: JsonObject): string[] {
  // FastAPI servers list their complaints, each beside the input that it concerns.
  const listed = asObjects(detail).map(({ loc, msg }) => `${[loc].flat().map(asText).join('.')}: ${asText(msg)}`);
  return [text, msg, status_msg, listed.join('; ')].map(asText).filter(Boolean);
}

function waitAskedFor(headers: HeaderMap, fields: JsonObject, message: string): number | undefined {
  const header = asText(headers['retry-after']);
  const phrase =
    asText(fields.retryDelay) ||
    (/(?:try again in|retry in|retry after)\s*((?:[\d.]+ ?(?:ms|s|m|h))+)/i.exec(message)?.[1] ?? '');
  const spoken = [...phrase.matchAll(/([\d.]+) ?(ms|s|m|h)/g)].map(
    ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 0),
  );
  const candidates = [
    Number.parseFloat(asText(headers['retry-after-ms'])),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    asCount(fields.resets_in_seconds) * 1000 || asCount(fields.resets_at) * 1000 - Date.now() || Number.NaN,
    spoken.length > 0 ? spoken.reduce((sum, part) => sum + part) : Number.NaN,
  ];
  return candidates.find((wait) => wait >= 0 && Number.isFinite(wait));
}

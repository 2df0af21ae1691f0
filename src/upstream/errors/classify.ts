import { type ErrorKind, GatewayError } from '../../core/errors.ts';
import { asCount, asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import type { Provider } from '../../core/provider.ts';
import type { HeaderMap } from '../transport/index.ts';
import { redact } from './redact.ts';

const LONGEST_QUOTE = 600;
const LONGEST_EVIDENCE = 4000;

const pattern = (...fragments: string[]) => new RegExp(fragments.join('|'), 'i');

const OVERFLOW = pattern(
  'context_length_exceeded|request_too_large|prompt (is )?too long|prompt exceeds max length',
  'exceeds? (the )?(available |model.s )?(maximum )?context (window|size|limit|length)|context window exceeds limit',
  'input token count.{0,80}exceeds the maximum|maximum (context|prompt) length|reduce the length of the messages',
  'exceeded model token limit|range of input length|(longer|greater) than the (model.s )?context length',
  'input is too long|longer than the maximum model length|context size has been exceeded',
  'context length (is|of) only|context.length.exceeded|maximum allowed (input )?length',
  'token count.{0,40}exceeds the limit|at least 1, got -',
);
const THROTTLE = pattern('rate.?limit|too many requests|per min|RESOURCE_EXHAUSTED|throttl');
const EXHAUSTED = pattern(
  'insufficient[_ ](quota|balance|credits?|funds)|usage_limit_reached|usage_not_included|exceeded_current_quota',
  'credit balance|credits are depleted|(out of|no|more|available) credits|spend(ing)? (limit|cap)|arrearage|billing_(error|hard_limit)',
  'usage limits?\\b|PerDay|per.day|limit: 0\\b|余额不足',
);
const BAD_KEY = pattern(
  'API_KEY_INVALID|authentication_error|(incorrect|invalid|expired|missing)[_ ](x-)?api.?key|API key (not valid|expired)',
);
const NO_TOOLS = pattern(
  '--jinja|enable-auto-tool-choice|(not|n.t|that) support (tool|function)|(tools?|function|tool) ?(use|calling)? (is|are) not (supported|enabled)',
);
const NO_MODEL = pattern(
  'model_not_found|DeploymentNotFound|(invalid|unknown|no such)[_ ]model|model.{0,100}(not found|not exist|not a valid)|not a valid model|^model: ',
);
const FILTERED = pattern(
  'content_filter|content.(management )?policy|cyber_policy|data_inspection_failed|invalid_prompt',
);
const BUSY = pattern('overloaded|at capacity|UNAVAILABLE|slow_down');

const CAUSES: Partial<Record<ErrorKind, [cause: string, nextStep: string]>> = {
  auth: ['refused the key', 'Replace it with "Switchboard: Set key".'],
  quota: ['has no credit or allowance left', 'Add credit, wait for the reset, or switch model.'],
  rate_limit: ['is rate limiting requests', 'Wait, or switch model.'],
  overloaded: ['is overloaded', 'Wait, or switch model.'],
  context: ["says that the thread is too long for the model's context", 'Compact it, or switch to a larger model.'],
  model: ['does not know this model', "Check the model's id, or switch model."],
  tools: ['cannot call tools with this model', 'Turn tool calling on in the server, or switch model.'],
  url: ['has no such API at this address', "Check the provider's base URL."],
  refusal: ['blocked the request', 'Rephrase it, or switch model.'],
  rejected: ['rejected the request', 'Check the model and its settings, or switch model.'],
  server: ['failed', 'Try again, or switch model.'],
};

export interface Failure {
  /** 200 for an error inside a stream. */
  status: number;
  /** Parsed JSON, or text. */
  body: unknown;
  headers?: HeaderMap;
}

/** A provider's error, in any vendor's shape, as one of our kinds. `secrets` are cut out of whatever it says. */
export function classify(provider: Provider, { status, body, headers = {} }: Failure, secrets: string[]): GatewayError {
  const root = asObject(Array.isArray(body) ? body[0] : body);
  const error: JsonObject = { ...root, ...asObject(root.detail), ...asObject(root.error) };
  const message = (typeof body === 'string' ? body : messageIn(root, error)).slice(0, LONGEST_EVIDENCE);
  const labels = [
    error.code,
    error.type,
    error.status,
    ...asObjects(error.details).map((detail) => JSON.stringify(detail)),
  ];
  const evidence = `${message} ${labels
    .map((label) => (typeof label === 'string' ? label : ''))
    .join(' ')
    .slice(0, LONGEST_EVIDENCE)}`;
  const inner = [error.status_code, error.code, error.status]
    .map((code) => (typeof code === 'object' ? 0 : Number(code)))
    .find((code) => code >= 400 && code < 600);
  const retryAfterMs = waitAskedFor(headers, error, evidence);
  const code = status < 300 ? inner : status;
  const kind = kindOf(code, evidence, retryAfterMs);

  const isLogin = kind === 'auth' && provider.auth !== 'key' && provider.auth !== 'none';
  const [cause, usualStep] = isLogin ? ['refused the sign-in', signInStep(provider)] : (CAUSES[kind] ?? []);
  const nextStep =
    status >= 300 && status < 400
      ? 'It redirects, which Switchboard never follows. Set the final address as the base URL.'
      : usualStep;
  const summary = `${provider.name} ${cause}${status < 300 ? '' : ` (HTTP ${status})`}`;
  const quote = /^\s*</.test(message)
    ? ''
    : redact(message, secrets)
        .slice(0, LONGEST_QUOTE)
        .replace(/[\p{Cc}\s]+/gu, ' ')
        .trim()
        .toWellFormed();
  const reset = retryAfterMs && retryAfterMs > 120_000 ? ` It resets in ${duration(retryAfterMs)}.` : '';
  const text = `${summary}${quote ? `: ${quote.replace(/(?<![.!?。])$/, '.')}` : '.'}${reset} ${nextStep}`;
  const loginExpired = provider.auth === 'forward' && status === 401;
  return new GatewayError(kind, text, { status: code, retryAfterMs, quote, summary, loginExpired });
}

const signInStep = ({ auth }: Provider): string =>
  auth === 'forward'
    ? 'Run `codex login`.'
    : auth === 'microsoft'
      ? "Sign in to Microsoft again, and check the account's role."
      : 'Replace the token.';

function messageIn(root: JsonObject, error: JsonObject): string {
  // FastAPI servers list their complaints, each beside the input that it concerns.
  const listed = asObjects(error.detail ?? asObject(error.message).detail).map(
    ({ loc, msg }) => `${[loc].flat().map(asText).join('.')}: ${asText(msg)}`,
  );
  const main = [error.message, root.error, root.detail, error.msg].map(asText).find(Boolean) ?? listed.join('; ');
  // OpenRouter keeps the real reason apart.
  return [main, asText(asObject(error.metadata).raw)].filter(Boolean).join(': ');
}

function kindOf(status: number | undefined, evidence: string, retryAfterMs?: number): ErrorKind {
  const isThrottle = status === 429 || THROTTLE.test(evidence);
  // The model wrote a bad call, which it may not do twice. The error quotes that call, so it is evidence of nothing.
  if (/MALFORMED_|UNEXPECTED_TOOL_CALL|error parsing tool call|tool_use_failed/.test(evidence)) return 'server';
  // Qwen labels its per-minute limit like exhausted credit.
  if (evidence.includes('error-code#token-limit')) return 'rate_limit';
  if (status === 401 || BAD_KEY.test(evidence)) return 'auth';
  if (status === 402 || EXHAUSTED.test(evidence)) return 'quota';
  // Gemini words its per-minute limit like exhausted credit, but says when to retry.
  if (/exceeded your current quota/i.test(evidence) && retryAfterMs === undefined) return 'quota';
  if (status === 429 && BUSY.test(evidence)) return 'overloaded';
  if (isThrottle) return status === 413 ? 'rejected' : 'rate_limit';
  if (status === 413 || OVERFLOW.test(evidence)) return 'context';
  if (NO_TOOLS.test(evidence)) return 'tools';
  if (status === 503 || status === 529 || (!status && BUSY.test(evidence))) return 'overloaded';
  if (status && (status >= 500 || status === 408)) return 'server';
  if (NO_MODEL.test(evidence)) return 'model';
  if (FILTERED.test(evidence)) return 'refusal';
  if (status === 403) return /key|token|credential|permission|auth|^\s*$/i.test(evidence) ? 'auth' : 'rejected';
  if (status && (status < 400 || status === 404 || status === 405)) return 'url';
  return status || /invalid.(request|argument)/i.test(evidence) ? 'rejected' : 'server';
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

function waitAskedFor(headers: HeaderMap, error: JsonObject, evidence: string): number | undefined {
  const header = asText(headers['retry-after']);
  const phrase =
    /(?:try again in|retry in|retry after|retryDelay":")\s*((?:[\d.]+ ?(?:ms|s|m|h))+)/i.exec(evidence)?.[1] ?? '';
  const spoken = [...phrase.matchAll(/([\d.]+) ?(ms|s|m|h)/g)].map(
    ([, amount, unit = '']) => Number(amount) * (UNIT_MS[unit] ?? 0),
  );
  const candidates = [
    Number.parseFloat(asText(headers['retry-after-ms'])),
    /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now(),
    asCount(error.resets_in_seconds) * 1000 || asCount(error.resets_at) * 1000 - Date.now() || Number.NaN,
    spoken.length > 0 ? spoken.reduce((sum, part) => sum + part) : Number.NaN,
  ];
  return candidates.find((wait) => wait >= 0 && Number.isFinite(wait));
}

function duration(milliseconds: number): string {
  const minutes = Math.round(milliseconds / 60_000);
  return minutes < 120 ? `${minutes} minutes` : `${Math.round(minutes / 60)} hours`;
}

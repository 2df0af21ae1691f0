import { type ErrorKind, GatewayError } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import { type Evidence, evidenceOf, type Failure } from './evidence.ts';
import { redact } from './redact.ts';
import { CODES, IMPLIED_STATUSES, MEANINGS, type Meaning, STATUSES } from './table.ts';

const MAX_QUOTE_LENGTH = 600;
const LONG_WAIT_MS = 120_000;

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
const REDIRECTS = 'It redirects, which Switchboard never follows. Set the final address as the base URL.';

const KIND_OF_CODE = new Map(CODES.flatMap(([kind, , ...codes]) => codes.map((code) => [code, kind])));

/** A provider's error, in any vendor's shape, as one of our kinds. `secrets` are cut out of whatever it says. */
export function classify(provider: Provider, failure: Failure, secrets: string[]): GatewayError {
  const { status } = failure;
  const evidence = evidenceOf(failure);
  const { retryAfterMs } = evidence;
  const meaning = meaningOf(evidence);
  const { kind } = meaning;

  const { signInStep, forwardsLogin } = authOf(provider);
  const usual = kind === 'auth' && signInStep ? ['refused the sign-in', signInStep] : (CAUSES[kind] ?? []);
  const { cause = usual[0], nextStep = status >= 300 && status < 400 ? REDIRECTS : usual[1] } = meaning;
  const summary = `${provider.name} ${cause}${status < 300 ? '' : ` (HTTP ${status})`}`;
  const quote = redact(evidence.message, secrets)
    .slice(0, MAX_QUOTE_LENGTH)
    .replace(/[\p{Cc}\s]+/gu, ' ')
    .trim()
    .toWellFormed();
  const reset = retryAfterMs && retryAfterMs > LONG_WAIT_MS ? ` It resets in ${duration(retryAfterMs)}.` : '';
  const text = `${summary}${quote ? `: ${quote.replace(/(?<![.!?。])$/, '.')}` : '.'}${reset} ${nextStep}`;
  return new GatewayError(kind, text, {
    status: evidence.status,
    retryAfterMs,
    quote,
    summary,
    loginExpired: forwardsLogin && status === 401,
    tokenLimit: kind === 'context' || meaning.limitsTokens ? evidence.tokenLimit : undefined,
    ...meaning.details,
  });
}

function meaningOf(evidence: Evidence): Partial<Meaning> & { kind: ErrorKind } {
  const coded = evidence.codes.map((code) => KIND_OF_CODE.get(code)).find(Boolean);
  // Only the code for exhausted credit is also used for something else.
  if (coded && coded !== 'quota') return { kind: coded };
  const kind = coded ?? kindOfStatus(evidence);
  const sharper = MEANINGS.find(
    ({ sharpens, when, rows }) =>
      sharpens.includes(kind) &&
      when?.(evidence) !== false &&
      rows.some(([, pattern]) => pattern.test(evidence.message)),
  );
  return sharper ?? { kind };
}

function kindOfStatus(evidence: Evidence): ErrorKind {
  const implied = IMPLIED_STATUSES.find(([, pattern]) => evidence.codes.some((code) => pattern.test(code)));
  const { status = implied?.[0] ?? 500 } = evidence;
  return STATUSES[status] ?? (status < 400 ? 'url' : status < 500 ? 'rejected' : 'server');
}

function duration(milliseconds: number): string {
  const minutes = Math.round(milliseconds / 60_000);
  return minutes < 120 ? `${minutes} minutes` : `${Math.round(minutes / 60)} hours`;
}

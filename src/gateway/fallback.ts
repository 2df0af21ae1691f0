import { type ErrorKind, GatewayError, toGatewayError } from '../core/errors.ts';
import { type Route, slugOf, type Target } from '../core/provider.ts';
import type { Thread } from './threads.ts';

const FALLBACK_KINDS: ReadonlySet<ErrorKind> = new Set(['overloaded', 'rate_limit', 'quota']);
/** Long enough to pay back the prompt cache that the move cost. */
const STAY_MS = 15 * 60_000;

export interface Attempt {
  target: Target;
  fallbackFrom?: string;
  /** Whether another model will be tried after this error. */
  continues(error: GatewayError): boolean;
}

/** Tries the route's models in order, for as long as they are unavailable and `canRestart` holds. */
export async function withFallbacks<Result>(
  route: Route,
  thread: Thread,
  canRestart: () => boolean,
  attempt: (attempt: Attempt) => Promise<Result>,
): Promise<Result> {
  const from = slugOf(route.target);
  const stay = thread.fallback?.from === from && thread.fallback.until > Date.now() ? thread.fallback : undefined;
  const listed = [route.target, ...route.fallbacks];
  const current = listed.find((target) => slugOf(target) === stay?.to) ?? route.target;
  const targets = [current, ...listed.filter((target) => target !== current)];

  const errors: GatewayError[] = [];
  for (const target of targets) {
    const isChosen = target === route.target;
    // Once the first model is out, any fault of a stand-in only moves us on to the next.
    const continues = (error: GatewayError) =>
      target !== targets.at(-1) && canRestart() && (errors.length > 0 || FALLBACK_KINDS.has(error.kind));
    try {
      const result = await attempt({ target, fallbackFrom: isChosen ? undefined : from, continues });
      if (target !== current)
        thread.fallback = isChosen ? undefined : { from, to: slugOf(target), until: Date.now() + STAY_MS };
      return result;
    } catch (thrown) {
      const error = toGatewayError(thrown);
      const goesOn = continues(error);
      errors.push(error);
      if (!goesOn) break;
    }
  }
  const [first, last] = [errors[0], errors.at(-1)] as [GatewayError, GatewayError];
  if (first === last || !canRestart()) throw last;
  // Codex should retry if any of them may recover.
  const { kind, details } = errors.find((error) => error.retryable) ?? first;
  throw new GatewayError(kind, `${first.message} The fallback failed too: ${last.message}`, {
    ...details,
    loginExpired: last.details.loginExpired,
  });
}

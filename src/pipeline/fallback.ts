import { type ErrorKind, GatewayError, toGatewayError } from '../core/errors.ts';
import { type Route, slugOf, type Target } from '../core/provider.ts';
import type { Thread } from '../server/threads.ts';

const FALLBACK_KINDS: ReadonlySet<ErrorKind> = new Set(['overloaded', 'rate_limit', 'quota']);
/** Long enough to pay back the prompt cache that the move cost. */
const STAY_MS = 15 * 60_000;

export interface Attempt {
  target: Target;
  fallbackFrom?: string;
  /** What Codex will be told if this attempt fails so. Nothing, when another model will be tried. */
  ending(error: GatewayError): GatewayError | undefined;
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
  let errors: GatewayError[] = [];

  for (let index = 0; ; index++) {
    const target = targets[index] as Target;
    const isChosen = target === route.target;
    // The chosen model's error leads, even when a stand-in went first.
    const including = (error: GatewayError) => (isChosen ? [error, ...errors] : [...errors, error]);
    const ending = (error: GatewayError) => {
      // A broken stand-in must not hold the thread, but what one model declines is not offered to the next.
      const movesOn = isChosen ? FALLBACK_KINDS.has(error.kind) : error.kind !== 'refusal';
      if (!movesOn || !canRestart()) return error;
      return index === targets.length - 1 ? combined(including(error)) : undefined;
    };
    try {
      const result = await attempt({ target, fallbackFrom: isChosen ? undefined : from, ending });
      if (target !== current)
        thread.fallback = isChosen ? undefined : { from, to: slugOf(target), until: Date.now() + STAY_MS };
      return result;
    } catch (thrown) {
      const error = toGatewayError(thrown);
      const final = ending(error);
      if (final) throw final;
      errors = including(error);
    }
  }
}

/** One error for models that all failed. Codex should retry if any of them may recover, as soon as one may. */
function combined(errors: GatewayError[]): GatewayError {
  const [chosen, ...standIns] = errors as [GatewayError, ...GatewayError[]];
  if (standIns.length === 0) return chosen;
  const waitOf = ({ details }: GatewayError) => details.retryAfterMs ?? 0;
  const [{ kind, details } = chosen] = errors.filter((error) => error.retryable).sort((a, b) => waitOf(a) - waitOf(b));
  const message = [chosen.message, ...standIns.map((error) => `A fallback failed too: ${error.message}`)].join(' ');
  return new GatewayError(kind, message, {
    ...details,
    loginExpired: errors.some((error) => error.details.loginExpired),
  });
}

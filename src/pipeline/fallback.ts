import { onlyIf, perThread, type Step } from '../core/call.ts';
import { estimateUsage } from '../core/conversation/estimate.ts';
import { type ErrorKind, GatewayError, toGatewayError } from '../core/errors.ts';
import { slugOf, type Target } from '../core/provider/index.ts';
import { compactionPoint } from '../core/provider/window.ts';

const FALLBACK_KINDS: ReadonlySet<ErrorKind> = new Set(['overloaded', 'rate_limit', 'quota']);
/** Long enough to pay back the prompt cache that the move cost. */
const STAY_MS = 15 * 60_000;

const stateOf = perThread((): { stay?: { from: string; to: string; since: number; until: number } } => ({}));

/** Tries the route's models in order, for as long as they are unavailable and nothing has been shown. */
const tryInOrder: Step = (next) => async (request, context, sink) => {
  const state = stateOf(context.thread);
  const from = slugOf(context.target);
  const now = Date.now();
  const held = state.stay?.from === from && state.stay.until > now ? state.stay : undefined;
  const stay = held && held.since > ((await context.host.lastPickAt?.()) ?? 0) ? held : undefined;
  const listed = [context.target, ...context.fallbacks];
  // A summary in parts is second-hand, and replaces the history for good: too dear a price for a short wait.
  const needsParts = ({ model: { contextWindow } }: Target) =>
    context.purpose === 'compaction' &&
    contextWindow < context.target.model.contextWindow &&
    estimateUsage(request).input > compactionPoint(contextWindow);
  const current = listed.find((target) => slugOf(target) === stay?.to && !needsParts(target)) ?? context.target;

  async function attempt([target, ...others]: [Target, ...Target[]], errors: GatewayError[]): ReturnType<typeof next> {
    const isChosen = target === context.target;
    const { since, until } = stay?.to === slugOf(target) ? stay : { since: now, until: now + STAY_MS };
    // The chosen model's error leads, even when a stand-in went first.
    const including = (error: GatewayError) => (isChosen ? [error, ...errors] : [...errors, error]);
    const remaining = (error: GatewayError) =>
      including(error)[0]?.retryable ? others.filter((other) => !needsParts(other)) : others;
    /** What Codex will be told if this attempt fails so. Nothing, when another model will be tried. */
    const ending = (error: GatewayError) => {
      // A broken stand-in must not hold the thread, but what one model declines is not offered to the next.
      const movesOn = isChosen ? FALLBACK_KINDS.has(error.kind) : error.kind !== 'refusal';
      if (!movesOn || sink.hasOutput() || context.signal?.aborted) return error;
      return remaining(error).length === 0 ? combined(including(error)) : undefined;
    };
    const isFinal = (error: GatewayError) => {
      const told = ending(error);
      return told !== undefined && context.isFinal?.(told) === true;
    };
    try {
      const standIn = isChosen ? undefined : { fallbackFrom: from, stay: { since, until } };
      const outcome = await next(request, { ...context, target, ...standIn, isFinal }, sink);
      if (target !== current) state.stay = standIn && { from, to: slugOf(target), since, until };
      return outcome;
    } catch (thrown) {
      const error = toGatewayError(thrown);
      const told = ending(error);
      if (told) throw told;
      return attempt(remaining(error) as [Target], including(error));
    }
  }
  return attempt([current, ...listed.filter((target) => target !== current)], []);
};

export const fallBack = onlyIf((_, { fallbacks }) => fallbacks.length > 0, tryInOrder);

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

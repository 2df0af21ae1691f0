import type { ModelRequest } from '../core/conversation.ts';
import { GatewayError, toGatewayError } from '../core/errors.ts';
import type { Target } from '../core/provider.ts';
import { type Answer, askModel } from '../pipeline/helper/ask.ts';
import type { Scope } from '../upstream/http-model.ts';

const LONGEST_WAIT_MS = 120_000;
const LONGEST_ANSWER = 6000;

/** Gives the helper model one job, with a deadline because a turn waits for it. A failure is returned, not thrown. */
export async function askHelper(
  scope: Scope,
  purpose: 'search' | 'vision',
  target: Target,
  prompt: ModelRequest,
): Promise<Answer | GatewayError> {
  const limitMs = Math.min(LONGEST_WAIT_MS, scope.access.silenceLimitMs());
  const late = `${target.provider.name}'s helper model did not finish within ${limitMs / 1000} s, so the turn went on without it.`;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new GatewayError('timeout', late)), limitMs);
  const signal = scope.signal ? AbortSignal.any([scope.signal, deadline.signal]) : deadline.signal;
  // Responses providers are sent the raw fields, and refuse an effort for a model that does not reason.
  const raw = target.model.reasoning ? { ...prompt.raw, reasoning: { effort: prompt.effort } } : prompt.raw;
  try {
    const answer = await askModel({ ...scope, signal }, { purpose, target, request: { ...prompt, raw }, exact: true });
    const { text, truncated } = answer;
    const isCut = text && (truncated || text.length > LONGEST_ANSWER);
    return isCut ? { ...answer, text: `${text.slice(0, LONGEST_ANSWER).toWellFormed()}\n[cut short]` } : answer;
  } catch (error) {
    return toGatewayError(deadline.signal.reason ?? error);
  } finally {
    clearTimeout(timer);
  }
}

/** Whether the helper's next job would most likely fail too, as opposed to a fault of this one image or query. */
export const isOutage = ({ kind }: GatewayError): boolean =>
  !['rejected', 'refusal', 'context', 'server'].includes(kind);

import type { CallContext } from '../../core/call.ts';
import type { ModelRequest, Part } from '../../core/conversation/index.ts';
import { GatewayError, toGatewayError } from '../../core/errors.ts';
import type { Target } from '../../core/provider/index.ts';
import { Collector } from '../collector.ts';

const LONGEST_WAIT_MS = 120_000;
const LONGEST_ANSWER = 6000;

/** A request of the gateway's own: one message, and as little thinking as will do. */
export const promptedRequest = (instructions: string, parts: Part[], more?: Partial<ModelRequest>): ModelRequest => ({
  instructions,
  items: [{ type: 'message', role: 'user', parts }],
  tools: [],
  toolChoice: 'auto',
  effort: 'low',
  oneOff: true,
  raw: {},
  ...more,
});

/** Gives the helper model one job, with a deadline because a turn waits for it. A failure is returned, not thrown. */
export async function askHelper(
  { host, pipeline, caller, cwd, signal: cancel }: CallContext,
  purpose: 'search' | 'vision',
  target: Target,
  prompt: ModelRequest,
): Promise<{ text: string; reply: Collector } | GatewayError> {
  const limitMs = Math.min(LONGEST_WAIT_MS, host.silenceLimitMs());
  const late = `${target.provider.name}'s helper model did not finish within ${limitMs / 1000} s, so the turn went on without it.`;
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new GatewayError('timeout', late)), limitMs);
  const signal = cancel ? AbortSignal.any([cancel, deadline.signal]) : deadline.signal;
  // Responses providers are sent the raw fields, and refuse an effort for a model that does not reason.
  const raw = target.model.reasoning ? { ...prompt.raw, reasoning: { effort: prompt.effort } } : prompt.raw;
  const context = { host, pipeline, caller, cwd, signal, purpose, target, fallbacks: [], thread: {} };
  const reply = new Collector();
  try {
    const { finish } = await pipeline({ ...prompt, raw, exact: true }, context, reply);
    const { text } = reply;
    const isCut = text && (finish.reason === 'max_tokens' || text.length > LONGEST_ANSWER);
    return { reply, text: isCut ? `${text.slice(0, LONGEST_ANSWER).toWellFormed()}\n[cut short]` : text };
  } catch (error) {
    return toGatewayError(deadline.signal.reason ?? error);
  } finally {
    clearTimeout(timer);
  }
}

/** Whether the helper's next job would most likely fail too, as opposed to a fault of this one image or query. */
export const isOutage = ({ kind }: GatewayError): boolean =>
  !['rejected', 'refusal', 'context', 'server'].includes(kind);

import { type CallContext, perThread, type Step } from '../../core/call.ts';
import { estimateUsage } from '../../core/conversation/estimate.ts';
import type { ModelRequest } from '../../core/conversation/index.ts';
import type { GatewayError } from '../../core/errors.ts';
import { slugOf, type Target } from '../../core/provider/index.ts';
import { type Attempt, attemptsOn, faultOf, isTooLarge, type Summary } from './attempt.ts';
import { summariseInParts } from './parts.ts';

/** How long providers keep a prompt cache, for a thread that a person prompts and for any other. */
const CACHE_MS = { interactive: 60 * 60_000, other: 5 * 60_000 };

/** What stood before the history in a thread's last request, and so opens its prompt cache. */
interface Opening extends Pick<ModelRequest, 'tools' | 'webSearch' | 'parallelToolCalls' | 'interactive'> {
  rawTools: unknown;
  target: Target;
  sentAt: number;
}
const stateOf = perThread((): { opening?: Opening } => ({}));

/** Replaces the reply to a compaction request with a summary that has seen the whole thread. */
export const summarise: Step = (next) => async (request, context, sink) => {
  if (context.purpose !== 'compaction') {
    const { tools, webSearch, parallelToolCalls, interactive, raw } = request;
    const sent = { rawTools: raw.tools, target: context.target, sentAt: Date.now() };
    stateOf(context.thread).opening = { tools, webSearch, parallelToolCalls, interactive, ...sent };
    return next(request, context, sink);
  }
  const attempt = attemptsOn(next, context, sink);
  const whole = await summariseWhole(attempt, { ...request, output: undefined }, context);
  const { text, outcome } =
    whole && 'text' in whole ? whole : await summariseInParts(attempt, request, context, whole?.details.tokenLimit);
  sink.emit({ type: 'summary', text });
  return outcome;
};

/** The share of the model's window that the request is thought to take. */
const fullness = (request: ModelRequest, { model }: Target): number =>
  estimateUsage(request, model.contextWindow).input / model.contextWindow;

/** A server that is full may be so with other requests, unless this one would fill it alone. */
export const overflows = (error: GatewayError, request: ModelRequest, target: Target): boolean =>
  error.kind === 'context' || (error.details.mayBeOverflow === true && fullness(request, target) > 0.9);

/** No summary when the thread is too long. One that is known to be is not sent, since some servers cut it in silence. */
async function summariseWhole(
  attempt: Attempt,
  request: ModelRequest,
  context: CallContext,
): Promise<Summary | GatewayError | undefined> {
  const { target } = context;
  const share = fullness(request, target);
  if (share > 1) return undefined;
  // A model that keeps calling tools is shown the thread as a record, in which it has no part.
  const needsParts = (error: GatewayError) =>
    isTooLarge(error) ||
    overflows(error, request, target) ||
    (faultOf(error) === 'cut off' ? share > 0.5 : faultOf(error) === 'a tool call');
  const gaveNone = (error: unknown) => faultOf(error) === 'a tool call' || faultOf(error) === 'empty';
  const cached = onPromptCache(request, context);
  const first = cached && (await attempt(cached, (error) => needsParts(error) || gaveNone(error)));
  if (first && !gaveNone(first)) return first;
  return attempt({ ...request, toolChoice: 'none', oneOff: true }, needsParts);
}

/** Codex leaves the tools out of its request, and forbidding calls would change its start too. Either forfeits the cache. */
function onPromptCache(request: ModelRequest, { thread, target }: CallContext): ModelRequest | undefined {
  const { opening } = stateOf(thread);
  if (!opening || slugOf(opening.target) !== slugOf(target)) return undefined;
  const { tools, webSearch, parallelToolCalls, interactive, rawTools, sentAt } = opening;
  if (Date.now() - sentAt > CACHE_MS[interactive ? 'interactive' : 'other']) return undefined;
  const raw = { ...request.raw, tools: rawTools, parallel_tool_calls: parallelToolCalls };
  // What this request adds to the cache is never read, so it gets the cheaper, short life.
  const cached = { ...request, tools, webSearch, parallelToolCalls, raw, interactive: false };
  return fullness(cached, target) > 1 ? undefined : { ...cached, toolChoice: 'auto' };
}

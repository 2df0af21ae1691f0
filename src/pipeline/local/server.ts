// Steps for servers that load a model on the user's own hardware, with a context size chosen at that time.
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallContext, Outcome, Step } from '../../core/call.ts';
import type { ModelRequest } from '../../core/conversation/index.ts';
import { GatewayError } from '../../core/errors.ts';
import type { Target } from '../../core/provider/index.ts';
import { isSmall, outputRoom } from '../../core/provider/window.ts';

const NEVER = new AbortController().signal;
const LOADING_POLL_MS = 1000;
const MAX_LOADING_MS = 15 * 60_000;
/** Servers keep back the last few tokens of the window. */
const WINDOW_SLACK = 8;

/** Asks again for as long as the server says that the model is loading. */
export const awaitLoading: Step = (next) => async (request, context, sink) => {
  for (let waited = 0; ; waited += LOADING_POLL_MS) {
    try {
      return await next(request, context, sink);
    } catch (cause) {
      if (!(cause instanceof GatewayError && cause.details.loading)) throw cause;
      const { provider, model } = context.target;
      if (waited >= MAX_LOADING_MS) {
        const message = `${provider.name} is still loading ${model.name} after ${waited / 60_000} minutes. See its log.`;
        throw new GatewayError('timeout', message, { cause });
      }
      context.onLoading?.();
    }
    await sleep(LOADING_POLL_MS, undefined, { signal: context.signal });
  }
};

/** Works with the context that the server really has, and has a thread that runs out of it compacted at once. */
export const sizeContext: Step = (next) => async (request, context, sink) => {
  const { provider, model } = context.target;
  const asks = provider.wire.chooseContext && !model.remote && !provider.models[model.id]?.contextWindow;
  const target = asks ? await withChosenContext(context) : context.target;
  const { contextWindow } = target.model;
  let outcome: Outcome;
  try {
    outcome = await next(withOutputLimit(request, target, context), { ...context, target }, sink);
  } catch (error) {
    if (!(error instanceof GatewayError && error.kind === 'context')) throw error;
    const { tokenLimit = contextWindow } = error.details;
    if (tokenLimit < contextWindow) context.host.learnWindow?.(target, tokenLimit);
    // Codex could not have known, or its estimate of one tool's output was enough to miss by.
    if (asks || isSmall(tokenLimit)) error.details.filledWindow = true;
    throw error;
  }
  const { input = 0, output = 0 } = outcome.usage ?? {};
  if (outcome.finish.reason !== 'max_tokens' || Math.abs(input + output - contextWindow) > WINDOW_SLACK) return outcome;
  const message = `${model.name}'s context filled up during its reply. Compact the thread, or switch to a larger model.`;
  throw new GatewayError('context', message, { filledWindow: true });
};

/** A summary gets whatever is left: its prompt is past the point of compaction, and vLLM refuses a limit that does not fit. */
function withOutputLimit(request: ModelRequest, { provider, model }: Target, { purpose }: CallContext): ModelRequest {
  const room = outputRoom(model.contextWindow);
  const isLimited = request.maxOutputTokens || model.maxOutputTokens;
  if (!room || isLimited || !provider.wire.capTakesContext || purpose === 'compaction') return request;
  return { ...request, maxOutputTokens: room };
}

async function withChosenContext({ target, host, signal = NEVER, onLoading = () => {} }: CallContext): Promise<Target> {
  const { provider, model } = target;
  const { fetchJson } = host;
  const contextWindow =
    fetchJson &&
    (await provider.wire
      .chooseContext?.(target, (url, body) => fetchJson(provider, url, body, signal), onLoading)
      // Whatever kept the server from telling will fail the request too, and is better reported from there.
      .catch(() => undefined));
  if (!contextWindow || contextWindow === model.contextWindow) return target;
  host.learnWindow?.(target, contextWindow);
  return { provider, model: { ...model, contextWindow } };
}

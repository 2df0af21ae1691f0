import type { Activity } from '../core/activity.ts';
import { type GatewayError, toGatewayError } from '../core/errors.ts';
import { estimateUsage } from '../core/estimate.ts';
import { isPassthrough, type Route } from '../core/provider.ts';
import { compact } from '../pipeline/compaction/index.ts';
import { type Outcome, type Run, runModel } from '../pipeline/continuation.ts';
import { withFallbacks } from '../pipeline/fallback.ts';
import { searchThrough } from '../pipeline/helper/search.ts';
import { Describer, type RecentDescriptions } from '../pipeline/helper/vision.ts';
import { Meter } from '../pipeline/meter.ts';
import type { CodexHeaders } from '../responses/read/headers.ts';
import type { CodexRequest } from '../responses/read/request.ts';
import { headersForCodex } from '../upstream/auth/chatgpt.ts';
import type { Scope } from '../upstream/http-model.ts';
import type { Reply } from './event-stream.ts';
import type { GatewayOptions } from './options.ts';
import type { Thread } from './threads.ts';

export interface OpenTurn {
  options: GatewayOptions;
  scope: Scope;
  thread: Thread;
  headers: CodexHeaders;
  request: CodexRequest;
  memoised: boolean;
  compaction?: 'message' | 'item';
  reply: Reply;
  descriptions: RecentDescriptions;
}

/** Routes and runs one request, and ends its reply exactly once. */
export async function runTurn(turn: OpenTurn): Promise<void> {
  const { scope, thread, headers, request, reply, compaction } = turn;
  const { bridge } = reply;
  let route: Route | undefined;
  try {
    route = await findRoute(turn);
    const { truncated, usage } = await answer(turn, route);
    thread.retries.reset();
    if (!compaction) thread.overflows.noteAnswer(route.target);
    if (truncated) bridge.stopAtTokenLimit(usage);
    else bridge.complete(usage ?? estimateUsage(request));
    reply.end();
  } catch (thrown) {
    const error = thread.retries.spendOnFailure(toGatewayError(thrown));
    if (scope.signal?.aborted) thread.retries.reset();
    const overflowed = error.kind === 'context' && !compaction && !bridge.hasOutput;
    const tokens = overflowed && route && thread.overflows.tokensToForceCompaction(route.target, headers.windowId);
    if (!tokens) return reply.fail(error);
    bridge.askForCompaction(tokens);
    reply.end();
  }
}

const purposeOf = ({ compaction, headers }: OpenTurn): Activity['purpose'] =>
  compaction ? 'compaction' : headers.isSideJob ? 'side' : 'turn';

async function findRoute(turn: OpenTurn): Promise<Route> {
  const { options, scope, thread, request, reply } = turn;
  try {
    const router = await options.router();
    reply.headers['x-models-etag'] = router.catalog().etag;
    return router.route({ slug: request.slug, ...thread.placeOf(turn.headers) });
  } catch (error) {
    new Meter(options, { purpose: purposeOf(turn), slug: request.slug, cwd: scope.cwd }).fail(
      toGatewayError(error),
      true,
    );
    throw error;
  }
}

async function answer(turn: OpenTurn, route: Route): Promise<Outcome> {
  const { scope, thread, request, reply, compaction, memoised } = turn;
  const { bridge } = reply;
  const { history, webSearch } = request;
  const { helper } = route;
  const describer = new Describer(scope, helper, history.descriptions, turn.descriptions);
  const search = webSearch && helper && searchThrough(scope, helper, webSearch, bridge);
  const keepDescriptions = () => {
    if (!compaction && Object.keys(describer.added).length > 0) bridge.carry({ images: describer.added });
  };
  const canRestart = () => !bridge.hasOutput && !scope.signal?.aborted;
  // A Responses provider has headers for Codex, and a forwarded login's failure has to be an HTTP status.
  const waitsForHeaders = [route.target, ...route.fallbacks].some(({ provider }) => isPassthrough(provider));

  const outcome = await withFallbacks(route, thread, canRestart, ({ target, fallbackFrom, ending }) => {
    const run: Run = {
      purpose: purposeOf(turn),
      target,
      fallbackFrom,
      memoised,
      request,
      bridge,
      thread,
      search,
      notices: history.notices,
      describe: describer.describe,
      isFinal(error) {
        const told = ending(error);
        return told !== undefined && told.kind !== 'context' && thread.retries.endsWith(told);
      },
      onSent: waitsForHeaders ? undefined : () => reply.begin(),
      onHeaders(headers) {
        if (isPassthrough(target.provider)) Object.assign(reply.headers, headersForCodex(headers));
      },
      flush: () => reply.flush(),
    };
    return compaction ? compact(scope, run, compaction, describer.used) : runModel(scope, run);
  }).catch((error: GatewayError) => {
    // Codex keeps a failed reply's items, but one would close half a message, or rule out a forced compaction.
    if (!bridge.hasOutput && error.kind !== 'context') keepDescriptions();
    throw error;
  });
  keepDescriptions();
  return outcome;
}

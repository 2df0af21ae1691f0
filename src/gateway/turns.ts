import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import type { Activity } from '../core/activity.ts';
import { GatewayError, toGatewayError } from '../core/errors.ts';
import { asText } from '../core/json.ts';
import { AUTO_SLUG, isPassthrough, type Route, type Router } from '../core/provider.ts';
import { Bridge } from '../responses/bridge.ts';
import { type CodexRequest, parseRequest } from '../responses/request.ts';
import { receive, receiveRequest } from './body.ts';
import { compact } from './compaction.ts';
import { headersForCodex } from './credentials.ts';
import { estimateUsage } from './estimate.ts';
import type { Scope } from './exchange.ts';
import { withFallbacks } from './fallback.ts';
import { forwardCall } from './forward.ts';
import { Meter } from './meter.ts';
import type { GatewayOptions } from './options.ts';
import { cancellation, Reply, sendError } from './reply.ts';
import { type Outcome, type Run, runModel } from './run.ts';
import { searchThrough } from './search.ts';
import { type Thread, Threads } from './threads.ts';
import { Describer, RecentDescriptions } from './vision.ts';

/** Codex repeats a failed request this often, and the gateway adds no retries of its own. */
const CODEX_RETRIES = 5;

interface OpenTurn {
  scope: Scope;
  thread: Thread;
  request: CodexRequest;
  reply: Reply;
  purpose: Activity['purpose'];
  compaction?: 'message' | 'item';
  memoised: boolean;
}

const threadIdOf = (headers: IncomingHttpHeaders): string | undefined =>
  asText(headers['thread-id'] ?? headers['session-id'] ?? headers.session_id) || undefined;

/** Serves Codex's requests: reads, routes and runs each, and ends it exactly once. */
export class Turns {
  readonly #threads = new Threads();
  readonly #descriptions = new RecentDescriptions();

  constructor(private readonly options: GatewayOptions) {}

  respond(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    return this.#serve(incoming, response, false);
  }

  /** The older way to ask for a compaction item, whose reply is the new history. */
  compact(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    return this.#serve(incoming, response, true);
  }

  async forward(incoming: IncomingMessage, response: ServerResponse, url: URL): Promise<void> {
    const chunks: Buffer[] = [];
    await receive(incoming, (chunk) => chunks.push(chunk));
    const thread = this.#threads.open(threadIdOf(incoming.headers));
    const route = routeFor(await this.options.router(), thread, thread.slug ?? AUTO_SLUG);
    try {
      await forwardCall(
        this.#scope(incoming, response, thread),
        route,
        url.pathname.slice('/v1'.length),
        Buffer.concat(chunks),
        response,
      );
    } catch (error) {
      if (!(error instanceof GatewayError && error.details.loginExpired)) throw error;
      sendError(response, error, 401);
    }
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse, standalone: boolean): Promise<void> {
    const { headers } = incoming;
    const threadId = threadIdOf(headers);
    const thread = this.#threads.open(threadId);
    const { body, memo, memoised } = await receiveRequest(incoming, thread.memo.read);
    const request = parseRequest(body);
    this.#threads.remember(threadId, memo);
    // A sub-agent or side job that names no folder works where its parent does.
    const parent = this.#threads.find(asText(headers['x-codex-parent-thread-id'] ?? headers['session-id']));
    const folders = [...(parent?.folders ?? []), ...thread.folders, ...request.history.folders];
    thread.folders = folders.filter((folder, index) => folders.lastIndexOf(folder) === index);
    thread.slug = request.slug;

    const asksForSummary = /"request_kind": ?"compaction"/.test(asText(headers['x-codex-turn-metadata']));
    const compaction =
      standalone || request.history.triggersCompaction ? 'item' : asksForSummary ? 'message' : undefined;
    const purpose = compaction ? 'compaction' : headers['x-openai-subagent'] ? 'side' : 'turn';
    const bridge = new Bridge(request.slug);
    const reply = new Reply(response, bridge, {
      stream: request.stream && !standalone,
      keepAliveMs: this.options.keepAliveMs,
    });
    if (standalone)
      bridge.output.push(
        ...request.items.flatMap((item) =>
          item.type === 'message' && item.role === 'user' && item.raw ? [item.raw] : [],
        ),
      );
    try {
      const scope = this.#scope(incoming, response, thread);
      const { truncated, usage } = await this.#run({ scope, thread, request, reply, purpose, compaction, memoised });
      thread.failures = 0;
      if (truncated) bridge.stopAtTokenLimit(usage);
      else bridge.complete(usage ?? estimateUsage(request));
      reply.end();
    } catch (thrown) {
      const error = withBackoff(toGatewayError(thrown), thread.failures);
      thread.failures = response.destroyed || isLastTry(error, thread) ? 0 : thread.failures + 1;
      reply.fail(error);
    }
  }

  #scope({ headers }: IncomingMessage, response: ServerResponse, thread: Thread): Scope {
    const caller = { headers, token: this.options.token };
    return { access: this.options, signal: cancellation(response), caller, cwd: thread.folders.at(-1) };
  }

  async #route({ scope, thread, request, reply, purpose }: OpenTurn): Promise<Route> {
    const router = await this.options.router();
    reply.headers['x-models-etag'] = router.catalog().etag;
    try {
      return routeFor(router, thread, request.slug);
    } catch (error) {
      new Meter(this.options, { purpose, slug: request.slug, cwd: scope.cwd }).fail(toGatewayError(error), true);
      throw error;
    }
  }

  async #run(turn: OpenTurn): Promise<Outcome> {
    const { scope, thread, request, reply, purpose, compaction, memoised } = turn;
    const { bridge } = reply;
    const { history, webSearch } = request;
    const route = await this.#route(turn);
    const { helper } = route;
    const describer = new Describer(scope, helper, history.descriptions, this.#descriptions);
    const search = webSearch && helper && searchThrough(scope, helper, webSearch, bridge);
    const canRestart = () => !bridge.hasOutput && !scope.signal?.aborted;

    const outcome = await withFallbacks(route, thread, canRestart, ({ target, fallbackFrom, continues }) => {
      const run: Run = {
        ...{ purpose, target, fallbackFrom, memoised, request, bridge, thread, search },
        notices: history.notices,
        describe: describer.describe,
        isFinal: (error) => !continues(error) && error.kind !== 'context' && isLastTry(error, thread),
        onHeaders(headers) {
          if (isPassthrough(target.provider)) Object.assign(reply.headers, headersForCodex(headers));
        },
        flush: () => reply.flush(),
      };
      return compaction ? compact(scope, run, compaction) : runModel(scope, run);
    });
    if (!compaction && Object.keys(describer.added).length > 0) bridge.carry({ images: describer.added });
    return outcome;
  }
}

const routeFor = (router: Router, { folders }: Thread, slug: string): Route =>
  router.route({ slug, cwd: folders.at(-1), earlierFolders: folders.slice(0, -1) });

/** An expired login is retried too, once Codex has refreshed it. */
const isLastTry = (error: GatewayError, { failures }: Thread): boolean =>
  error.details.loginExpired ? failures > 0 : !error.retryable || failures >= CODEX_RETRIES;

/** Left to itself Codex spends its retries within six seconds, which no rate limit forgives. */
function withBackoff(error: GatewayError, failures: number): GatewayError {
  if (error.kind !== 'rate_limit' || error.details.retryAfterMs !== undefined) return error;
  return new GatewayError(error.kind, error.message, { ...error.details, retryAfterMs: 1000 * 2 ** failures });
}

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { CallContext, ModelCall, Outcome } from '../core/call.ts';
import { codexVersionOf } from '../core/codex-version.ts';
import { estimateUsage } from '../core/conversation/estimate.ts';
import { GatewayError, toGatewayError } from '../core/errors.ts';
import { AUTO_SLUG, isPassthrough, type Route, slugOf } from '../core/provider/index.ts';
import { overflows } from '../pipeline/compaction/index.ts';
import { SUMMARY_PROMPT } from '../pipeline/compaction/parts.ts';
import { createPipeline } from '../pipeline/index.ts';
import { Meter } from '../pipeline/meter.ts';
import { pathOf } from '../platform/http.ts';
import { type CodexHeaders, readHeaders } from '../responses/read/headers.ts';
import { type CodexRequest, parseRequest } from '../responses/read/request.ts';
import { Bridge } from '../responses/write/bridge.ts';
import { httpModel } from '../upstream/http-model.ts';
import { callerOf } from './auth.ts';
import { receive, receiveRequest } from './body.ts';
import { cutReplyError } from './codex-retries.ts';
import { cancellation, EventStream, sendError } from './event-stream.ts';
import { forwardCall } from './forward.ts';
import { BytesInFlight } from './in-flight.ts';
import { Issuers } from './issuers.ts';
import type { GatewayOptions } from './options.ts';
import type { Load } from './overflow.ts';
import { Places, routingPlace } from './places.ts';
import { CodexThread, Threads } from './threads.ts';

/** One of Codex's requests, read and waiting for its reply. */
interface Incoming {
  request: CodexRequest;
  headers: CodexHeaders;
  context: Omit<CallContext, keyof Route> & { thread: CodexThread };
  stream: EventStream;
  /** The size of its body. */
  bytes: number;
}

/** Serves Codex's requests: reads each in the light of its thread, routes it, runs it, and ends its reply once. */
export class Responder {
  private readonly threads = new Threads();
  private readonly inFlight = new BytesInFlight();
  private readonly places: Places;
  private readonly issuers: Issuers;
  private readonly pipeline: ModelCall;

  constructor(private readonly options: GatewayOptions) {
    this.places = new Places(options);
    this.issuers = new Issuers(options);
    this.pipeline = createPipeline(httpModel(options));
  }

  async respond(message: IncomingMessage, response: ServerResponse): Promise<void> {
    await this.answer(await this.read(message, response, false));
  }

  /** The older way to ask for a compaction item. Its reply is the new history: the user's messages, then that item. */
  async compact(message: IncomingMessage, response: ServerResponse): Promise<void> {
    await this.answer(await this.read(message, response, true));
  }

  async forward(message: IncomingMessage, response: ServerResponse): Promise<void> {
    const chunks: Buffer[] = [];
    await receive(message, this.inFlight.claimFor(response), (chunk) => chunks.push(chunk));
    const headers = readHeaders(message.headers);
    const thread = this.threads.open(headers.threadId);
    const asked = { slug: thread.slug ?? AUTO_SLUG, ...routingPlace(thread.place, headers) };
    const route = (await this.options.router(asked)).route(asked);
    const context = { ...this.contextOf(message, headers, thread), ...route };
    try {
      await forwardCall(this.options, context, pathOf(message).slice('/v1'.length), Buffer.concat(chunks), response);
    } catch (error) {
      if (!(error instanceof GatewayError && error.details.loginExpired)) throw error;
      sendError(response, error, 401);
    }
  }

  private async read(message: IncomingMessage, response: ServerResponse, standalone: boolean): Promise<Incoming> {
    const headers = readHeaders(message.headers);
    const thread = this.threads.open(headers.threadId);
    const claim = this.inFlight.claimFor(response);
    const { body, bytes, memo, memoised } = await receiveRequest(message, thread.memo?.read, claim);
    const request = parseRequest(body, headers);
    const { history } = request;
    this.threads.remember(thread, memo);
    const parent = this.threads.find(headers.parentId) ?? new CodexThread(headers.parentId);
    const { folders } = await this.places.locate(thread, history, parent);
    thread.slug = request.slug;
    await this.issuers.mark(request.items);

    const wantsItem = standalone || history.triggersCompaction;
    const bridge = new Bridge(request.slug, {
      listsSources: headers.isFromCodex && request.webSearch !== undefined && !request.output,
      summaryAsItem: wantsItem,
    });
    const context = this.contextOf(message, headers, thread);
    context.memoised = memoised;
    if (wantsItem || headers.asksForSummary) context.purpose = 'compaction';
    if (folders.length > (context.purpose === 'compaction' ? 0 : history.folders.size))
      bridge.emit({ type: 'note', note: { folders: [...folders] }, atEnd: true });
    for (const { raw } of standalone ? request.items : []) if (raw?.role === 'user') bridge.output.push(raw);
    if (wantsItem) request.items = [...request.items, SUMMARY_PROMPT];
    const stream = new EventStream(response, bridge, request.stream && !standalone, this.options.keepAliveMs);
    return { request, headers, context, stream, bytes };
  }

  private contextOf(message: IncomingMessage, headers: CodexHeaders, thread: CodexThread): Incoming['context'] {
    return {
      host: this.options,
      pipeline: this.pipeline,
      thread,
      purpose: headers.isSideJob ? 'side' : 'turn',
      role: headers.role,
      cwd: routingPlace(thread.place, headers).cwd,
      signal: cancellation(message.socket),
      caller: callerOf(message, this.options.token),
      mayResend: () => thread.retries.spendOnResend(),
      isFinal: (error) => error.kind !== 'context' && thread.retries.endsWith(error),
    };
  }

  private async route({ request, headers, context, stream, bytes }: Incoming): Promise<{ route: Route; load: Load }> {
    const asked = { slug: request.slug, ...routingPlace(context.thread.place, headers) };
    try {
      const router = await this.options.router(asked);
      stream.headers['x-models-etag'] = router.catalog().etag;
      const route = router.route(asked);
      // Routing adds a slug that the catalog lacked.
      const { etag, windowOf } = router.catalog();
      stream.headers['x-models-etag'] = etag;
      const hasAnswers = request.items.some(
        (item) => item.type === 'call' || ('role' in item && item.role === 'assistant'),
      );
      const advertised = windowOf?.(request.slug);
      return { route, load: { target: route.target, advertised, windowId: headers.windowId, bytes, hasAnswers } };
    } catch (error) {
      new Meter(context, request.slug).fail(toGatewayError(error), true);
      throw error;
    }
  }

  private async answer(incoming: Incoming): Promise<void> {
    const { request, context, stream } = incoming;
    let load: Load | undefined;
    try {
      const { route, load: routed } = await this.route(incoming);
      // A compaction is never answered by asking for another.
      if (context.purpose !== 'compaction') load = routed;
      // A Responses provider has headers for Codex, and a forwarded login's failure has to be an HTTP status.
      if (![route.target, ...route.fallbacks].some(({ provider }) => isPassthrough(provider))) stream.openSoon();
      const named = incoming.headers.isInteractive && request.slug === slugOf(route.target);
      const outcome = await this.pipeline(
        request,
        Object.assign(context, route, { named }),
        this.issuers.watch(stream),
      );
      await this.issuers.saved;
      complete(incoming, outcome, load);
    } catch (thrown) {
      fail(incoming, toGatewayError(thrown), load);
    }
  }
}

function complete({ request, headers, context, stream }: Incoming, { finish, usage }: Outcome, load?: Load): void {
  const { thread, caller } = context;
  const { bridge } = stream;
  thread.retries.reset();
  const counted = usage ?? estimateUsage(request, load?.target.model.contextWindow);
  const reported = load ? thread.overflows.afterAnswer(load, counted) : counted;
  const cutOff = finish.reason === 'max_tokens';
  const error = cutOff && headers.isFromCodex && cutReplyError(codexVersionOf(caller));
  if (error) {
    bridge.emit({ type: 'break' });
    stream.fail(error);
    return;
  }
  if (cutOff) bridge.stopAtTokenLimit(usage);
  else bridge.complete(reported);
  stream.end();
}

function fail({ request, context: { thread, signal }, stream }: Incoming, cause: GatewayError, load?: Load): void {
  const { bridge } = stream;
  const isOverflow = load !== undefined && overflows(cause, request, load.target);
  const error = thread.retries.spendOnFailure(
    isOverflow ? new GatewayError('context', cause.message, { ...cause.details, cause }) : cause,
  );
  if (signal?.aborted) thread.retries.reset();
  const { filledWindow = false } = error.details;
  const tokens =
    isOverflow && (filledWindow || !bridge.hasOutput) && thread.overflows.afterOverflow(load, filledWindow);
  if (!tokens) {
    stream.fail(error);
    return;
  }
  bridge.emit({ type: 'break' });
  bridge.askForCompaction(tokens);
  stream.end();
}

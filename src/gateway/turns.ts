import type { IncomingMessage, ServerResponse } from 'node:http';
import { GatewayError } from '../core/errors.ts';
import { AUTO_SLUG } from '../core/provider.ts';
import { RecentDescriptions } from '../pipeline/helper/vision.ts';
import { pathOf } from '../platform/http.ts';
import { type CodexHeaders, readHeaders } from '../responses/read/headers.ts';
import { parseRequest } from '../responses/read/request.ts';
import { Bridge } from '../responses/write/bridge.ts';
import { bearerOf } from '../server/auth.ts';
import { receive, receiveRequest } from '../server/body.ts';
import { cancellation, Reply, sendError } from '../server/event-stream.ts';
import { forwardCall } from '../server/forward.ts';
import type { GatewayOptions } from '../server/options.ts';
import { type Thread, Threads } from '../server/threads.ts';
import { runTurn } from '../server/turn.ts';
import type { Scope } from '../upstream/http-model.ts';

/** Reads Codex's requests, each in the light of its thread. */
export class Turns {
  readonly #threads = new Threads();
  readonly #descriptions = new RecentDescriptions();

  constructor(private readonly options: GatewayOptions) {}

  respond(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    return this.#serve(incoming, response, false);
  }

  /** The older way to ask for a compaction item. Its reply is the new history: the user's messages, then that item. */
  compact(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    return this.#serve(incoming, response, true);
  }

  async forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const chunks: Buffer[] = [];
    await receive(incoming, (chunk) => chunks.push(chunk));
    const headers = readHeaders(incoming.headers);
    const thread = this.#threads.open(headers.threadId);
    const scope = this.#scope(incoming, headers, thread);
    const route = (await this.options.router()).route({ slug: thread.slug ?? AUTO_SLUG, ...thread.placeOf(headers) });
    try {
      await forwardCall(scope, route, pathOf(incoming).slice('/v1'.length), Buffer.concat(chunks), response);
    } catch (error) {
      if (!(error instanceof GatewayError && error.details.loginExpired)) throw error;
      sendError(response, error, 401);
    }
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse, standalone: boolean): Promise<void> {
    const { options } = this;
    const headers = readHeaders(incoming.headers);
    const thread = this.#threads.open(headers.threadId);
    const { body, memo, memoised } = await receiveRequest(incoming, thread.memo.read);
    const request = parseRequest(body);
    this.#threads.remember(headers.threadId, memo);
    thread.locate(request.history, this.#threads.find(headers.parentId));
    thread.slug = request.slug;

    const listsSources = headers.isFromCodex && request.webSearch !== undefined && !request.output;
    const bridge = new Bridge(request.slug, listsSources);
    for (const { raw } of standalone ? request.items : []) if (raw?.role === 'user') bridge.output.push(raw);
    const wantsItem = standalone || request.history.triggersCompaction;
    await runTurn({
      options,
      scope: this.#scope(incoming, headers, thread),
      thread,
      headers,
      request,
      memoised,
      compaction: wantsItem ? 'item' : headers.asksForSummary ? 'message' : undefined,
      reply: new Reply(response, bridge, { stream: request.stream && !standalone, keepAliveMs: options.keepAliveMs }),
      descriptions: this.#descriptions,
    });
  }

  #scope(incoming: IncomingMessage, headers: CodexHeaders, thread: Thread): Scope {
    const caller = {
      headers: incoming.headers,
      login: bearerOf(incoming.headers) === this.options.token ? undefined : bearerOf(incoming.headers),
    };
    const { cwd } = thread.placeOf(headers);
    return { access: this.options, signal: cancellation(incoming.socket), caller, cwd };
  }
}

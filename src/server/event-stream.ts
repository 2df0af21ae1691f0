import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { cached } from '../core/cached.ts';
import type { Sink } from '../core/call.ts';
import type { AdapterEvent } from '../core/conversation/events.ts';
import type { GatewayError } from '../core/errors.ts';
import { soon } from '../platform/soon.ts';
import type { Bridge } from '../responses/write/bridge.ts';
import { httpStatus, wireError } from '../responses/write/errors.ts';

const KEEP_ALIVE_MS = 15_000;
/** How long a refused upload may go on, so that its sender gets to read why. */
const LINGER_MS = 2000;

function sendJson(response: ServerResponse, status: number, body: unknown, headers?: OutgoingHttpHeaders): void {
  response.writeHead(status, { ...headers, 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export function sendError(response: ServerResponse, error: GatewayError, status = httpStatus(error)): void {
  if (response.headersSent) {
    response.destroy();
    return;
  }
  const { retryAfterMs } = error.details;
  const wait = retryAfterMs === undefined ? {} : { 'retry-after': String(Math.ceil(retryAfterMs / 1000)) };
  sendJson(response, status, { error: wireError(error) }, wait);
  const { req: request } = response;
  if (!request.complete) setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
}

/** Codex cancels a request by closing its connection. */
export const cancellation = cached((connection: Socket): AbortSignal => {
  const controller = new AbortController();
  if (connection.destroyed) controller.abort();
  else connection.once('close', () => controller.abort());
  return controller.signal;
});

/** Delivers a bridge's events to Codex. The headers go with the first of them. */
export class EventStream implements Sink {
  /** Without this one, Codex counts our envelopes as tokens and compacts too early. */
  readonly headers: OutgoingHttpHeaders = { 'x-reasoning-included': 'true' };
  private keepAlive?: NodeJS.Timeout;

  constructor(
    private readonly response: ServerResponse,
    readonly bridge: Bridge,
    /** Otherwise the reply goes whole, as JSON. */
    private readonly streams: boolean,
    keepAliveMs = KEEP_ALIVE_MS,
  ) {
    if (streams) this.soon(() => (this.keepAlive = setInterval(() => this.sendKeepAlive(), keepAliveMs).unref()));
  }

  /** Opens the stream while the provider is still busy, which leaves less to do before the first token. */
  openSoon(): void {
    this.soon(() => {
      this.bridge.start();
      void this.flush();
    });
  }

  private soon(work: () => void): void {
    soon(() => this.bridge.result || this.response.writableEnded || work());
  }

  readonly emit = (event: AdapterEvent): void => {
    if (event.type === 'headers') Object.assign(this.headers, event.headers);
    else this.bridge.emit(event);
  };

  readonly hasOutput = (): boolean => this.bridge.hasOutput;

  /** Sends what the bridge has. When Codex is not keeping up, the promise says when it has. */
  readonly flush = (): Promise<void> | undefined => {
    const { response } = this;
    const events = this.bridge.take();
    if (!events || !this.streams || response.destroyed) return undefined;
    if (this.open().write(events)) return undefined;
    return new Promise((resolve) => {
      const done = () => {
        response.off('drain', done).off('close', done);
        resolve();
      };
      response.on('drain', done).on('close', done);
    });
  };

  end(): void {
    clearInterval(this.keepAlive);
    if (this.response.destroyed) return;
    if (this.streams) this.open().end(this.bridge.take());
    else sendJson(this.response, 200, this.bridge.result, this.headers);
  }

  fail(error: GatewayError): void {
    clearInterval(this.keepAlive);
    // On a 401 Codex refreshes its ChatGPT login and tries again.
    const status = error.details.loginExpired && !this.response.headersSent ? 401 : undefined;
    if (this.streams && !status) {
      this.bridge.fail(error);
      this.end();
    } else {
      sendError(this.response, error, status);
    }
  }

  private sendKeepAlive(): void {
    if (this.response.writableNeedDrain) return;
    this.bridge.keepAlive();
    void this.flush();
  }

  private open(): ServerResponse {
    if (this.response.headersSent) return this.response;
    return this.response.writeHead(200, {
      ...this.headers,
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache',
    });
  }
}

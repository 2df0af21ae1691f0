import { Readable } from 'node:stream';
import type { WebSocket } from 'ws';
import { asCount, asObject, asText, type JsonObject, tryParseJson } from '../../core/json.ts';
import { MB } from '../../core/limits.ts';
import { lengthOf, type Rope } from '../../memo/rope.ts';
import type { TransportResponse } from '../transport/index.ts';
import { type Chain, messageFor, type SocketBody } from './chain.ts';
import { headersIn, limitHeaders } from './metadata.ts';

/** Providers end a socket after an hour at most. Until then, keeping it saves sending the whole thread again. */
const IDLE_LIMIT_MS = 55 * 60_000;
/** A proxy may swallow a new socket's frames, and a router drop a quiet one unseen. So either must answer a ping. */
const QUIET_MS = 20_000;
const PONG_LIMIT_MS = 5000;
/** Each frame is masked on this thread. */
const FRAME_BYTES = MB / 2;

const DELTA = /^\{"type":"(response\.[a-z_]+\.delta)"/;
const ENDINGS = /^(response\.(completed|incomplete|failed|cancelled)|error)$/;
/** Headers may still follow these. */
const OPENINGS = /^response\.(created|in_progress|queued)$/;
/** An error that is about the socket, and not about the request. */
const LOST_SOCKET = /^previous_response_not_found |websocket/i;

const blamesSocket = ({ code, message }: JsonObject) => LOST_SOCKET.test(`${asText(code)} ${asText(message)}`);

/** The socket failed before the provider began on the request, which may therefore be sent again. */
export class LostSocket extends Error {}

/** One request's reply, in the form that it would have over HTTP. */
interface Exchange {
  request: SocketBody;
  response: TransportResponse;
  output: JsonObject[];
  hasBegun: boolean;
  resolve(response: TransportResponse): void;
  reject(error: unknown): void;
}

/** One thread's socket, which carries one request at a time. */
export class Connection {
  chain?: Chain;
  isClosed = false;
  /** It closed in the middle of a reply. */
  wasCut = false;
  hasServed = false;
  private exchange?: Exchange;
  private limits: Record<string, string> = {};
  private isRetired = false;
  private heardAt = 0;
  private pongDeadline?: NodeJS.Timeout;
  private readonly idle = setTimeout(() => this.retire(), IDLE_LIMIT_MS).unref();

  constructor(private readonly socket: WebSocket) {
    socket.on('message', (data) => {
      clearTimeout(this.pongDeadline);
      this.hear(data.toString());
    });
    socket.on('pong', () => clearTimeout(this.pongDeadline));
    socket.on('retire', () => this.retire());
    socket.on('close', () => {
      this.wasCut = this.exchange?.hasBegun === true;
      this.close(new Error('the WebSocket closed'));
    });
  }

  get isBusy(): boolean {
    return this.exchange !== undefined;
  }

  /** Closes the socket once it is idle. */
  retire(): void {
    this.isRetired = true;
    if (!this.isBusy) this.close();
  }

  send(request: SocketBody, signal: AbortSignal): Promise<TransportResponse> {
    signal.throwIfAborted();
    // Closing the socket is the only way to stop a reply.
    const abort = () => this.exchange?.request === request && this.close(signal.reason);
    signal.addEventListener('abort', abort, { once: true });
    if (Date.now() - this.heardAt > QUIET_MS) {
      this.socket.ping();
      this.pongDeadline = setTimeout(() => this.socket.terminate(), PONG_LIMIT_MS);
    }
    this.upload(messageFor(request, this.chain));
    this.chain = undefined;
    const body = new Readable({ read: () => this.socket.resume() }).on('error', () => {});
    const response = { status: 200, headers: { ...this.limits }, body };
    return new Promise((resolve, reject) => {
      this.exchange = { request, response, output: [], hasBegun: false, resolve, reject };
    });
  }

  private upload(message: Rope): void {
    const frames = lengthOf(message) <= FRAME_BYTES ? [Buffer.concat(message)] : message.flatMap(inFrames);
    for (const frame of frames) this.socket.send(frame, { binary: false, fin: frame === frames.at(-1) });
  }

  private hear(text: string): void {
    const delta = DELTA.exec(text)?.[1];
    const event = delta ? undefined : asObject(tryParseJson(text));
    const type = delta ?? asText(event?.type);
    const exchange = this.exchange;
    if (event && type === 'codex.rate_limits') {
      Object.assign(this.limits, limitHeaders(event));
      Object.assign(exchange?.response.headers ?? {}, this.limits);
    } else if (!exchange) {
      if (type === 'error') this.close();
    } else if (event && type.endsWith('response.metadata')) Object.assign(exchange.response.headers, headersIn(event));
    else this.pass(exchange, text, type, event);
  }

  private pass(exchange: Exchange, text: string, type: string, event: JsonObject = {}): void {
    const { response } = exchange;
    if (type === 'error' && !exchange.hasBegun && blamesSocket(asObject(event.error ?? event))) {
      this.close(new Error('the provider gave up the WebSocket'));
      return;
    }
    const status = type === 'error' && !exchange.hasBegun && asCount(event.status ?? event.status_code);
    if (status) Object.assign(response, { status, headers: { ...response.headers, ...headersIn(event) } });
    exchange.hasBegun = true;
    const frame = `${DELTA.test(text) ? `event: ${type}\n` : ''}data: ${text.replace(/[\r\n]/g, ' ')}\n\n`;
    const hasRoom = response.body.push(status ? text : frame);
    if (type === 'response.output_item.done') exchange.output.push(asObject(event.item));
    if (!OPENINGS.test(type)) exchange.resolve(response);
    if (ENDINGS.test(type)) this.finish(exchange, type, asObject(event.response));
    else if (!hasRoom && !OPENINGS.test(type)) this.socket.pause();
  }

  private finish(
    { request, response, output }: Exchange,
    ending: string,
    { id, status = 'completed', output: listed }: JsonObject,
  ): void {
    response.body.push(null);
    this.hasServed = true;
    this.exchange = undefined;
    this.heardAt = Date.now();
    this.idle.refresh();
    this.socket.resume();
    // Items that came only with the ending are in the provider's memory too.
    const isAllKnown = !Array.isArray(listed) || listed.length <= output.length;
    if (ending === 'response.completed' && status === 'completed' && asText(id) && isAllKnown)
      this.chain = { ...request, responseId: asText(id), output };
    if (ending === 'error' || this.isRetired) this.close();
  }

  private close(cause?: Error): void {
    const exchange = this.exchange;
    this.exchange = this.chain = undefined;
    this.isClosed = true;
    clearTimeout(this.idle);
    clearTimeout(this.pongDeadline);
    this.socket.terminate();
    exchange?.reject(exchange.hasBegun ? cause : new LostSocket(cause?.message, { cause }));
    exchange?.response.body.destroy(cause);
  }
}

const inFrames = (piece: Buffer): Buffer[] =>
  Array.from({ length: Math.ceil(piece.length / FRAME_BYTES) }, (_, at) =>
    piece.subarray(at * FRAME_BYTES, (at + 1) * FRAME_BYTES),
  );

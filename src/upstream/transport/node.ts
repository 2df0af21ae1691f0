import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import net, { type Socket } from 'node:net';
import tls from 'node:tls';
import { MB } from '../../core/limits.ts';
import { isLoopback } from '../../core/provider/index.ts';
import { lengthOf } from '../../memo/rope.ts';
import {
  IDLE_LIMIT_MS,
  TCP_KEEP_ALIVE_MS,
  type Transport,
  type TransportRequest,
  type TransportResponse,
} from './index.ts';
import { WebSockets } from './websocket.ts';

const CONNECT_LIMIT_MS = 30_000;
const SLICE_BYTES = MB;
/** The loopback names that VS Code itself keeps away from a proxy. */
const NEVER_PROXIED = new Set(['localhost', '127.0.0.1', '[::1]']);

type Options = Pick<TransportRequest, 'method' | 'headers'>;

const ignore = () => {};

/**
 * Sends requests through the host's `node:https`, which VS Code patches to follow its proxy and certificate settings.
 * That patch makes a new agent for every request, so connections are taken from it and pooled here.
 * `close` only drops the pool: call it also when those settings change.
 */
export function createNodeTransport(connectLimitMs = CONNECT_LIMIT_MS): Transport {
  let pool = new Pool();
  const sockets = new WebSockets();

  function send(message: TransportRequest, idle?: Socket): Promise<TransportResponse> {
    return new Promise((resolve, reject) => {
      const { url, signal } = message;
      const options = optionsFor(message);
      const request = idle ? requestOver(idle, url, options) : requestOverNewSocket(url, options);
      let response: IncomingMessage | undefined;
      const bytesReadBefore = idle?.bytesRead;

      // A request that still waits for a proxy emits nothing when destroyed, so the caller is told directly.
      const fail = (error: Error) => {
        reject(error);
        (response ?? request).destroy(error);
      };
      const abort = () => fail(signal.reason);
      // Node writes the request in the tick before this one.
      process.nextTick(() => {
        idle?.setTimeout(0).ref();
        if (signal.aborted) abort();
        signal.addEventListener('abort', abort);
        request.once('close', () => signal.removeEventListener('abort', abort));
      });
      if (!idle) {
        limitConnectTime(request, connectLimitMs, fail);
        if (isReusable(url)) pool.adoptSocketOf(request, url.origin);
      }

      request.on('error', (error) => {
        const wasStale = idle && idle.bytesRead === bytesReadBefore && !signal.aborted;
        if (wasStale && (message.mayResend?.() ?? true)) resolve(send(message));
        else reject(error);
      });
      request.once('response', (body) => {
        response = body.on('error', ignore);
        if (!request.writableFinished) body.once('end', () => dropIfStillUploading(request));
        resolve({ status: body.statusCode ?? 0, headers: body.headers, body });
      });

      upload(request, message.body, url.protocol === 'https:' ? SLICE_BYTES : Number.POSITIVE_INFINITY);
    });
  }

  return {
    send: (message) =>
      message.signal.aborted ? Promise.reject(message.signal.reason) : send(message, pool.take(message.url.origin)),
    async openSocket(request) {
      if (isLoopback(request.url) && !NEVER_PROXIED.has(request.url.hostname)) throw new Error('it might be proxied');
      return sockets.open(request);
    },
    close() {
      sockets.retire();
      pool.close();
      pool = new Pool();
    },
  };
}

/** Plain HTTP is addressed differently through a proxy, and only the host knows whether there is one. */
const isReusable = (url: URL) => url.protocol === 'https:' || isLoopback(url);

function optionsFor({ url, method, headers, body }: TransportRequest): Options {
  const all = { ...headers };
  if (isReusable(url)) all.connection = 'keep-alive';
  if (method === 'POST') all['content-length'] = String(lengthOf(body));
  return { method, headers: all };
}

/** Encrypting a long thread in one go would stall the editor, so other work gets a turn after each slice. */
function upload(request: ClientRequest, body: readonly Buffer[], slice: number, index = 0, offset = 0): void {
  let room = slice;
  request.cork();
  for (; index < body.length; index++, offset = 0) {
    const part = body[index] as Buffer;
    const end = offset + room;
    if (part.length > end) {
      request.write(
        part.subarray(offset, end),
        (error) => error || setImmediate(upload, request, body, slice, index, end),
      );
      request.uncork();
      return;
    }
    request.write(offset ? part.subarray(offset) : part);
    room = Math.max(1, end - part.length);
  }
  request.end();
}

/** A request on this very socket. The constructor, unlike `http.request`, is never patched to pick another. */
export function requestOver(socket: Socket, url: URL, { method, headers }: Options): ClientRequest {
  // Given as a list, headers go out as they are, and Node no longer reads `connection` among them.
  const list = ['host', url.host];
  for (const name of Object.keys(headers)) list.push(name, headers[name] as string);
  const path = url.pathname + url.search;
  const request = new http.ClientRequest({ method, path, headers: list, createConnection: () => socket });
  request.shouldKeepAlive = true;
  return request;
}

function requestOverNewSocket(url: URL, options: Options): ClientRequest {
  const isSecure = url.protocol === 'https:';
  // No agent is named, because one would turn the proxy off under `"http.proxySupport": "on"`.
  if (!isLoopback(url)) return (isSecure ? https : http).request(url, options);
  if (isSecure && NEVER_PROXIED.has(url.hostname)) return https.request(url, { ...options, agent: false });
  const address = { host: url.hostname.replace(/^\[|\]$/g, ''), port: Number(url.port || (isSecure ? 443 : 80)) };
  const socket = (isSecure ? tls.connect(address) : net.connect(address)).on('error', ignore);
  try {
    return requestOver(socket, url, options);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/**
 * A provider that answers before the upload is over will not read the rest. TLS reports even a whole upload up to two
 * turns of the event loop late, and a request that has finished by then is past destroying.
 */
function dropIfStillUploading(request: ClientRequest): void {
  setImmediate(() => setImmediate(() => request.destroy()));
}

function limitConnectTime(request: ClientRequest, limitMs: number, fail: (error: Error) => void): void {
  const timer = setTimeout(() => {
    fail(Object.assign(new Error(`no connection within ${limitMs / 1000} s`), { code: 'ETIMEDOUT' }));
  }, limitMs).unref();
  const stop = () => clearTimeout(timer);
  request.once('response', stop).once('close', stop);
  request.once('socket', (socket) => {
    socket.setNoDelay(true).setKeepAlive(true, TCP_KEEP_ALIVE_MS);
    if (request.reusedSocket) stop();
    else if (socket instanceof tls.TLSSocket) socket.once('secureConnect', stop);
    else if (socket.connecting) socket.once('connect', stop);
    else stop();
  });
}

/** Idle connections by origin, newest last. */
class Pool {
  private readonly idle = new Map<Socket, string>();
  private isClosed = false;

  adoptSocketOf(request: ClientRequest, origin: string): void {
    request.once('socket', (socket) => {
      socket.emit('agentRemove');
      socket.setTimeout(0);
      const dropIfIdle = () => this.idle.delete(socket) && socket.destroy();
      for (const event of ['error', 'data', 'end', 'close', 'timeout']) socket.on(event, dropIfIdle);
      socket.on('free', () => {
        // As Node's own agent does. Otherwise the socket keeps its last request, and a whole thread, in memory.
        Object.assign(socket, { _httpMessage: null });
        if (this.isClosed || !socket.writable) socket.destroy();
        else this.idle.set(socket.setTimeout(IDLE_LIMIT_MS).unref(), origin);
      });
    });
  }

  take(origin: string): Socket | undefined {
    const socket = [...this.idle.keys()].findLast((idle) => this.idle.get(idle) === origin);
    if (socket) this.idle.delete(socket);
    return socket;
  }

  close(): void {
    this.isClosed = true;
    for (const socket of this.idle.keys()) socket.destroy();
  }
}

import type { CallHost } from '../../core/call.ts';
import { digest } from '../../core/digest.ts';
import type { JsonObject } from '../../core/json.ts';
import { MB } from '../../core/limits.ts';
import { lengthOf, type Rope } from '../../memo/rope.ts';
import type { Send, Transport, TransportRequest, TransportResponse } from '../transport/index.ts';
import type { SocketBody } from './chain.ts';
import { Connection, LostSocket } from './connection.ts';
import { handshakeHeaders, requestMetadata } from './metadata.ts';

const MAX_SOCKETS = 32;
/** Of the requests that sockets keep to compare with. Mostly these are the very bytes that the memos hold. */
const MAX_BYTES = 64 * MB;
/** Larger messages are commonly refused. */
const MAX_MESSAGE_BYTES = 15 * MB;
const REFUSAL_MS = 30 * 60_000;

export interface SocketCall {
  threadId: string;
  /** What the handshake settles, the account above all. A socket serves no other. */
  identity: unknown;
  fields: object;
  items: Rope;
}

/** Why a socket could not be had, and the status of its handshake if there was one. */
interface Refusal {
  reason: string;
  status?: number;
}

interface Held {
  key: string;
  connection?: Connection;
}

/**
 * Sends Responses requests over one WebSocket for each thread, so that only what a thread has appended is uploaded.
 * The reply looks like one over HTTP, which is used whenever a socket cannot be.
 */
export class ResponsesSockets {
  /** By thread, the least recently used first. */
  private readonly held = new Map<string, Held>();
  private readonly refusedUntil = new Map<string, number>();

  constructor(private readonly access: Pick<CallHost, 'log'> & { transport: Transport }) {}

  sender(call: SocketCall, overHttp: Send): Send {
    return async (request) => {
      const { href, origin } = request.url;
      const isUsable = Date.now() > (this.refusedUntil.get(href) ?? 0);
      const result = isUsable ? await this.send(call, request) : undefined;
      if (!result) return overHttp(request);
      if ('body' in result) return result;
      request.signal.throwIfAborted();
      this.held.delete(call.threadId);
      // When HTTP fares no better, the network is down or the account refused, which says nothing against sockets.
      const response = await overHttp(request);
      if (response.status !== result.status && response.status < 500) {
        this.refusedUntil.set(href, Date.now() + REFUSAL_MS);
        this.access.log.info(`No WebSocket to ${origin} (${result.reason}), so requests go over HTTP for now.`);
      }
      return response;
    };
  }

  private async send(call: SocketCall, request: TransportRequest): Promise<TransportResponse | Refusal | undefined> {
    const { client_metadata, ...fields } = call.fields as JsonObject;
    const body: SocketBody = { fields, metadata: requestMetadata(client_metadata, request.headers), items: call.items };
    const key = digest(JSON.stringify([request.url, call.identity]), 32);
    const held = this.held.get(call.threadId);
    const kept = held?.key === key ? held.connection : undefined;
    // Another request of this thread is opening the socket, or using it.
    if (held && (!held.connection || held.connection.isBusy)) return undefined;
    if (kept && !kept.isClosed) {
      this.hold(call.threadId, { key, connection: kept });
      const response = await kept.send(body, request.signal).catch(unlessLost);
      if (response) return response;
    }
    if (lengthOf(call.items) > MAX_MESSAGE_BYTES) return undefined;
    // A network that cuts sockets does so from their first reply on.
    if (kept?.wasCut && !kept.hasServed) return { reason: 'it was cut in its first reply' };
    return this.sendOverNew(call.threadId, key, body, request);
  }

  private async sendOverNew(threadId: string, key: string, body: SocketBody, request: TransportRequest) {
    const { url, headers, signal } = request;
    const held: Held = { key };
    this.hold(threadId, held);
    try {
      const socket = await this.access.transport.openSocket?.({ url, headers: handshakeHeaders(headers), signal });
      if (!socket) throw new Error('none');
      held.connection = new Connection(socket);
    } catch (error) {
      this.held.delete(threadId);
      const { status, code = 'no answer' } = error as { status?: number; code?: string };
      return { reason: status ? `HTTP ${status}` : code, status };
    }
    const response = held.connection.send(body, signal);
    if (this.held.get(threadId) !== held) held.connection.retire();
    return (await response.catch(unlessLost)) ?? { reason: 'it failed at once' };
  }

  private hold(threadId: string, held: Held): void {
    const before = this.held.get(threadId)?.connection;
    if (before !== held.connection) before?.retire();
    this.held.delete(threadId);
    const bytesOf = ({ connection }: Held) => lengthOf(connection?.chain?.items ?? []);
    let bytes = [...this.held.values()].reduce((sum, other) => sum + bytesOf(other), 0);
    for (const [oldestId, oldest] of this.held) {
      if (this.held.size < MAX_SOCKETS && bytes <= MAX_BYTES) break;
      bytes -= bytesOf(oldest);
      oldest.connection?.retire();
      this.held.delete(oldestId);
    }
    this.held.set(threadId, held);
  }
}

function unlessLost(error: unknown): undefined {
  if (!(error instanceof LostSocket)) throw error;
}

import type { Readable } from 'node:stream';
import type { WebSocket } from 'ws';

/** How long an unused connection to a provider is kept. */
export const IDLE_LIMIT_MS = 300_000;

export const TCP_KEEP_ALIVE_MS = 30_000;

export type HeaderMap = Record<string, string | string[] | undefined>;

export interface TransportRequest {
  url: URL;
  method: 'GET' | 'POST';
  headers: Record<string, string>;
  /** Sent in order and never joined, so that a long thread is not copied. */
  body: readonly Buffer[];
  signal: AbortSignal;
  /** Asked before sending again, after a kept connection turned out to be dead. */
  mayResend?(): boolean;
}

export interface TransportResponse {
  status: number;
  headers: HeaderMap;
  body: Readable;
}

export type SocketRequest = Pick<TransportRequest, 'url' | 'headers' | 'signal'>;

export type Send = (request: TransportRequest) => Promise<TransportResponse>;

/** Sends one request. It follows no redirect and sets no deadline on a silent provider: the caller's signal does. */
export interface Transport {
  send: Send;
  /** Rejects, with the `status` if there was one, unless the socket opens. It emits `retire` when it should close. */
  openSocket?(request: SocketRequest): Promise<WebSocket>;
  close(): void;
}

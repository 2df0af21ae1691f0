import type { Readable } from 'node:stream';

/** How long an unused connection to a provider is kept. */
export const IDLE_LIMIT_MS = 300_000;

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

/** Sends one request. It follows no redirect and sets no deadline on a silent provider: the caller's signal does. */
export interface Transport {
  send(request: TransportRequest): Promise<TransportResponse>;
  close(): void;
}

import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { Caller } from '../core/call.ts';
import { requestError } from '../core/errors.ts';
import { TOKEN_HEADER } from '../core/provider/index.ts';

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** A web page always names its origin, and one that reaches us through a rebound domain names that host. */
export function refuseBrowsers({ headers }: IncomingMessage): void {
  if (headers.origin !== undefined)
    throw requestError(403, 'Switchboard takes no requests from web pages (Origin header).');
  if (!LOOPBACK_HOST.test(headers.host ?? ''))
    throw requestError(403, 'Switchboard answers only to 127.0.0.1 (Host header).');
}

const bearerOf = (headers: IncomingHttpHeaders): string | undefined =>
  /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];

export function callerOf({ headers }: IncomingMessage, token: string): Caller {
  const bearer = bearerOf(headers);
  return { headers, login: bearer === token ? undefined : bearer };
}

function isToken(offer: unknown, token: Buffer): boolean {
  const bytes = typeof offer === 'string' && Buffer.from(offer);
  return bytes && bytes.length === token.length && timingSafeEqual(bytes, token);
}

export function requireToken({ headers }: IncomingMessage, token: Buffer): void {
  if (token.length === 0 || !(isToken(headers[TOKEN_HEADER], token) || isToken(bearerOf(headers), token))) {
    throw requestError(
      401,
      "Switchboard's token is missing or wrong. Start Codex again from a terminal in the editor.",
    );
  }
}

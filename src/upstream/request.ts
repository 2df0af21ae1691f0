import type { Readable } from 'node:stream';
import type { ProviderAdapter } from '../adapters/base.ts';
import { GatewayError, messageOf } from '../core/errors.ts';
import { tryParseJson } from '../core/json.ts';
import { LIMITS, megabytes } from '../core/limits.ts';
import type { Provider } from '../core/provider/index.ts';
import type { Rope } from '../memo/rope.ts';
import { soon } from '../platform/soon.ts';
import type { ProviderAccess } from './access.ts';
import type { Credentials } from './auth/credentials.ts';
import { credentialsFor, renewed, secretsIn } from './auth/index.ts';
import { classify } from './errors/classify.ts';
import { redact } from './errors/redact.ts';
import type { HeaderMap } from './transport/index.ts';

const ERROR_BYTES = 256 * 1024;
const ERROR_SILENCE_MS = 5000;
const LISTING_SILENCE_MS = 20_000;
/** How long a finished reply may take to close, so that its connection can be used again. */
const CLOSING_MS = 2000;
const CERTIFICATE_FAULT = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|ERR_SSL|EPROTO/;

/** Every wire is an adapter, of which only this layer may see the rest. */
export const adapterOf = ({ wire }: Provider) => wire as ProviderAdapter;

export interface UpstreamCall {
  provider: Provider;
  credentials: Credentials;
  url: URL;
  headers?: Record<string, string>;
  /** Absent for a GET. */
  body?: Rope;
  signal?: AbortSignal;
  silenceLimitMs?: number;
  mayResend?(): boolean;
}

/** Takes the next bytes. `true` says that the reply is whole; a promise holds the rest back until it settles. */
type Consumer = (bytes: Buffer) => boolean | Promise<void> | undefined;

/** One request to a provider, under one deadline for silence. Whatever goes wrong comes out as a `GatewayError`. */
export class Upstream {
  headers: HeaderMap = {};
  private readonly abort = new AbortController();
  private readonly cancel = () => this.abort.abort();
  private deadline?: NodeJS.Timeout;
  private timedOutAfterMs = 0;
  private isReleased = false;
  private body?: Readable;

  private constructor(private readonly call: UpstreamCall) {}

  /** Resolves once the provider has answered with success. The caller must then `read`. */
  static async open(access: ProviderAccess, call: UpstreamCall, mayRenew = true): Promise<Upstream> {
    const upstream = new Upstream(call);
    const status = await upstream.send(access);
    if (status >= 200 && status < 300) return upstream;
    upstream.allowSilence(ERROR_SILENCE_MS);
    const text = await upstream.text(ERROR_BYTES).catch(() => '');
    const error = upstream.explain(tryParseJson(text) ?? text, status);
    // A token can end at any moment, and a task must outlive it. Bedrock says so with a 403.
    const credentials = mayRenew && error.kind === 'auth' && (await renewed(call.credentials));
    if (credentials) return Upstream.open(access, { ...call, credentials }, false);
    throw error;
  }

  explain(body: unknown, status = 200): GatewayError {
    return classify(this.call.provider, { status, body, headers: this.headers }, secretsIn(this.call.credentials));
  }

  async read(consume: Consumer, limit: number = LIMITS.replyBytes): Promise<void> {
    const body = this.body as Readable;
    try {
      await this.pump(body, consume, limit);
      this.release();
      if (!body.readableEnded) {
        const closing = setTimeout(this.cancel, CLOSING_MS).unref();
        body.on('close', () => clearTimeout(closing)).resume();
      }
    } catch (error) {
      this.release();
      this.cancel();
      throw error;
    }
  }

  async text(limit: number): Promise<string> {
    const chunks: Buffer[] = [];
    await this.read((bytes) => void chunks.push(bytes), limit);
    return Buffer.concat(chunks).toString();
  }

  private pump(body: Readable, consume: Consumer, limit: number): Promise<void> {
    let size = 0;
    let waiting = false;
    const next = (): Buffer | null => (waiting ? null : body.read());
    const take = (bytes: Buffer) => {
      this.deadline?.refresh();
      size += bytes.length;
      if (size > limit) throw this.oversized(limit);
      return consume(bytes);
    };
    return new Promise((resolve, reject) => {
      const stop = (settle: () => void) => {
        body.off('readable', pull);
        settle();
      };
      const pull = () => {
        try {
          for (let bytes = next(); bytes; bytes = next()) {
            const outcome = take(bytes);
            if (outcome === true) return stop(resolve);
            if (!outcome) continue;
            waiting = true;
            void outcome.then(resume);
          }
        } catch (error) {
          stop(() => reject(error));
        }
      };
      const resume = () => {
        waiting = false;
        pull();
      };
      const broken = (error?: unknown) => reject(this.networkError(error ?? 'closed', 'broke off its reply'));
      body.on('readable', pull).on('end', resolve).on('error', broken);
      body.on('close', () => body.readableEnded || broken());
      if (body.destroyed) broken(body.errored);
    });
  }

  private async send({ transport, silenceLimitMs }: ProviderAccess): Promise<number> {
    const { provider, url, body, signal, mayResend } = this.call;
    const headers = requestHeaders(this.call);
    signal?.throwIfAborted();
    try {
      const method = body ? 'POST' : 'GET';
      const answer = transport.send({
        url: withQuery(url, provider),
        method,
        headers,
        body: body ?? [],
        signal: this.abort.signal,
        mayResend,
      });
      // The request leaves on the next tick, and need not wait for its guards.
      soon(() => this.guard(this.call.silenceLimitMs ?? silenceLimitMs()));
      const response = await answer;
      this.deadline?.refresh();
      this.headers = response.headers;
      this.body = response.body.on('error', () => {});
      return response.status;
    } catch (error) {
      this.release();
      throw this.networkError(error, 'could not be reached');
    }
  }

  private guard(silenceLimitMs: number): void {
    if (this.isReleased) return;
    // An error's body may have set a shorter limit by now.
    if (!this.deadline) this.allowSilence(silenceLimitMs);
    if (this.call.signal?.aborted) this.cancel();
    this.call.signal?.addEventListener('abort', this.cancel);
  }

  private allowSilence(limitMs: number): void {
    clearTimeout(this.deadline);
    this.deadline = setTimeout(() => {
      this.timedOutAfterMs = limitMs;
      this.cancel();
    }, limitMs).unref();
  }

  private release(): void {
    this.isReleased = true;
    clearTimeout(this.deadline);
    this.call.signal?.removeEventListener('abort', this.cancel);
  }

  private oversized(limit: number): GatewayError {
    return new GatewayError(
      'rejected',
      `${this.call.provider.name} sent a reply over the limit of ${megabytes(limit)}.`,
    );
  }

  private networkError(error: unknown, what: string): GatewayError {
    const { provider, url } = this.call;
    if (this.timedOutAfterMs) {
      const step = 'Try again, or for a slow model raise `switchboard.silenceTimeoutSeconds`.';
      return new GatewayError(
        'timeout',
        `${provider.name} sent nothing for ${this.timedOutAfterMs / 1000} seconds. ${step}`,
      );
    }
    const code = (error as NodeJS.ErrnoException).code;
    const cause = redact(typeof code === 'string' ? code : messageOf(error), secretsIn(this.call.credentials));
    const message = `${provider.name} ${what} at ${url.origin} (${cause}).`;
    if (CERTIFICATE_FAULT.test(cause))
      return new GatewayError('url', `${message} Check the address and its certificate.`, { cause: error });
    return new GatewayError('network', `${message} Check the server, the network and any proxy.`, { cause: error });
  }
}

function requestHeaders({ provider, credentials, body, headers = {} }: UpstreamCall): Record<string, string> {
  const { authHeader } = provider;
  const { secret } = credentials;
  return mergeHeaders(
    { 'user-agent': 'switchboard', 'accept-encoding': 'identity', ...(body && { 'content-type': 'application/json' }) },
    credentials.forwarded,
    credentials.headers,
    provider.headers,
    adapterOf(provider).headers(provider, authHeader ? undefined : secret),
    headers,
    credentials.secretHeaders,
    authHeader && secret ? { [authHeader]: secret } : undefined,
  );
}

/** Later sets win, except that Anthropic's betas add up. An empty value removes a header. */
function mergeHeaders(...sets: (Record<string, string> | undefined)[]): Record<string, string> {
  const merged: Record<string, string> = {};
  for (const set of sets) {
    for (const name in set) {
      const value = set[name];
      if (!value) delete merged[name];
      else merged[name] = name === 'anthropic-beta' && merged[name] ? `${merged[name]},${value}` : value;
    }
  }
  return merged;
}

function withQuery(url: URL, { query }: Provider): URL {
  const parameters = Object.entries(query);
  if (parameters.length === 0) return url;
  const full = new URL(url);
  for (const [name, value] of parameters) full.searchParams.set(name, value);
  return full;
}

/** Gets, or with `body` posts for, a JSON document such as a list of models. */
export async function fetchJson(
  access: ProviderAccess,
  provider: Provider,
  url: string,
  body?: unknown,
  /** With a signal the caller is a turn, and waits as long as one does. */
  signal?: AbortSignal,
): Promise<unknown> {
  const { origin } = new URL(provider.baseUrl);
  if (![origin, provider.wire.listOrigin?.(provider)].includes(new URL(url).origin)) {
    throw new GatewayError('url', `${provider.name}'s key may go only to ${origin}.`);
  }
  const upstream = await Upstream.open(access, {
    provider,
    credentials: await credentialsFor(access, { provider }),
    url: new URL(url),
    body: body === undefined ? undefined : [Buffer.from(JSON.stringify(body))],
    signal,
    silenceLimitMs: signal ? undefined : Math.min(LISTING_SILENCE_MS, access.silenceLimitMs()),
  });
  const document = tryParseJson(await upstream.text(LIMITS.eventBytes));
  if (document !== undefined) return document;
  throw new GatewayError('url', `${provider.name} did not answer with JSON. Check the provider's base URL.`);
}

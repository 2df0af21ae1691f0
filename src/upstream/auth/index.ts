import type { IncomingHttpHeaders } from 'node:http';
import { cached } from '../../core/cached.ts';
import { digest } from '../../core/digest.ts';
import { GatewayError } from '../../core/errors.ts';
import { asText } from '../../core/json.ts';
import { isLoopback, isOpenAi, type Provider, type Target } from '../../core/provider.ts';
import { bearerOf } from '../../server/auth.ts';
import type { ProviderAccess } from '../../server/options.ts';
import type { HeaderMap } from '../transport/index.ts';

/** Codex's request, for the providers that may see its headers. */
export interface Caller {
  headers: IncomingHttpHeaders;
  /** The gateway's own token, which goes to no provider. */
  token: string;
}

export interface Credentials {
  secret?: string;
  /** Tells one account from another without revealing either. */
  account: string;
  /** Those of Codex's headers that go with it. */
  forwarded: Record<string, string>;
}

const CLIENT_HEADERS =
  /^(x-codex-.+|openai-beta|originator|version|user-agent|session[-_]id|thread-id|x-client-request-id|x-openai-(subagent|memgen-request|internal-codex-responses-lite)|x-responsesapi-include-timing-metrics|traceparent|tracestate)$/;
const LOGIN_HEADERS = /^(chatgpt-account-id|x-oai-attestation)$/;
/** It names the slug that Codex asked for, which need not be the model that we chose. */
const ROUTING_HINT = 'x-codex-routing-hint';

function pickHeaders(headers: HeaderMap, allowed: (name: string) => boolean): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).flatMap(([name, value]) => (allowed(name) ? [[name, String(value)]] : [])),
  );
}

/** OpenAI's headers for Codex: its plan's limits and the state of the turn. */
export const headersForCodex = (headers: HeaderMap) => pickHeaders(headers, (name) => name.startsWith('x-codex-'));

const isClientHeader = (name: string): boolean => name !== ROUTING_HINT && CLIENT_HEADERS.test(name);

const baseUrlOf = cached(({ baseUrl }: Provider) => new URL(baseUrl));

function forwardLogin(provider: Provider, caller?: Caller): Credentials {
  const secret = caller && bearerOf(caller.headers);
  if (!caller || !secret || secret === caller.token) {
    const message = `${provider.name} needs Codex's ChatGPT login, and this Codex sent none. Run \`codex login\`, then start Codex again.`;
    throw new GatewayError('auth', message);
  }
  const forwarded = pickHeaders(caller.headers, (name) => isClientHeader(name) || LOGIN_HEADERS.test(name));
  return { secret, account: asText(caller.headers['chatgpt-account-id']), forwarded };
}

export async function credentialsFor(
  access: ProviderAccess,
  { provider, model }: Pick<Target, 'provider'> & Partial<Target>,
  caller?: Caller,
): Promise<Credentials> {
  if (provider.auth === 'forward') return forwardLogin(provider, caller);
  // Codex's headers name the user's folders and repositories, so only OpenAI's own models get them.
  const forwarded = caller && isOpenAi({ provider, model }) ? pickHeaders(caller.headers, isClientHeader) : {};
  if (provider.auth === 'none') return { account: '', forwarded };

  const url = baseUrlOf(provider);
  if (url.protocol === 'http:' && !isLoopback(url) && !provider.allowPlainHttp) {
    const message = `${provider.name}'s key would cross the network unencrypted. Use https, or confirm with "Switchboard: Set key" (\`allowPlainHttp\`).`;
    throw new GatewayError('auth', message);
  }
  const secret = await access.credential(provider);
  if (!secret) {
    const step = provider.auth === 'microsoft' ? 'Sign in to Microsoft' : 'Set one';
    throw new GatewayError(
      'auth',
      `${provider.name} has no key for ${url.origin}. ${step} with "Switchboard: Set key".`,
    );
  }
  if (!/^[\x20-\x7e]+$/.test(secret)) {
    throw new GatewayError('auth', `${provider.name}'s key has a character that no key can have. Paste it again.`);
  }
  // Tokens are renewed within one account; keys are not.
  return { secret, account: provider.auth === 'key' ? secret : '', forwarded };
}

const lastIssuer = new WeakMap<Target, { account: string; issuer: string }>();

/** Names who may be sent a reasoning item's state. Stored in users' threads, so its recipe is part of that format. */
export function issuerOf(target: Target, { account }: Credentials): string {
  const known = lastIssuer.get(target);
  if (known?.account === account) return known.issuer;
  const { provider, model } = target;
  const issuer = digest(JSON.stringify([provider.id, provider.adapter, provider.baseUrl, account, model.id]), 16);
  lastIssuer.set(target, { account, issuer });
  return issuer;
}

import { cached } from '../../core/cached.ts';
import type { Caller } from '../../core/call.ts';
import { digest } from '../../core/digest.ts';
import { GatewayError } from '../../core/errors.ts';
import { type AuthMode, sendsSecret } from '../../core/provider/auth.ts';
import { isLoopback, type Provider, type Target } from '../../core/provider/index.ts';
import { awsToken } from './aws/index.ts';
import { forwardedLogin, headersFromCodex } from './chatgpt.ts';
import { commandToken } from './command.ts';
import type { Authenticate, Credentials, SecretSource } from './credentials.ts';
import { googleToken } from './google.ts';
import { accountToken, storedHeaders, storedSecret } from './key.ts';

const AUTHENTICATORS: Record<AuthMode, Authenticate> = {
  key: storedSecret,
  none: async () => ({ account: '' }),
  forward: forwardedLogin,
  oauth: storedSecret,
  microsoft: accountToken,
  command: commandToken,
  aws: awsToken,
  google: googleToken,
};

const exposesKey = cached((provider: Provider): boolean => {
  const url = new URL(provider.baseUrl);
  return url.protocol === 'http:' && !isLoopback(url) && !provider.allowPlainHttp && sendsSecret(provider);
});

export async function credentialsFor(
  source: SecretSource,
  target: Pick<Target, 'provider'> & Partial<Target>,
  caller?: Caller,
): Promise<Credentials> {
  const { provider } = target;
  if (exposesKey(provider)) {
    const message = `${provider.name}'s key would cross the network unencrypted. Use https, or confirm with "Switchboard: Set key" (\`allowPlainHttp\`).`;
    throw new GatewayError('auth', message);
  }
  const secretHeaders = provider.secretHeaders.length > 0 ? await storedHeaders(provider, source) : undefined;
  const grant = await AUTHENTICATORS[provider.auth](provider, source, caller);
  return { ...grant, secretHeaders, forwarded: headersFromCodex(target, caller) };
}

/** Credentials to try after the provider has refused these, if there are any others. */
export async function renewed(refused: Credentials): Promise<Credentials | undefined> {
  const grant = await refused.renew?.();
  return grant && grant.secret !== refused.secret ? { ...refused, ...grant } : undefined;
}

/** All that must be cut out of what a provider says. */
export const secretsIn = ({ secret = '', holds = [], secretHeaders = {}, forwarded }: Credentials): string[] => [
  secret,
  ...holds,
  ...Object.values(secretHeaders),
  forwarded['chatgpt-account-id'] ?? '',
];

const lastIssuer = new WeakMap<Target, { account: string; issuer: string }>();

/** Names who may be sent a reasoning item's state. Stored in users' threads, so its recipe is part of that format. */
export function issuerOf(target: Target, { account }: Credentials): string {
  const known = lastIssuer.get(target);
  if (known?.account === account) return known.issuer;
  const { provider, model } = target;
  const adapter = provider.wire.storedAs ?? provider.adapter;
  const issuer = digest(JSON.stringify([provider.id, adapter, provider.baseUrl, account, model.id]), 16);
  lastIssuer.set(target, { account, issuer });
  return issuer;
}

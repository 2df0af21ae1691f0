import type { AuthMode } from '../../core/auth.ts';
import { digest } from '../../core/digest.ts';
import type { Target } from '../../core/provider.ts';
import { forwardedLogin, headersFromCodex } from './chatgpt.ts';
import type { Authenticate, Caller, Credentials, SecretSource } from './credentials.ts';
import { storedSecret } from './key.ts';

const AUTHENTICATORS: Record<AuthMode, Authenticate> = {
  key: storedSecret,
  none: async () => ({ account: '' }),
  forward: forwardedLogin,
  oauth: storedSecret,
  microsoft: storedSecret,
};

export async function credentialsFor(
  source: SecretSource,
  target: Pick<Target, 'provider'> & Partial<Target>,
  caller?: Caller,
): Promise<Credentials> {
  const { provider } = target;
  return {
    ...(await AUTHENTICATORS[provider.auth](provider, source, caller)),
    forwarded: headersFromCodex(target, caller),
  };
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

import { authOf } from '../../core/auth.ts';
import { cached } from '../../core/cached.ts';
import { GatewayError } from '../../core/errors.ts';
import { isLoopback, type Provider } from '../../core/provider.ts';
import type { Authenticate } from './credentials.ts';

const baseUrlOf = cached(({ baseUrl }: Provider) => new URL(baseUrl));

/** The key or token that the host holds for the provider. */
export const storedSecret: Authenticate = async (provider, source) => {
  const url = baseUrlOf(provider);
  if (url.protocol === 'http:' && !isLoopback(url) && !provider.allowPlainHttp) {
    const message = `${provider.name}'s key would cross the network unencrypted. Use https, or confirm with "Switchboard: Set key" (\`allowPlainHttp\`).`;
    throw new GatewayError('auth', message);
  }
  const secret = await source.credential(provider);
  if (!secret) {
    const step = authOf(provider).usesEditorAccount ? 'Sign in to Microsoft' : 'Set one';
    throw new GatewayError(
      'auth',
      `${provider.name} has no key for ${url.origin}. ${step} with "Switchboard: Set key".`,
    );
  }
  if (!/^[\x20-\x7e]+$/.test(secret)) {
    throw new GatewayError('auth', `${provider.name}'s key has a character that no key can have. Paste it again.`);
  }
  return { secret, account: authOf(provider).isKey ? secret : '' };
};

import { GatewayError } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { Authenticate, SecretSource } from './credentials.ts';

function usable(secret: string | undefined, provider: Provider, what: string, step = 'Set one'): string {
  if (!secret) {
    const { origin } = new URL(provider.baseUrl);
    throw new GatewayError(
      'auth',
      `${provider.name} has no ${what} for ${origin}. ${step} with "Switchboard: Set key".`,
    );
  }
  if (!/^[\x20-\x7e]+$/.test(secret)) {
    throw new GatewayError('auth', `${provider.name}'s ${what} has a character that no key can have. Paste it again.`);
  }
  return secret;
}

/** The key or token that the host holds for the provider. */
export const storedSecret: Authenticate = async (provider, source) => {
  const secret = usable(await source.credential(provider), provider, 'key');
  return { secret, account: authOf(provider).isKey ? secret : '' };
};

/** The editor renews an account's token by itself, so after a refusal it may have a newer one. */
export const accountToken: Authenticate = async (provider, source) => ({
  secret: usable(await source.credential(provider), provider, 'key', 'Sign in to Microsoft'),
  account: '',
  renew: () => accountToken(provider, source),
});

export async function storedHeaders(provider: Provider, source: SecretSource): Promise<Record<string, string>> {
  const read = async (name: string) => [
    name,
    usable(await source.secretHeader?.(provider, name), provider, `${name} header`),
  ];
  return Object.fromEntries(await Promise.all(provider.secretHeaders.map(read)));
}

import { cached } from '../../core/cached.ts';
import { GatewayError } from '../../core/errors.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { SecretSource } from './credentials.ts';

function read({ name }: Provider, what: string, words: string): string {
  const asWritten = `SWITCHBOARD_${words.toUpperCase()}`;
  const variable = asWritten.replace(/\W/g, '_');
  const value = (process.env[variable] ?? process.env[asWritten])?.trim();
  if (!value) throw new GatewayError('auth', `${name} has no ${what}. Set ${variable}.`);
  return value;
}

const keyOf = cached((provider: Provider) => read(provider, 'key', `KEY_${provider.id}`));

/** For a gateway without an editor. Whoever starts it names its settings file, and so vouches for the commands there. */
export const environmentSecrets: SecretSource = {
  credential: async (provider) => keyOf(provider),
  secretHeader: async (provider, name) => read(provider, `${name} header`, `HEADER_${provider.id}_${name}`),
  mayRunCommand: async () => true,
};

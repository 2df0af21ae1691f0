import { ADAPTERS } from '../../adapters/index.ts';
import { authOf } from '../../core/auth.ts';
import { messageOf } from '../../core/errors.ts';
import { isLoopback, type ModelFacts, type Provider } from '../../core/provider.ts';
import type { AdapterName } from '../../core/wire.ts';
import { findPreset, type Preset } from '../presets/index.ts';
import { cleanUrl, type PastedUrl } from './pasted.ts';
import type { ProviderEntry } from './provider-entry.ts';

export function fail(field: string, fault: string, cause?: unknown): never {
  throw new Error(`${field ? `"${field}"` : 'the entry'} ${fault}.`, { cause });
}

function cleaned(field: string, address: string, adapter: AdapterName, preset?: Preset): PastedUrl {
  try {
    return cleanUrl(address, { adapter, selfHosted: preset?.selfHosted });
  } catch (error) {
    return fail(field, `cannot be used. ${messageOf(error).replace(/\.$/, '')}`, error);
  }
}

export const addressOf = (entry: ProviderEntry, adapter: AdapterName, preset?: Preset): PastedUrl =>
  cleaned('baseUrl', entry.baseUrl ?? preset?.baseUrl ?? fail('baseUrl', 'is missing'), adapter, preset);

/** Throws unless the provider's way to authenticate suits its adapter and address. */
export function checkAuth(provider: Provider): void {
  const { adapter = provider.adapter, forwardsLogin } = authOf(provider);
  if (adapter !== provider.adapter) fail('auth', `can be ${provider.auth} only with the ${adapter} adapter`);
  const url = new URL(provider.baseUrl);
  if (forwardsLogin && url.origin !== 'https://chatgpt.com' && !isLoopback(url)) {
    fail('auth', 'can be forward only at https://chatgpt.com or on this machine, since it sends your ChatGPT login');
  }
}

/** The provider as one model reaches it. Throws when that would take the provider's key to another origin. */
export function providerFor(provider: Provider, modelId: string, facts: ModelFacts): Provider {
  if (!facts.adapter && !facts.baseUrl) return provider;
  const { adapter = provider.adapter, baseUrl: address = provider.baseUrl } = facts;
  const { origin } = new URL(provider.baseUrl);
  const field = `models.${modelId}.baseUrl`;
  const full = address.startsWith('/') ? origin + address : address;
  const { baseUrl } = cleaned(field, full, adapter, findPreset(provider.preset));
  if (new URL(baseUrl).origin !== origin) fail(field, `must be on ${origin}, like its provider. Add another provider`);
  const own = { ...provider, adapter, wire: ADAPTERS[adapter], baseUrl };
  checkAuth(own);
  return own;
}

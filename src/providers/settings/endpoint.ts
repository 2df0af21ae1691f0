import { ADAPTERS } from '../../adapters/index.ts';
import { messageOf } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import { isLoopback, type ModelFacts, type Provider } from '../../core/provider/index.ts';
import type { AdapterName } from '../../core/provider/wire.ts';
import { findPreset, type Preset } from '../presets/index.ts';
import { cleanUrl, type PastedUrl } from './pasted.ts';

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

export function addressOf(entry: { baseUrl?: string }, adapter: AdapterName, preset?: Preset): PastedUrl {
  const pasted = cleaned('baseUrl', entry.baseUrl ?? preset?.baseUrl ?? fail('baseUrl', 'is missing'), adapter, preset);
  // People paste the address of one of a provider's protocols, which would then stand before the others.
  const endings = Object.values(preset?.protocols ?? {}).flatMap(({ path }) => (path ? [`${path}/v1`, path] : []));
  const ending = endings.find((path) => new URL(pasted.baseUrl).pathname.endsWith(path));
  const root = ending ? pasted.baseUrl.slice(0, -ending.length) : pasted.baseUrl;
  return { ...pasted, baseUrl: preset?.rootOf?.(root) ?? root };
}

/** Throws unless the provider's way to authenticate suits its adapter and address. */
export function checkAuth(provider: Provider): void {
  const { adapter = provider.adapter, forwardsLogin, needs } = authOf(provider);
  // A cloud takes one sign-in for all its protocols.
  const isServed = adapter === provider.adapter || findPreset(provider.preset)?.protocols?.[adapter];
  if (!isServed) fail('auth', `can be ${provider.auth} only with the ${adapter} adapter`);
  if (needs && !provider[needs]) fail(needs, `is missing, and "auth" is ${provider.auth}`);
  const url = new URL(provider.baseUrl);
  if (forwardsLogin && url.origin !== 'https://chatgpt.com' && !isLoopback(url)) {
    fail('auth', 'can be forward only at https://chatgpt.com or on this machine, since it sends your ChatGPT login');
  }
}

/** The user's word, for the model and then for its provider, over the snapshot's, over what the model's name tells. */
function adapterFor(provider: Provider, name: string, facts: ModelFacts, configured?: ModelFacts): AdapterName {
  const preset = findPreset(provider.preset);
  if (!preset?.protocols) return facts.adapter ?? provider.adapter;
  if (provider.adapter !== preset.adapter) return configured?.adapter ?? provider.adapter;
  const byName = Object.entries(preset.protocols).find(([, { models }]) => models?.test(name));
  return facts.adapter ?? (byName?.[0] as AdapterName | undefined) ?? provider.adapter;
}

function modelAddress(provider: Provider, modelId: string, address: string, adapter: AdapterName): string {
  const { origin } = new URL(provider.baseUrl);
  const field = `models.${modelId}.baseUrl`;
  const full = address.startsWith('/') ? origin + address : address;
  const { baseUrl } = cleaned(field, full, adapter, findPreset(provider.preset));
  if (new URL(baseUrl).origin !== origin) fail(field, `must be on ${origin}, like its provider. Add another provider`);
  return baseUrl;
}

/** The provider as one model reaches it. Throws when that would take the provider's key to another origin. */
export function providerFor(provider: Provider, modelId: string, facts: ModelFacts): Provider {
  const protocols = findPreset(provider.preset)?.protocols;
  if (!protocols && !facts.adapter && !facts.baseUrl) return provider;
  const name = facts.baseModel ?? modelId;
  const adapter = adapterFor(provider, name, facts, provider.models[modelId]);
  const { path = '', wire = ADAPTERS[adapter], quirks: rows = [] } = protocols?.[adapter] ?? {};
  const quirks = rows.flatMap(({ models, ...row }) => ((models?.test(name) ?? true) ? row : []));
  const own: Provider = {
    ...provider,
    adapter,
    wire,
    baseUrl: facts.baseUrl ? modelAddress(provider, modelId, facts.baseUrl, adapter) : provider.baseUrl + path,
    quirks: Object.assign({}, ...quirks, provider.quirks),
  };
  checkAuth(own);
  return own;
}

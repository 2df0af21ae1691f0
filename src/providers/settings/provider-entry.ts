import type * as z from 'zod/mini';
import { ADAPTERS } from '../../adapters/index.ts';
import type { Provider } from '../../core/provider/index.ts';
import { faultOf } from '../../core/schema/fields.ts';
import { findPreset } from '../presets/index.ts';
import { addressOf, checkAuth, fail, providerFor } from './endpoint.ts';
import { providerEntry } from './schema.ts';

/** A provider as settings hold it. */
export type ProviderEntry = z.output<typeof providerEntry>;

function parseEntry(value: unknown): ProviderEntry {
  const { data, error } = providerEntry.safeParse(value);
  if (!error) return data;
  const { field, message } = faultOf(error);
  return fail(field, message);
}

/** The provider that an entry describes, with its preset filled in. Throws an error that names the field at fault. */
export function parseProvider(id: string, value: unknown): Provider {
  if (!/^[^\s/\p{C}]+$/u.test(id)) throw new Error('its id must be one word with no slash.');
  if (/^(switchboard|__proto__)$/i.test(id)) throw new Error('its id is reserved. Choose another.');
  const written = parseEntry(value);
  const preset = findPreset(written.preset);
  if (written.authCommand) written.auth ??= 'command';
  const entry = { ...written, ...preset?.locate?.(written) };
  const adapter = entry.adapter ?? preset?.adapter ?? fail('adapter', 'is missing, and so is "preset"');
  const { baseUrl, deployment, apiVersion } = addressOf(entry, adapter, preset);
  const provider: Provider = {
    id,
    name: preset && !preset.custom ? preset.name : id,
    auth: preset?.auth ?? 'key',
    ...(preset?.isOpenAi && { isOpenAi: true }),
    apiVersion,
    allowPlainHttp: false,
    headers: {},
    secretHeaders: [],
    query: {},
    noReasoningModels: [],
    ...entry,
    adapter,
    wire: ((preset?.protocols || adapter === preset?.adapter) && preset.wire) || ADAPTERS[adapter],
    baseUrl,
    models: { ...(deployment && { [deployment]: {} }), ...entry.models },
    quirks: { ...preset?.quirks, ...entry.quirks },
  };
  checkAuth(provider);
  const isVendors = preset?.baseUrl && !preset.selfHosted && new URL(preset.baseUrl).host === new URL(baseUrl).host;
  if (provider.local && (isVendors || preset?.group)) fail('local', `cannot be true for ${preset?.name}'s own servers`);
  for (const [modelId, facts] of Object.entries(provider.models)) providerFor(provider, modelId, facts);
  return provider;
}

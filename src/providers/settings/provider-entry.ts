import { ADAPTERS } from '../../adapters/index.ts';
import { AUTH_MODES, type AuthMode, authOf } from '../../core/auth.ts';
import { messageOf } from '../../core/errors.ts';
import { isObject, type JsonObject } from '../../core/json.ts';
import { EFFORTS, isLoopback, type ModelFacts, type Price, type Provider, type Quirks } from '../../core/provider.ts';
import { ADAPTER_NAMES, type AdapterName } from '../../core/wire.ts';
import { findPreset, PRESETS, type Preset } from '../presets/index.ts';
import { cleanUrl, type PastedUrl } from './pasted.ts';

/** A provider as settings hold it. */
export type ProviderEntry = Partial<Omit<Provider, 'id' | 'wire'>>;

/** Throws an error that names the field. It never repeats the value, which may be a misplaced key. */
type Check = (value: unknown, field: string) => void;

function fail(field: string, fault: string): never {
  throw new Error(`${field ? `"${field}"` : 'the entry'} ${fault}.`);
}

const must =
  (expected: string, test: (value: unknown) => boolean): Check =>
  (value, field) =>
    test(value) || fail(field, `must be ${expected}`);

const oneOf = (values: readonly unknown[]) => must(`one of ${values.join(', ')}`, (value) => values.includes(value));
const text = must('text that is not empty', (value) => typeof value === 'string' && value.trim() !== '');
const flag = must('true or false', (value) => typeof value === 'boolean');
const count = must('a whole number above 0', (value) => Number.isSafeInteger(value) && Number(value) > 0);
const dollars = must('a number, 0 or more', (value) => Number.isFinite(value) && Number(value) >= 0);
const anyObject = must('an object', isObject);

const listOf =
  (check: Check): Check =>
  (value, field) => {
    if (!Array.isArray(value)) fail(field, 'must be a list');
    for (const [index, item] of value.entries()) check(item, `${field}[${index}]`);
  };

const mapOf =
  (checkFor: (key: string) => Check): Check =>
  (value, field) => {
    if (!isObject(value)) fail(field, 'must be an object');
    for (const [key, item] of Object.entries(value)) {
      if (item !== undefined) checkFor(key)(item, field ? `${field}.${key}` : key);
    }
  };

function fields<T>(checks: Record<keyof T, Check>): Check {
  const names = Object.keys(checks) as (keyof T & string)[];
  return mapOf((key) => {
    const name = names.find((known) => known.toLowerCase() === key.toLowerCase().replace(/[_-]/g, ''));
    if (name === key) return checks[name];
    if (/^(api.?)?(key|token)$/i.test(key)) return (_, field) => fail(field, 'is not allowed: settings hold no keys');
    return (_, field) => fail(field, `is not a known field (${name ? `write "${name}"` : `use ${names.join(', ')}`})`);
  });
}

const CREDENTIAL_HEADER = /authorization|cookie|(api|subscription)[-_]?key|(^|[-_])(auth|token|secret|password)$/i;
const TRANSPORT_HEADER =
  /^(host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|accept-encoding|(content|proxy)-.*)$/i;

const header =
  (name: string): Check =>
  (value, field) => {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) fail(field, 'is not a valid header name');
    if (CREDENTIAL_HEADER.test(name)) fail(field, 'is not allowed: settings hold no credentials');
    if (TRANSPORT_HEADER.test(name)) fail(field, 'is not allowed: Switchboard sets it itself');
    if (typeof value !== 'string' || /[^\t -~]/.test(value)) fail(field, 'must be one line of ASCII text');
  };

const price: Check = (value, field) => {
  fields<Price>({ input: dollars, output: dollars, cacheRead: dollars, cacheWrite: dollars })(value, field);
  for (const required of ['input', 'output']) dollars((value as JsonObject)[required], `${field}.${required}`);
};

const modelFacts = fields<ModelFacts>({
  name: text,
  contextWindow: count,
  maxOutputTokens: count,
  images: flag,
  tools: flag,
  reasoning: flag,
  efforts: listOf(oneOf(EFFORTS)),
  effort: oneOf(EFFORTS),
  thinking: oneOf(['budget', 'adaptive']),
  price,
  baseModel: text,
  remote: flag,
});

const checkEntry = fields<ProviderEntry>({
  preset: oneOf(PRESETS.map(({ id }) => id)),
  name: text,
  adapter: oneOf(ADAPTER_NAMES),
  baseUrl: text,
  auth: oneOf(AUTH_MODES),
  apiVersion: text,
  allowPlainHttp: flag,
  headers: mapOf(header),
  noReasoningModels: listOf(text),
  models: mapOf((id) => (id.trim() ? modelFacts : (_, field) => fail(field, 'needs a model id'))),
  quirks: fields<Quirks>({
    reasoningControl: oneOf(['effort', 'openrouter', 'none']),
    extraBody: anyObject,
    thinkingOn: anyObject,
    thinkingOff: anyObject,
    requiresReasoning: flag,
    noStreamOptions: flag,
    maxCompletionTokens: flag,
    shortCallIds: flag,
    noUserAfterTool: flag,
    noForcedToolChoice: flag,
    noJsonSchema: flag,
    noJsonWithTools: flag,
    cacheKey: oneOf(['prompt_cache_key', 'x-grok-conv-id']),
    functionsOnly: flag,
    typedSchemas: flag,
    cacheControlFor: listOf(text),
    webSearch: flag,
    maxImages: count,
  }),
});

function checkAuth(auth: AuthMode, adapter: AdapterName, url: URL): void {
  const needed = authOf({ auth }).adapter ?? adapter;
  if (needed !== adapter) fail('auth', `can be ${auth} only with the ${needed} adapter`);
  if (authOf({ auth }).forwardsLogin && url.origin !== 'https://chatgpt.com' && !isLoopback(url)) {
    fail('auth', 'can be forward only at https://chatgpt.com or on this machine, since it sends your ChatGPT login');
  }
}

function addressOf(entry: ProviderEntry, adapter: AdapterName, preset?: Preset): PastedUrl {
  const address = entry.baseUrl ?? preset?.baseUrl ?? fail('baseUrl', 'is missing');
  try {
    return cleanUrl(address, { adapter, selfHosted: preset?.selfHosted });
  } catch (error) {
    throw new Error(`"baseUrl" cannot be used. ${messageOf(error)}`);
  }
}

/** The provider that an entry describes, with its preset filled in. Throws an error that names the field at fault. */
export function parseProvider(id: string, value: unknown): Provider {
  if (!/^[^\s/\p{C}]+$/u.test(id)) throw new Error('its id must be one word with no slash.');
  if (/^(switchboard|__proto__)$/i.test(id)) throw new Error('its id is reserved. Choose another.');
  checkEntry(value, '');
  const entry = value as ProviderEntry;
  const preset = findPreset(entry.preset);
  const adapter = entry.adapter ?? preset?.adapter ?? fail('adapter', 'is missing, and so is "preset"');
  const auth = entry.auth ?? preset?.auth ?? 'key';
  const { baseUrl, deployment, apiVersion } = addressOf(entry, adapter, preset);
  checkAuth(auth, adapter, new URL(baseUrl));
  const models = Object.entries(entry.models ?? {}).map(([modelId, facts]) => [modelId.trim(), { ...facts }]);
  const headers = Object.entries(entry.headers ?? {}).map(([name, line]) => [name.toLowerCase(), line.trim()]);
  return {
    id,
    name: entry.name?.trim() ?? (preset && !preset.id.startsWith('custom-') ? preset.name : id),
    preset: preset?.id,
    adapter,
    wire: ADAPTERS[adapter],
    baseUrl,
    auth,
    headers: Object.fromEntries(headers),
    apiVersion: entry.apiVersion?.trim() ?? apiVersion,
    allowPlainHttp: entry.allowPlainHttp ?? false,
    noReasoningModels: (entry.noReasoningModels ?? []).map((modelId) => modelId.trim()),
    models: Object.fromEntries(deployment ? [[deployment, {}], ...models] : models),
    quirks: { ...preset?.quirks, ...entry.quirks },
  };
}

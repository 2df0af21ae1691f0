import { ADAPTERS } from '../../adapters/index.ts';
import { fullName } from '../../adapters/listing.ts';
import { cached } from '../../core/cached.ts';
import { authOf } from '../../core/provider/auth.ts';
import {
  type CatalogEntry,
  isLoopback,
  isPassthrough,
  type Model,
  type ModelFacts,
  type Provider,
  type Target,
} from '../../core/provider/index.ts';
import { outputRoom } from '../../core/provider/window.ts';
import { findPreset } from '../presets/index.ts';
import { bundledFacts, codexFacts } from './bundled.ts';
import { snapshotSection } from './snapshot.ts';

/** What is known of one provider's models, besides settings and the snapshot. */
export interface Sources {
  listed?: Record<string, ModelFacts>;
  codexEntries: CatalogEntry[];
}

const ASSUMED_CONTEXT = 128_000;
const CLOUD_MODEL_ID = /[-:]cloud$/i;

export const own = <T>(record: Record<string, T> | undefined, key: string): T | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

/** The id under which a list has a model. */
export function listedId(listed: Record<string, ModelFacts> = {}, id: string): string | undefined {
  if (Object.hasOwn(listed, id)) return id;
  const name = fullName(id);
  return Object.keys(listed).find((other) => fullName(other) === name);
}

function listedFacts({ preset }: Provider, id: string, { listed = {} }: Sources): ModelFacts | undefined {
  const facts = own(listed, listedId(listed, id) ?? id);
  if (facts || !findPreset(preset)?.takesAnyModelName) return facts;
  const [only, other] = Object.values(listed);
  return other ? undefined : { ...only, name: undefined };
}

/** Later sources win, except where they say nothing. */
export function mergeFacts(...sources: (ModelFacts | undefined)[]): ModelFacts {
  const merged: Record<string, unknown> = {};
  for (const facts of sources as (Record<string, unknown> | undefined)[]) {
    for (const name in facts) if (facts[name] !== undefined) merged[name] = facts[name];
  }
  return merged;
}

/** Whether a request to this model stays on this machine, or on a network that the user vouches for. */
export function isLocal({ provider, model }: Target): boolean {
  const { forwardsLogin, cli } = authOf(provider);
  // A cloud or a gateway at an address on this machine is behind a tunnel.
  const isHosted = forwardsLogin || cli || findPreset(provider.preset)?.group;
  return !isHosted && !model.remote && (provider.local ?? isLoopback(new URL(provider.baseUrl)));
}

/** The known server that a custom endpoint's list has shown it to be. llama.cpp also answers to names not listed. */
const serverOf = cached(
  (listed: Record<string, ModelFacts>) => Object.values(listed).find(({ server }) => server)?.server,
);

/** A custom endpoint that turned out to be a known server is spoken to as that server's preset would be. */
export function asServed(provider: Provider, modelId: string, { listed }: Sources): Provider {
  const preset = findPreset(listed && serverOf(listed));
  if (!preset) return withSettingsFor(provider, modelId);
  const { id, adapter, quirks } = preset;
  const served = { preset: id, adapter, wire: ADAPTERS[adapter], quirks: { ...quirks, ...provider.quirks } };
  return withSettingsFor({ ...provider, ...served }, modelId);
}

/** Users write `qwen3` in settings for the model that Ollama lists as `qwen3:latest`. */
function withSettingsFor(provider: Provider, modelId: string): Provider {
  const { wire, models } = provider;
  const written = wire.chooseContext && listedId(models, modelId);
  if (!written || written === modelId) return provider;
  return { ...provider, models: { ...models, [modelId]: { ...models[written] } } };
}

/** The ids of the models that a provider is known to serve. */
export function servedIds(provider: Provider, { listed, codexEntries }: Sources): string[] {
  const configured = Object.keys(provider.models);
  if (provider.wire.deployments) return configured;
  if (authOf(provider).forwardsLogin) {
    return [...configured, ...codexEntries.filter(({ visibility }) => visibility === 'list').map(({ slug }) => slug)];
  }
  const preset = findPreset(provider.preset);
  const live = Object.keys(listed ?? {});
  const known = live.length ? live : Object.keys(snapshotSection(preset?.snapshot));
  return [...configured, ...known.filter((id) => !preset?.omits?.test(id))];
}

/** Settings, over the provider's list, over Codex's entry, over the snapshot, over the rules of the model's family. */
export function describeModel(provider: Provider, id: string, sources: Sources): Model {
  const configured = own(provider.models, id);
  const listed = listedFacts(provider, id, sources);
  const baseId = configured?.baseModel ?? id.replace(/^models\//, '');
  const codexEntry = isPassthrough(provider) ? sources.codexEntries.find(({ slug }) => slug === baseId) : undefined;
  const bundled = mergeFacts(...bundledFacts(provider, baseId), codexEntry && codexFacts(codexEntry));
  const facts = mergeFacts(bundled, listed, configured);
  const model: Model = {
    contextWindow: ASSUMED_CONTEXT,
    images: true,
    tools: true,
    ...facts,
    id,
    // Two deployments of one model must be told apart.
    name: configured?.name ?? (configured?.baseModel ? id : (facts.name ?? id)),
    ...(codexEntry && { codexEntry }),
  };
  // No override can make a cloud model local.
  if (listed?.remote || bundled.remote || CLOUD_MODEL_ID.test(id)) model.remote = true;
  const demanded = !model.remote && !configured?.contextWindow && provider.wire.demandedContext?.(provider);
  // A smaller size in the list may be all that the model was trained for.
  if (demanded) model.contextWindow = Math.min(demanded, listed?.contextWindow ?? demanded);
  if (configured?.efforts?.length && configured.reasoning === undefined) model.reasoning = true;
  if (provider.noReasoningModels.includes(id)) model.reasoning = false;
  if (model.reasoning === false) delete model.efforts;
  const limit = configured?.maxOutputTokens ?? outputLimit(provider, model);
  if (limit) model.maxOutputTokens = limit;
  else delete model.maxOutputTokens;
  return model;
}

function outputLimit({ wire, quirks }: Provider, { contextWindow, maxOutputTokens }: Model): number | undefined {
  const room = outputRoom(contextWindow);
  // Chat servers count a requested cap against the context, so a model has a fixed one only where theirs is too small,
  // or where it would refuse the share of a small window that each request is given.
  if (wire.capTakesContext && !quirks.defaultOutputTokens)
    return room && maxOutputTokens && maxOutputTokens < room ? maxOutputTokens : undefined;
  const limits = [maxOutputTokens, room, wire.capTakesContext && quirks.defaultOutputTokens].filter(Boolean);
  return limits.length > 0 ? Math.min(...limits.map(Number)) : undefined;
}

import { authOf } from '../../core/auth.ts';
import { asCount, asObjects } from '../../core/json.ts';
import {
  type CatalogEntry,
  EFFORTS,
  isLoopback,
  isPassthrough,
  type Model,
  type ModelFacts,
  type Provider,
  type Target,
} from '../../core/provider.ts';
import { findPreset } from '../presets/index.ts';
import { familyFacts } from './families.ts';
import { snapshotSection } from './snapshot.ts';

/** What is known of one provider's models, besides settings and the snapshot. */
export interface Sources {
  listed?: Record<string, ModelFacts>;
  codexEntries: CatalogEntry[];
}

const ASSUMED_CONTEXT = 128_000;
export const ASSUMED_SELF_HOSTED_CONTEXT = 32_768;
const CLOUD_MODEL_ID = /[-:]cloud$/i;

export const own = <T>(record: Record<string, T> | undefined, key: string): T | undefined =>
  record && Object.hasOwn(record, key) ? record[key] : undefined;

/** Later sources win, except where they say nothing. */
export const mergeFacts = (...sources: (ModelFacts | undefined)[]): ModelFacts =>
  Object.fromEntries(sources.flatMap((facts) => Object.entries(facts ?? {})).filter(([, fact]) => fact !== undefined));

/** Whether a request to this model stays on this machine, as far as can be told. */
export const isLocal = ({ provider, model }: Target): boolean =>
  !authOf(provider).forwardsLogin && !model.remote && isLoopback(new URL(provider.baseUrl));

/** The ids of the models that a provider is known to serve. */
export function servedIds(provider: Provider, { listed, codexEntries }: Sources): string[] {
  const configured = Object.keys(provider.models);
  if (provider.wire.deployments) return configured;
  if (authOf(provider).forwardsLogin) {
    return [...configured, ...codexEntries.filter(({ visibility }) => visibility === 'list').map(({ slug }) => slug)];
  }
  const live = Object.keys(listed ?? {});
  return [...configured, ...(live.length ? live : Object.keys(snapshotSection(findPreset(provider.preset)?.snapshot)))];
}

/** Settings, over the provider's list, over Codex's entry, over the snapshot, over the rules of the model's family. */
export function describeModel(provider: Provider, id: string, sources: Sources): Model {
  const configured = own(provider.models, id);
  const listed = own(sources.listed, id);
  const baseId = configured?.baseModel ?? id.replace(/^models\//, '');
  const codexEntry = isPassthrough(provider) ? sources.codexEntries.find(({ slug }) => slug === baseId) : undefined;
  const bundled = mergeFacts(bundledFacts(provider, baseId), codexEntry && codexFacts(codexEntry));
  const facts = mergeFacts(bundled, listed, configured);
  const selfHosted = findPreset(provider.preset)?.selfHosted;
  const model: Model = {
    contextWindow: selfHosted ? ASSUMED_SELF_HOSTED_CONTEXT : ASSUMED_CONTEXT,
    images: true,
    tools: true,
    ...facts,
    id,
    // Two deployments of one model must be told apart.
    name: configured?.name ?? (configured?.baseModel ? id : (facts.name ?? id)),
    ...(codexEntry && { codexEntry }),
  };
  // No override can make a cloud model local.
  if (listed?.remote || CLOUD_MODEL_ID.test(id)) model.remote = true;
  if (configured?.efforts?.length && configured.reasoning === undefined) model.reasoning = true;
  if (provider.noReasoningModels.includes(id)) model.reasoning = false;
  if (model.reasoning === false) delete model.efforts;
  // Chat servers count a requested cap against the context, so only the user's own is passed on.
  if (provider.wire.capTakesContext && !configured?.maxOutputTokens) delete model.maxOutputTokens;
  return model;
}

function bundledFacts({ wire, preset: presetId }: Provider, id: string): ModelFacts {
  const preset = findPreset(presetId);
  // What a model can take says nothing of what its owner's server was started with.
  if (preset?.selfHosted) return {};
  const section = snapshotSection(preset?.snapshot ?? wire.vendor);
  const { price, ...facts } = own(section, id) ?? own(section, id.replace(/-\d{4}-?\d\d-?\d\d$/, '')) ?? {};
  return mergeFacts(
    { efforts: preset?.efforts },
    familyFacts(id, wire),
    facts,
    preset?.snapshot && !preset.unpriced ? { price } : {},
  );
}

function codexFacts(entry: CatalogEntry): ModelFacts {
  const levels = asObjects(entry.supported_reasoning_levels).map(({ effort }) => effort);
  const efforts = EFFORTS.filter((effort) => levels.includes(effort));
  return {
    name: typeof entry.display_name === 'string' ? entry.display_name : undefined,
    contextWindow: asCount(entry.context_window) || undefined,
    images: Array.isArray(entry.input_modalities) ? entry.input_modalities.includes('image') : undefined,
    ...(efforts.length > 0 && { reasoning: true, efforts }),
  };
}

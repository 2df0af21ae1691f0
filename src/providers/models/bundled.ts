// What the extension and Codex know of a model before its provider is asked.
import { asCount, asObjects } from '../../core/json.ts';
import {
  type CatalogEntry,
  EFFORTS,
  type Effort,
  type ModelFacts,
  type Price,
  type Provider,
  type Rates,
  USUAL_EFFORTS,
} from '../../core/provider/index.ts';
import { SMALL_WINDOW } from '../../core/provider/window.ts';
import { findPreset } from '../presets/index.ts';
import { familyFacts } from './families.ts';
import { snapshotSection } from './snapshot.ts';

const SELF_HOSTED_EFFORTS: Effort[] = ['none', ...USUAL_EFFORTS];

/** Later facts win. */
export function bundledFacts(provider: Provider, modelId: string): ModelFacts[] {
  const { wire, adapter } = provider;
  const preset = findPreset(provider.preset);
  if (preset?.remote) return [{ remote: true, efforts: SELF_HOSTED_EFFORTS }];
  // What a model can take says nothing of what its owner's server was started with.
  if (preset?.selfHosted || wire.chooseContext) return [{ contextWindow: SMALL_WINDOW, efforts: SELF_HOSTED_EFFORTS }];
  const id = preset?.snapshotId?.(modelId) ?? modelId;
  const find = (name?: string) => {
    const section = snapshotSection(name);
    const known = [id, id.replace(/-\d{4}-?\d\d-?\d\d$/, '')].find((key) => Object.hasOwn(section, key));
    return known ? section[known] : undefined;
  };
  const offered = find(preset?.snapshot);
  const { price, ...facts } = offered ?? find(wire.vendor) ?? {};
  const factor = offered && !preset?.unpriced ? 1 : preset?.protocols?.[adapter]?.priceFactor?.(provider, id);
  const billed = price && factor ? scaled(price, factor) : undefined;
  return [{ efforts: preset?.efforts }, familyFacts(id, wire), facts, { price: billed }];
}

function scaled(price: Price, factor: number): Price {
  const scale = <T extends Rates>(rates: T): T => {
    const known = (['input', 'output', 'cacheRead', 'cacheWrite'] as const).filter((name) => rates[name]);
    return { ...rates, ...Object.fromEntries(known.map((name) => [name, Number(rates[name]) * factor])) };
  };
  return { ...scale(price), ...(price.tiers && { tiers: price.tiers.map(scale) }) };
}

export function codexFacts(entry: CatalogEntry): ModelFacts {
  const levels = asObjects(entry.supported_reasoning_levels).map(({ effort }) => effort);
  const efforts = EFFORTS.filter((effort) => levels.includes(effort));
  return {
    name: typeof entry.display_name === 'string' ? entry.display_name : undefined,
    contextWindow: asCount(entry.context_window) || undefined,
    images: Array.isArray(entry.input_modalities) ? entry.input_modalities.includes('image') : undefined,
    ...(efforts.length > 0 && { reasoning: true, efforts }),
  };
}

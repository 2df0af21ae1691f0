import { imageId } from '../../core/conversation/image-id.ts';
import type { ImagePart, ModelRequest } from '../../core/conversation/index.ts';
import { LOSSES } from '../../core/conversation/losses.ts';
import { asObject } from '../../core/json.ts';
import {
  EFFORTS,
  isPassthrough,
  type Quirks,
  searchesNatively,
  type Target,
  USUAL_EFFORTS,
} from '../../core/provider/index.ts';
import { type Concessions, nameImages, stateId } from './concessions.ts';

/** Past these, it is cheaper to ask about the images than to send the whole thread without each. */
const MAX_GUESSES = 3;

const MIN_OUTPUT_CAP = 1024;
/** Without one of these, the request would ask for something else. */
const ESSENTIAL_FIELDS = new Set(
  'model input instructions tools tool_choice reasoning text stream store previous_response_id'.split(' '),
);
const ECHOED_EFFORT = new RegExp(`\\b(?:input|input_value|received|got)\\W+(?:${EFFORTS.join('|')})\\b`, 'gi');

/** A refused request, as it was sent. */
export interface Refused {
  quote: string;
  request: ModelRequest;
  target: Target;
  /** The images that it showed the model, and that were not given up before. */
  images: ImagePart[];
  /** Whether the provider takes these images in a request of their own. */
  takes(images: ImagePart[]): Promise<boolean>;
}

export interface Trial extends Concessions {
  /** In place of its rule's. */
  notice?: string;
}

/** What might be given up, the least first. Nothing, when the request did not have the feature. */
export type Remedy = (refused: Refused) => Iterable<Trial> | AsyncIterable<Trial>;

/** Works around the provider in a way that its adapter knows. */
export const assume =
  (...names: (keyof Quirks)[]) =>
  ({ target: { provider } }: Refused): Trial[] => {
    const untried = names.filter((name) => provider.wire.learnableQuirks?.includes(name) && !provider.quirks[name]);
    return untried.length > 0 ? [{ quirks: Object.fromEntries(untried.map((name) => [name, true])) }] : [];
  };

/** Leaves out a field of Codex's that only asks for a convenience. */
export const omit =
  (path: string): Remedy =>
  ({ request }) =>
    path.split('.').reduce<unknown>((value, name) => asObject(value)[name], request.raw) === undefined
      ? []
      : [{ fields: [path] }];

/** Codex gains fields with every release, and a strict server refuses each one that it does not know. */
export function withoutNamedFields({ quote, request: { raw }, target }: Refused): Trial[] {
  const words = new Set(quote.split(/\W+/));
  const sent = isPassthrough(target.provider) ? Object.keys(raw) : ['prompt_cache_key'];
  const fields = sent.filter((name) => name in raw && words.has(name) && !ESSENTIAL_FIELDS.has(name));
  return fields.length > 0 ? [{ fields }] : [];
}

const numbersIn = (quote: string): number[] => [...quote.matchAll(/(?<![\w.[-])\d+(?!\.?\w)/g)].map(Number);

export function withLowerOutputCap({ quote, target: { model } }: Refused): Trial[] {
  const maxOutputTokens = Math.min(...numbersIn(quote).filter((number) => number >= MIN_OUTPUT_CAP));
  return maxOutputTokens < (model.maxOutputTokens ?? model.contextWindow) ? [{ model: { maxOutputTokens } }] : [];
}

export const withoutSearch = ({ request: { webSearch, exact }, target }: Refused): Trial[] =>
  webSearch && !exact && searchesNatively(target, webSearch.allowedDomains) ? [{ quirks: { webSearch: false } }] : [];

export function* withFunctionsOnly(refused: Refused): Iterable<Trial> {
  const [plain] = assume('functionsOnly')(refused);
  if (plain) yield plain;
  for (const { quirks } of withoutSearch(refused))
    yield {
      quirks: { ...plain?.quirks, ...quirks },
      notice: 'Web search was left out, since the model takes only functions.',
    };
}

export function* withoutState({ request: { items } }: Refused): Iterable<Trial> {
  const idsOf = (type: string) => items.flatMap((item) => (item.type === type && stateId(item)) || []);
  const [reasoning, summaries] = [idsOf('reasoning'), idsOf('native')];
  if (reasoning.length > 0) yield { states: reasoning };
  if (summaries.length > 0)
    yield {
      states: [...reasoning, ...summaries],
      notice: LOSSES.summaryRefused,
    };
}

export function* withOtherEffort({ quote, request, target: { provider, model } }: Refused): Iterable<Trial> {
  if (model.reasoning === false) return;
  const namedIn = (text: string) => EFFORTS.filter((effort) => new RegExp(`\\b${effort}\\b`, 'i').test(text));
  const [complaint = '', ...advice] = quote.split(
    /\b(?:supported (?:values|types|levels)|valid|allowed|expected|one of|(?:should|must) be|use|only)\b/i,
  );
  const refused = namedIn(complaint);
  const offered = namedIn(advice.join(' ').replace(ECHOED_EFFORT, ''));
  const known = model.efforts ?? USUAL_EFFORTS;
  const wanted = model.effort ?? request.effort;
  const efforts =
    offered.length > 0 ? offered : known.filter((effort) => refused.length > 0 && !refused.includes(effort));
  // The adapter picks the nearest of these, which is no change if both lists have the wanted one.
  if (wanted && efforts.length > 0 && !(efforts.includes(wanted) && known.includes(wanted)))
    yield { model: { efforts }, notice: 'The model refused the reasoning effort, so the nearest one was used.' };
  if (offered.length > 0) return;
  if (model.reasoning && !isPassthrough(provider)) yield { model: { efforts: [] } };
  if (model.reasoning || wanted) yield { model: { reasoning: false } };
}

/** Keeps the newest images: as many as the provider names, else ever fewer. */
export function* withFewerImages({ quote, images }: Refused): Iterable<Trial> {
  const limits = numbersIn(quote).filter((number) => number > 0 && number < images.length);
  const named = limits.length > 0 ? Math.min(...limits) : undefined;
  for (let count = named ?? images.length >> 1; count > 0; count >>= 1) yield { quirks: { maxImages: count } };
}

export const withoutSight: Remedy = ({ images }) => (images.length > 0 ? [{ model: { images: false } }] : []);

export async function* withoutBadImages({ request, images, takes }: Refused): AsyncIterable<Trial> {
  await nameImages(request.items);
  const distinct = [...new Map(images.map((image) => [imageId(image), image])).values()];
  const without = (bad: ImagePart[]): Trial => ({ images: bad.map(imageId) });
  async function badAmong(suspects: ImagePart[]): Promise<ImagePart[]> {
    if (await takes(suspects)) return [];
    if (suspects.length === 1) return suspects;
    const half = suspects.length >> 1;
    return [...(await badAmong(suspects.slice(0, half))), ...(await badAmong(suspects.slice(half)))];
  }
  // The older ones have most likely been accepted before.
  for (const image of distinct.slice(-MAX_GUESSES).reverse()) yield without([image]);
  const bad = distinct.length > 1 ? await badAmong(distinct) : [];
  if (bad.length > 0) yield without(bad);
}

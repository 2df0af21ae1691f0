import { cached } from '../../core/cached.ts';
import type { CallContext } from '../../core/call.ts';
import { imageId } from '../../core/conversation/image-id.ts';
import { type Item, imagesIn, type ModelRequest, type Part, textPart } from '../../core/conversation/index.ts';
import { digest } from '../../core/digest.ts';
import { asObject, type JsonObject } from '../../core/json.ts';
import type { Model, Provider } from '../../core/provider/index.ts';
import { Pace } from '../../platform/pace.ts';

const REFUSED_IMAGE = textPart('[The provider refused the next image, so you cannot see it.]');

/** What is given up so that one model takes one thread. Images and state are named by their content. */
export interface Concessions {
  quirks?: Provider['quirks'];
  model?: Partial<Model>;
  /** Fields of Codex's request, as paths such as `reasoning.summary`. */
  fields?: string[];
  images?: string[];
  states?: string[];
}

export const combine = (some: Concessions, more: Concessions): Concessions => ({
  quirks: { ...some.quirks, ...more.quirks },
  model: { ...some.model, ...more.model },
  fields: [...(some.fields ?? []), ...(more.fields ?? [])],
  images: [...(some.images ?? []), ...(more.images ?? [])],
  states: [...(some.states ?? []), ...(more.states ?? [])],
});

/** Absent for an item that holds nothing opaque. */
export const stateId = cached((item: Item): string | undefined => {
  if (item.type === 'reasoning') return digest(JSON.stringify([item.issuer, item.state]), 24);
  return item.type === 'native' && item.sealed === 'summary' ? digest(JSON.stringify(item.raw), 24) : undefined;
});

// The same object each time, so that the thread's memo still holds.
const withoutState = cached((item: Item): Item => {
  if (item.type === 'reasoning') return { ...item, issuer: undefined, state: {} };
  return (item.type === 'native' && item.standIn) || item;
});

function withoutField(fields: JsonObject, path: string): JsonObject {
  const [name = '', ...deeper] = path.split('.');
  const { [name]: value, ...others } = fields;
  if (deeper.length === 0 || value === undefined) return others;
  return { ...fields, [name]: withoutField(asObject(value), deeper.join('.')) };
}

/** Hashing a thread's images takes a while when its memo was lost. */
export async function nameImages(items: readonly Item[]): Promise<void> {
  const pace = new Pace();
  for (const image of imagesIn(items)) {
    imageId(image);
    if (pace.due) await pace.rest();
  }
}

/** The call as the provider has shown that it must be. */
export async function concede(
  { quirks, model, fields = [], images = [], states = [] }: Concessions,
  request: ModelRequest,
  context: CallContext,
): Promise<[ModelRequest, CallContext]> {
  const { target } = context;
  const refused = new Set([...images, ...states]);
  const refusesImage = (part: Part) => part.type === 'image' && refused.has(imageId(part));
  const amend = (item: Item): Item => {
    if (states.length > 0 && refused.has(stateId(item) ?? '')) return withoutState(item);
    if (images.length === 0 || !('parts' in item) || !item.parts.some(refusesImage)) return item;
    const parts = item.parts.flatMap((part) => (refusesImage(part) ? [REFUSED_IMAGE, part] : [part]));
    return { ...item, raw: undefined, parts };
  };
  if (images.length > 0) await nameImages(request.items);
  return [
    {
      ...request,
      items: refused.size > 0 ? request.items.map(amend) : request.items,
      raw: fields.reduce(withoutField, request.raw),
    },
    {
      ...context,
      target: {
        provider: { ...target.provider, quirks: { ...target.provider.quirks, ...quirks } },
        model: { ...target.model, ...model },
      },
      refusesImage: images.length > 0 ? refusesImage : undefined,
    },
  ];
}

import { imageSize } from 'image-size';
import { type ImageLimits, parseDataUrl } from '../../adapters/image.ts';
import { cached, cachedByLimits } from '../../core/cached.ts';
import { imageId } from '../../core/conversation/image-id.ts';
import {
  type ImagePart,
  type Item,
  imagesIn,
  type Part,
  replaceImages,
  textPart,
} from '../../core/conversation/index.ts';
import { LOSSES } from '../../core/conversation/losses.ts';
import { Pace } from '../../platform/pace.ts';
import { shrinkImage } from './shrink.ts';

const OMITTED = textPart("[image left out: past this model's limits]");
/** Enough base64 to reach a JPEG's dimensions behind its metadata. */
const HEADER_LENGTH = 128 * 1024;
/** Old images go in batches, because each change to the history costs a prompt cache. */
const OMISSION_BATCH = 8;

/** Trusts the bytes over the label, since Claude refuses a PNG that is called a JPEG. */
const inspect = cached((image: ImagePart) => {
  const data = parseDataUrl(image.url);
  if (!data?.base64) return undefined;
  const facts = { image, mediaType: data.mediaType, bytes: data.base64.length, side: 0 };
  try {
    const { type, width, height } = imageSize(Buffer.from(data.base64.slice(0, HEADER_LENGTH), 'base64'));
    facts.mediaType = `image/${type === 'jpg' ? 'jpeg' : type}`;
    facts.side = Math.max(width, height);
  } catch {
    // The provider has the last word on an image that we cannot read.
  }
  if (facts.mediaType !== data.mediaType)
    facts.image = { ...image, url: `data:${facts.mediaType};base64,${data.base64}` };
  return facts;
});

const shrunken = cachedByLimits(async (image: ImagePart, side: number, bytes: number): Promise<Part> => {
  const url = await shrinkImage(imageId(image), { url: (inspect(image)?.image ?? image).url, side, bytes });
  return url ? { ...image, url } : OMITTED;
});

function fit(image: ImagePart, limits: ImageLimits, side: number): Part | Promise<Part> {
  const facts = inspect(image);
  if (!facts) return limits.remote && /^https?:/i.test(image.url) ? image : OMITTED;
  if (!limits.types.includes(facts.mediaType)) return OMITTED;
  return facts.side <= side && facts.bytes <= limits.bytesEach ? facts.image : shrunken(image, side, limits.bytesEach);
}

/** Shrinks the images that are too large, and leaves out the oldest when there are too many. */
export async function fitImages(items: readonly Item[], limits: ImageLimits, notify: (notice: string) => void) {
  const images = imagesIn(items);
  const side = limits.side(Math.min(images.length, limits.count));
  const fitted: Part[] = [];
  const pace = new Pace();
  let bytes = 0;
  for (const image of images.toReversed()) {
    const part = await fit(image, limits, side);
    if (part.type === 'image') bytes += part.url.length;
    if (fitted.length === limits.count || bytes > limits.bytesInAll) break;
    fitted.push(part);
    if (pace.due) await pace.rest();
  }
  const batch = Math.max(1, Math.min(OMISSION_BATCH, Math.floor(fitted.length / 4)));
  const omitted = Math.ceil((images.length - fitted.length) / batch) * batch;

  const replacements = new Map<Part, Part>();
  for (const [index, image] of images.entries()) {
    const part = index < omitted ? OMITTED : (fitted[images.length - 1 - index] as Part);
    if (part !== image) replacements.set(image, part);
    if (part === OMITTED) notify(LOSSES.imagesPastLimits);
    else if (part !== image && part !== inspect(image)?.image)
      notify("Images past the model's limits were scaled down.");
  }

  return replaceImages(items, replacements);
}

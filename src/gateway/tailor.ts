import { IMAGE_MARKER, imagesIn, replaceImages } from '../adapters/image.ts';
import { cached } from '../core/cached.ts';
import {
  type ImagePart,
  type Item,
  type ModelRequest,
  type Part,
  SEARCH_TOOL,
  type Tool,
} from '../core/conversation.ts';
import { isPassthrough, searchesNatively, type Target } from '../core/provider.ts';
import type { Conceded } from '../pipeline/degrade/index.ts';
import type { Relay } from '../pipeline/tool-calls/index.ts';

export interface Tailoring {
  target: Target;
  request: ModelRequest;
  /** Answers a round's calls to the search function. Without it, a model with no search of its own gets none. */
  search?(calls: Relay['searches']): Promise<void>;
  /** Text in place of images that the model cannot see. */
  describe?(images: ImagePart[]): Promise<Map<Part, Part>>;
}

/** The request without what this model lacks or has refused, and with the helper's stand-ins for it. */
export async function tailor(
  job: Tailoring,
  notify: (notice: string) => void,
  conceded?: Conceded,
): Promise<ModelRequest> {
  const { request, target, describe } = job;
  const { images: sees } = target.model;
  const items = conceded?.hasRefusedState
    ? request.items.map((item) => (conceded.refused.has(item) ? withoutState(item) : item))
    : request.items;
  const unseen = sees && !conceded ? [] : imagesIn(items).filter((image) => !sees || conceded?.refused.has(image));
  const descriptions = unseen.length > 0 ? await describe?.(unseen) : undefined;
  if ((descriptions?.size ?? 0) < unseen.length)
    notify('This model cannot see images, so it was sent a marker for each.');
  const standIns = new Map(unseen.map((image) => [image, descriptions?.get(image) ?? IMAGE_MARKER]));
  return { ...request, ...searchFor(job, conceded), items: replaceImages(items, standIns) };
}

function withoutState(item: Item): Item {
  if (item.type === 'reasoning') return { ...item, issuer: undefined, state: {} };
  return (item.type === 'native' && item.standIn) || item;
}

const withSearchTool = cached((tools: readonly Tool[]) => [...tools, SEARCH_TOOL]);

/** The provider's own search, else our search function, else none. */
function searchFor({ target, request, search }: Tailoring, conceded?: Conceded): Partial<ModelRequest> {
  const { webSearch, tools, output } = request;
  if (!webSearch) return {};
  const isTaken = tools.some(({ name, namespace }) => name === SEARCH_TOOL.name && !namespace);
  // Citations do not go with enforced JSON.
  const fits = isPassthrough(target.provider) || !(output || isTaken);
  if (fits && searchesNatively(target, webSearch.allowedDomains) && !conceded?.noSearch) return {};
  return { webSearch: undefined, tools: search && !isTaken ? withSearchTool(tools) : tools };
}

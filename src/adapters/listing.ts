// Reading providers' model lists, which agree on little.
import { GatewayError } from '../core/errors.ts';
import { asCount, asObject, asObjects, asText, isObject, type JsonObject } from '../core/json.ts';
import { SMALL_WINDOW } from '../core/provider/window.ts';
import type { FetchJson } from '../core/provider/wire.ts';

const MAX_PAGES = 20;
export const MAX_MODELS = 3000;

export const NOT_CHAT_TYPE = /embed|rerank|image$|audio|video|moderation|transcri|speech/i;
export const NOT_CHAT_ID =
  /embed|rerank|whisper|dall-e|moderation|transcribe|realtime|prompt-guard|^(davinci|babbage)|turbo-instruct|\b(tts|asr|ocr|audio|image|imagen|imagine|sora|veo|live|orpheus)\b/i;

export const count = (...values: unknown[]) => values.map(asCount).find(Boolean);
export const flag = (...values: unknown[]) => values.find((value) => typeof value === 'boolean');
export const has = (list: unknown, item: string) => (Array.isArray(list) ? list.includes(item) : undefined);
export const nameOf = (...values: unknown[]) => values.map(asText).find(Boolean)?.replace(/\s+/g, ' ').slice(0, 100);

/** One spelling of all that Ollama takes for a model's name: it ignores case, and fills in the registry and the tag. */
export const fullName = (id: string): string =>
  (/:[^/]+$/.test(id) ? id : `${id}:latest`)
    .toLowerCase()
    .replace(/^(\w+:\/\/)?(registry\.ollama\.ai\/)?(library\/)?/, '');

/** A local server tells a model's context only while it is loaded. The trained size is a ceiling, never an estimate. */
export const withinTrained = (served: number | undefined, trained: number | undefined): number | undefined =>
  trained && trained < (served ?? SMALL_WINDOW) ? trained : served;

export async function pages(firstUrl: string, get: FetchJson): Promise<JsonObject[]> {
  const asked = new Set<string>();
  let items: JsonObject[] = [];
  let url: string | undefined = firstUrl;
  while (url && !asked.has(url) && asked.size < MAX_PAGES && items.length < MAX_MODELS) {
    asked.add(url);
    const reply = await get(url);
    const page = asObject(reply);
    const list = [reply, page.data, page.models].find(Array.isArray);
    // Gemini writes an empty page as {}, and Ollama as a null list.
    const isEmpty = isObject(reply) && (page.data === null || Object.keys(page).length === 0);
    if (!list && !isEmpty) {
      const cause = "did not answer with a list of models. Check the provider's address.";
      // A path can hold a secret.
      throw new GatewayError('url', `${firstUrl} ${cause}`, { summary: `${new URL(firstUrl).origin} ${cause}` });
    }
    items = items.concat(asObjects(list));
    url = nextPage(firstUrl, page);
  }
  return items;
}

function nextPage(firstUrl: string, page: JsonObject): string | undefined {
  const url = new URL(firstUrl);
  if (asText(page.nextPageToken)) url.searchParams.set('pageToken', asText(page.nextPageToken));
  else if (page.has_more === true && asText(page.last_id)) {
    url.searchParams.set(url.searchParams.has('limit') ? 'after_id' : 'after', asText(page.last_id));
  } else return undefined;
  return url.href;
}

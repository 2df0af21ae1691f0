import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import {
  type ListedModel,
  type ModelFacts,
  type Provider,
  type Target,
  USUAL_EFFORTS,
} from '../../core/provider/index.ts';
import { SMALL_WINDOW, WORKABLE_WINDOW } from '../../core/provider/window.ts';
import type { FetchJson } from '../../core/provider/wire.ts';
import { count, fullName, has, NOT_CHAT_ID, pages, withinTrained } from '../listing.ts';

const MAX_DETAILS = 100;
const DETAILS_AT_ONCE = 5;

const workable = (size?: number) => (size && size >= WORKABLE_WINDOW ? size : undefined);
const loadedSize = (running: unknown, id: string) =>
  count(
    asObjects(asObject(running).models).find(({ name }) => fullName(asText(name)) === fullName(id))?.context_length,
  );

const architectureOf = ({ model_info }: JsonObject) => asText(asObject(model_info)['general.architecture']);
const trainedSize = (details: JsonObject) =>
  count(asObject(details.model_info)[`${architectureOf(details)}.context_length`]);

const modelfileSize = ({ parameters }: JsonObject) =>
  workable(Number(/^num_ctx\s+(\d+)/m.exec(asText(parameters))?.[1]));

export const demandedContext = ({ quirks }: Provider) => count(asObject(quirks.extraBody?.options).num_ctx);

export async function listOllamaModels(provider: Provider, get: FetchJson, isCloud = false): Promise<ListedModel[]> {
  const url = (path: string) => provider.wire.apiUrl(provider, path);
  const optional = (path: string, body?: JsonObject) => get(url(path), body).then(asObject, () => asObject({}));
  const tags = await pages(url('/tags'), get);
  const running = isCloud ? {} : await optional('/ps');

  async function describe(tag: JsonObject, hasDetails: boolean): Promise<ListedModel> {
    const id = asText(tag.name);
    const details = { ...tag, ...(hasDetails && (await optional('/show', { model: id }))) };
    const isChat = has(details.capabilities, 'completion') ?? !NOT_CHAT_ID.test(id);
    const chosen = workable(loadedSize(running, id)) ?? modelfileSize(details);
    return [id, isChat ? factsOf(details, chosen, isCloud) : undefined];
  }

  const listed: ListedModel[] = [];
  for (let start = 0; start < tags.length; start += DETAILS_AT_ONCE) {
    const batch = tags.slice(start, start + DETAILS_AT_ONCE);
    listed.push(...(await Promise.all(batch.map((tag) => describe(tag, start < MAX_DETAILS)))));
  }
  return listed;
}

function factsOf(details: JsonObject, chosen: number | undefined, isCloud: boolean): ModelFacts {
  const remote = isCloud || Boolean(details.remote_host || details.remote_model);
  const trained = trainedSize(details);
  return {
    contextWindow: remote ? trained : withinTrained(chosen, trained),
    images: has(details.capabilities, 'vision'),
    tools: has(details.capabilities, 'tools'),
    reasoning: has(details.capabilities, 'thinking'),
    // gpt-oss ignores `think: false`, and thinks at its medium level.
    efforts: architectureOf(details) === 'gptoss' ? USUAL_EFFORTS : undefined,
    remote: remote || undefined,
  };
}

/** The models that their server, left to itself, loads with too little context. */
const loadedTooSmall = new Set<string>();

/**
 * The size in `extraBody`, else the server's or the Modelfile's if Codex can work in it, else ours. Ollama tells its
 * choice only of a loaded model, so the model is loaded first. A request with any other size would load it again.
 */
export async function chooseContext({ provider, model }: Target, get: FetchJson, onLoading: () => void) {
  const url = (path: string) => provider.wire.apiUrl(provider, path);
  const demanded = demandedContext(provider);
  const loaded = loadedSize(await get(url('/ps')), model.id);
  if (loaded && loaded === (demanded ?? workable(loaded))) return loaded;
  const details = asObject(await get(url('/show'), { model: model.id }));
  const written = demanded ?? modelfileSize(details);
  const own = Math.min(written ?? SMALL_WINDOW, trainedSize(details) ?? Number.POSITIVE_INFINITY);
  if (loaded === own) return own;
  onLoading();
  const key = url(`/${fullName(model.id)}`);
  if (written || loadedTooSmall.has(key)) return own;
  await get(url('/chat'), { model: model.id, messages: [], stream: false });
  const chosen = workable(loadedSize(await get(url('/ps')), model.id));
  if (!chosen) loadedTooSmall.add(key);
  return chosen ?? own;
}

// What servers that users run themselves say of their models, beyond the standard list.
import { ADAPTERS } from '../../adapters/index.ts';
import { count, flag, NOT_CHAT_TYPE, pages, withinTrained } from '../../adapters/listing.ts';
import { listOllamaModels } from '../../adapters/ollama/models.ts';
import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import type { ListedModel, ModelFacts, Provider } from '../../core/provider/index.ts';
import type { FetchJson } from '../../core/provider/wire.ts';
import { findPreset } from '../presets/index.ts';
import { mergeFacts } from './index.ts';

export async function listLmStudioModels({ baseUrl }: Provider, get: FetchJson): Promise<ListedModel[]> {
  return (await pages(`${baseUrl.replace(/\/v1$/, '')}/api/v0/models`, get)).map((item) => {
    const contextWindow = withinTrained(count(item.loaded_context_length), count(item.max_context_length));
    // LM Studio offers tools to every model, through its own prompt when the model's template has none.
    const facts = { contextWindow, images: item.type === 'vlm' };
    return [asText(item.id), NOT_CHAT_TYPE.test(asText(item.type)) ? undefined : facts];
  });
}

const refine = (listed: ListedModel[], factsOf: (id: string, facts: ModelFacts) => ModelFacts): ListedModel[] =>
  listed.map(([id, facts]) => [id, facts && mergeFacts(facts, factsOf(id, facts))]);

/** Whatever adapter the provider has, the models of a local Ollama are marked for its own API. */
export async function listOllama(provider: Provider, get: FetchJson, isCloud = false): Promise<ListedModel[]> {
  const listed = await listOllamaModels({ ...provider, wire: ADAPTERS.ollama }, get, isCloud);
  return isCloud || provider.wire.chooseContext ? listed : refine(listed, () => ({ server: 'ollama' }));
}

/**
 * Adds what the list's raw `entries` show of the server. Behind a custom endpoint, llama.cpp and Ollama are marked as
 * such: both accept a Responses request and silently leave out parts of it, and Ollama cuts a Chat request short.
 */
export async function withServerFacts(
  provider: Provider,
  get: FetchJson,
  listed: ListedModel[],
  entries: JsonObject[],
) {
  const preset = findPreset(provider.preset);
  const isCustom = !preset || preset.custom;
  const all = (test: (entry: JsonObject) => boolean) => entries.length > 0 && entries.every(test);
  if (all(({ owned_by }) => owned_by === 'llamacpp')) {
    const byId = new Map(entries.map((entry) => [entry.id, entry]));
    return refine(listed, (id, { contextWindow }) => ({
      contextWindow:
        contextWindow ??
        count(asObject(byId.get(id)?.meta).n_ctx) ??
        plannedContext(asObject(byId.get(id)?.status).args),
      server: isCustom ? 'llamacpp' : undefined,
    }));
  }
  if (isCustom && all(({ id }) => /:[^/]+$/.test(asText(id)))) {
    const native = await listOllama(provider, get).catch(() => []);
    if (native.length > 0) return native;
  }
  // LiteLLM says that OpenAI owns every model.
  const mayBeLiteLlm = (isCustom || !preset.baseUrl || preset.group) && all(({ owned_by }) => owned_by === 'openai');
  if (!mayBeLiteLlm) return listed;
  const info = await get(provider.wire.apiUrl(provider, '/model/info')).catch(() => undefined);
  const deployments = new Map<unknown, JsonObject[]>();
  for (const one of asObjects(asObject(info).data))
    deployments.set(one.model_name, [...(deployments.get(one.model_name) ?? []), one]);
  return refine(listed, (id) => liteLlmFacts(deployments.get(id) ?? []));
}

/** The context of a model that llama.cpp's router has not loaded, from the arguments that it would be started with. */
function plannedContext(args: unknown): number | undefined {
  const words = Array.isArray(args) ? args : [];
  const after = (flagName: string) =>
    words.includes(flagName) ? count(Number(words[words.indexOf(flagName) + 1])) : 0;
  // Slots share the context out, unless they share the cache too.
  const slots = (!words.includes('--kv-unified') && after('--parallel')) || 1;
  return count(Math.floor((after('--ctx-size') ?? 0) / slots));
}

/** A request may go to any of a name's deployments, so the least of them counts. */
function liteLlmFacts(deployments: JsonObject[]): ModelFacts {
  const values = (field: string) => deployments.map(({ model_info }) => asObject(model_info)[field]);
  const supports = (field: string) => (values(field).includes(false) ? false : flag(...values(field)));
  return {
    contextWindow: count(Math.min(...values('max_input_tokens').flatMap((size) => count(size) ?? []))),
    images: supports('supports_vision'),
    reasoning: supports('supports_reasoning'),
  };
}

import { count, has, MAX_MODELS, NOT_CHAT_ID, NOT_CHAT_TYPE, pages } from '../../adapters/listing.ts';
import { authOf } from '../../core/auth.ts';
import { GatewayError } from '../../core/errors.ts';
import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import type { ListedModel, ModelFacts, Provider } from '../../core/provider.ts';
import type { FetchJson } from '../../core/wire.ts';
import { findPreset } from '../presets/index.ts';
import { familyFacts } from './families.ts';
import { ASSUMED_SELF_HOSTED_CONTEXT, mergeFacts } from './index.ts';

const MAX_OLLAMA_DETAILS = 100;
const OLLAMA_DETAILS_AT_ONCE = 5;

/** The chat models in a provider's own list. Azure and ChatGPT have no such list. */
export async function listModels(
  provider: Provider,
  fetchJson: (provider: Provider, ...request: Parameters<FetchJson>) => Promise<unknown>,
): Promise<Record<string, ModelFacts>> {
  if (!provider.wire.listModels || authOf(provider).forwardsLogin) return {};
  const listed = await fetchList(provider, (url, body) => fetchJson(provider, url, body));
  const usable = listed.filter(([id, facts]) => facts && /^[^\p{C}]{1,256}$/u.test(id));
  return Object.fromEntries(usable.slice(0, MAX_MODELS).map(([id, facts]) => [id, mergeFacts(facts)]));
}

async function fetchList(provider: Provider, get: FetchJson): Promise<ListedModel[]> {
  const preset = findPreset(provider.preset);
  if (preset?.listing) {
    const root = provider.baseUrl.replace(/\/v1$/, '');
    try {
      return await (preset.listing === 'ollama' ? ollama(root, get, !preset.selfHosted) : lmStudio(root, get));
    } catch (error) {
      // A proxy in front of the server may pass only /v1.
      if (error instanceof GatewayError && ['network', 'timeout', 'auth'].includes(error.kind)) throw error;
    }
  }
  return provider.wire.listModels?.(provider, get, (id) => familyFacts(id, provider.wire)) ?? [];
}

/** A server tells a model's context only while it is loaded. The trained size is a ceiling, never an estimate. */
function servedContext(served: number | undefined, trained: number | undefined): number | undefined {
  return trained && trained < (served ?? ASSUMED_SELF_HOSTED_CONTEXT) ? trained : served;
}

async function ollama(root: string, get: FetchJson, isCloud: boolean): Promise<ListedModel[]> {
  const optional = (path: string, body?: JsonObject) => get(root + path, body).then(asObject, () => asObject({}));
  const tags = await pages(`${root}/api/tags`, get);
  const running = isCloud ? [] : asObjects((await optional('/api/ps')).models);

  async function describe(tag: JsonObject, hasDetails: boolean): Promise<ListedModel> {
    const id = asText(tag.name);
    const details = { ...tag, ...(hasDetails && (await optional('/api/show', { model: id }))) };
    if (!(has(details.capabilities, 'completion') ?? !NOT_CHAT_ID.test(id))) return [id, undefined];
    const remote = isCloud || Boolean(details.remote_host || details.remote_model);
    const info = asObject(details.model_info);
    const trained = count(info[`${asText(info['general.architecture'])}.context_length`]);
    const configured = Number(/^num_ctx\s+(\d+)/m.exec(asText(details.parameters))?.[1]);
    const served = count(configured, running.find(({ name }) => name === id)?.context_length);
    const facts: ModelFacts = {
      contextWindow: remote ? trained : servedContext(served, trained),
      images: has(details.capabilities, 'vision'),
      tools: has(details.capabilities, 'tools'),
      reasoning: has(details.capabilities, 'thinking'),
      remote: remote || undefined,
    };
    return [id, facts];
  }

  const listed: ListedModel[] = [];
  for (let start = 0; start < tags.length; start += OLLAMA_DETAILS_AT_ONCE) {
    const batch = tags.slice(start, start + OLLAMA_DETAILS_AT_ONCE);
    listed.push(...(await Promise.all(batch.map((tag) => describe(tag, start < MAX_OLLAMA_DETAILS)))));
  }
  return listed;
}

async function lmStudio(root: string, get: FetchJson): Promise<ListedModel[]> {
  return (await pages(`${root}/api/v0/models`, get)).map((item) => {
    const contextWindow = servedContext(count(item.loaded_context_length), count(item.max_context_length));
    // LM Studio offers tools to every model, through its own prompt when the model's template has none.
    const facts = { contextWindow, images: item.type === 'vlm' };
    return [asText(item.id), NOT_CHAT_TYPE.test(asText(item.type)) ? undefined : facts];
  });
}

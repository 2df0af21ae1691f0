import { apiUrl } from '../../core/endpoint.ts';
import { GatewayError } from '../../core/errors.ts';
import { asCount, asObject, asObjects, asText, isObject, type JsonObject } from '../../core/json.ts';
import { EFFORTS, type ModelFacts, type Price, type Provider } from '../../core/provider.ts';
import { findPreset } from '../presets/index.ts';
import { familyFacts } from './families.ts';
import { ASSUMED_SELF_HOSTED_CONTEXT, mergeFacts } from './index.ts';

type FetchJson = (provider: Provider, url: string, body?: JsonObject) => Promise<unknown>;
type Get = (url: string, body?: JsonObject) => Promise<unknown>;
/** A model's id and facts. It has no facts when it is not a chat model. */
type Listed = [id: string, facts: ModelFacts | undefined];

const MOST_PAGES = 20;
const MOST_MODELS = 3000;
const MOST_OLLAMA_DETAILS = 100;
const OLLAMA_DETAILS_AT_ONCE = 5;

const NOT_CHAT_TYPE = /embed|rerank|image$|audio|video|moderation|transcri|speech/i;
const NOT_CHAT_ID =
  /embed|rerank|whisper|dall-e|moderation|transcribe|realtime|prompt-guard|^(davinci|babbage)|turbo-instruct|\b(tts|asr|ocr|audio|image|imagen|imagine|sora|veo|live|orpheus)\b/i;

const count = (...values: unknown[]) => values.map(asCount).find(Boolean);
const flag = (...values: unknown[]) => values.find((value) => typeof value === 'boolean');
const has = (list: unknown, item: string) => (Array.isArray(list) ? list.includes(item) : undefined);
const supported = (capability: unknown) => flag(asObject(capability).supported);
const nameOf = (...values: unknown[]) => values.map(asText).find(Boolean)?.replace(/\s+/g, ' ').slice(0, 100);

/** The chat models in a provider's own list. Azure and ChatGPT have no such list. */
export async function listModels(provider: Provider, fetchJson: FetchJson): Promise<Record<string, ModelFacts>> {
  if (provider.adapter === 'azure' || provider.auth === 'forward') return {};
  const listed = await fetchList(provider, (url, body) => fetchJson(provider, url, body));
  const usable = listed.filter(([id, facts]) => facts && /^[^\p{C}]{1,256}$/u.test(id));
  return Object.fromEntries(usable.slice(0, MOST_MODELS).map(([id, facts]) => [id, mergeFacts(facts)]));
}

async function fetchList(provider: Provider, get: Get): Promise<Listed[]> {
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
  const url = apiUrl(provider, '/models');
  if (provider.adapter === 'google') return (await pages(`${url}?pageSize=1000`, get)).map(geminiModel);
  if (provider.adapter === 'anthropic') return (await pages(`${url}?limit=1000`, get)).map(anthropicModel);
  return (await pages(url, get)).map(openAiModel);
}

async function pages(firstUrl: string, get: Get): Promise<JsonObject[]> {
  const asked = new Set<string>();
  let items: JsonObject[] = [];
  let url: string | undefined = firstUrl;
  while (url && !asked.has(url) && asked.size < MOST_PAGES && items.length < MOST_MODELS) {
    asked.add(url);
    const reply = await get(url);
    const page = asObject(reply);
    const list = [reply, page.data, page.models].find(Array.isArray);
    // Gemini writes an empty page as {}, and Ollama as a null list.
    const isEmpty = isObject(reply) && (page.data === null || Object.keys(page).length === 0);
    if (!list && !isEmpty) {
      throw new GatewayError('url', `${firstUrl} did not answer with a list of models. Check the provider's address.`);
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

function anthropicModel(item: JsonObject): Listed {
  const capabilities = asObject(item.capabilities);
  const types = asObject(asObject(capabilities.thinking).types);
  const isAdaptive = supported(types.adaptive);
  const usual = familyFacts(asText(item.id), 'anthropic').efforts;
  const efforts = EFFORTS.filter((effort) => {
    const capability = effort === 'none' ? types.disabled : asObject(capabilities.effort)[effort];
    // The list has lagged behind the models, leaving out levels that they took.
    return capability === undefined ? usual?.includes(effort) : supported(capability);
  });
  const facts: ModelFacts = {
    name: nameOf(item.display_name),
    contextWindow: count(item.max_input_tokens),
    maxOutputTokens: count(item.max_tokens),
    images: supported(capabilities.image_input),
    reasoning: supported(capabilities.thinking),
    thinking: isAdaptive ? 'adaptive' : supported(types.enabled) ? 'budget' : undefined,
    efforts: isAdaptive && efforts.some((effort) => effort !== 'none') ? efforts : undefined,
  };
  return [asText(item.id), item.lifecycle === 'retired' ? undefined : facts];
}

function geminiModel(item: JsonObject): Listed {
  const id = asText(item.name).replace(/^models\//, '');
  if (has(item.supportedGenerationMethods, 'generateContent') === false || NOT_CHAT_ID.test(id)) return [id, undefined];
  const limits = { contextWindow: count(item.inputTokenLimit), maxOutputTokens: count(item.outputTokenLimit) };
  return [id, { name: nameOf(item.displayName), ...limits, reasoning: flag(item.thinking) }];
}

/** OpenAI's form, with the fields that OpenRouter, Groq, Mistral, Together, Fireworks, vLLM and llama.cpp add. */
function openAiModel(item: JsonObject): Listed {
  const id = asText(item.id);
  const capabilities = asObject(item.capabilities);
  const { input_modalities, output_modalities } = asObject(item.architecture);
  const saysChat = flag(capabilities.completion_chat, item.supports_chat, has(output_modalities, 'text'));
  const isChat = saysChat ?? (item.type === 'chat' || !(NOT_CHAT_TYPE.test(asText(item.type)) || NOT_CHAT_ID.test(id)));
  if (!isChat || item.active === false) return [id, undefined];
  const windows = [
    asObject(item.top_provider).context_length,
    item.context_length,
    item.context_window,
    item.max_context_length,
    item.max_model_len,
    asObject(item.meta).n_ctx,
  ];
  const facts: ModelFacts = {
    name: nameOf(item.display_name, item.architecture && item.name),
    contextWindow: count(...windows),
    images: flag(
      has(input_modalities, 'image'),
      capabilities.vision,
      item.supports_image_input,
      item.supports_image_in,
    ),
    tools: flag(has(item.supported_parameters, 'tools'), capabilities.function_calling, item.supports_tools),
    reasoning: flag(has(item.supported_parameters, 'reasoning'), capabilities.reasoning, item.supports_reasoning),
    price: priceOf(asObject(item.pricing)),
  };
  return [id, facts];
}

/** OpenRouter quotes text per token, and -1 when it varies. Together quotes per million, and 0 when billed by the hour. */
function priceOf(pricing: JsonObject): Price | undefined {
  const perMillion = (perToken: unknown) => Number((Number.parseFloat(asText(perToken)) * 1e6).toPrecision(10));
  const [input, output] = [perMillion(pricing.prompt), perMillion(pricing.completion)];
  if (input >= 0 && output >= 0) {
    const [cacheRead, cacheWrite] = [perMillion(pricing.input_cache_read), perMillion(pricing.input_cache_write)];
    return { input, output, ...(cacheRead >= 0 && { cacheRead }), ...(cacheWrite >= 0 && { cacheWrite }) };
  }
  if (typeof pricing.input !== 'number' || typeof pricing.output !== 'number') return undefined;
  return pricing.input > 0 && pricing.output > 0 ? { input: pricing.input, output: pricing.output } : undefined;
}

/** A server tells a model's context only while it is loaded. The trained size is a ceiling, never an estimate. */
function servedContext(served: number | undefined, trained: number | undefined): number | undefined {
  return trained && trained < (served ?? ASSUMED_SELF_HOSTED_CONTEXT) ? trained : served;
}

async function ollama(root: string, get: Get, isCloud: boolean): Promise<Listed[]> {
  const optional = (path: string, body?: JsonObject) => get(root + path, body).then(asObject, () => asObject({}));
  const tags = await pages(`${root}/api/tags`, get);
  const running = isCloud ? [] : asObjects((await optional('/api/ps')).models);

  async function describe(tag: JsonObject, hasDetails: boolean): Promise<Listed> {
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

  const listed: Listed[] = [];
  for (let start = 0; start < tags.length; start += OLLAMA_DETAILS_AT_ONCE) {
    const batch = tags.slice(start, start + OLLAMA_DETAILS_AT_ONCE);
    listed.push(...(await Promise.all(batch.map((tag) => describe(tag, start < MOST_OLLAMA_DETAILS)))));
  }
  return listed;
}

async function lmStudio(root: string, get: Get): Promise<Listed[]> {
  return (await pages(`${root}/api/v0/models`, get)).map((item) => {
    const contextWindow = servedContext(count(item.loaded_context_length), count(item.max_context_length));
    // LM Studio offers tools to every model, through its own prompt when the model's template has none.
    const facts = { contextWindow, images: item.type === 'vlm' };
    return [asText(item.id), NOT_CHAT_TYPE.test(asText(item.type)) ? undefined : facts];
  });
}

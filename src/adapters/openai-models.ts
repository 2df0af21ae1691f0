import { asCount, asObject, asObjects, asText, type JsonObject } from '../core/json.ts';
import {
  EFFORTS,
  type Effort,
  type ListedModel,
  type ModelFacts,
  type Price,
  type Rates,
  type Wire,
} from '../core/provider/index.ts';
import { count, flag, has, NOT_CHAT_ID, NOT_CHAT_TYPE, nameOf, pages } from './listing.ts';

export const listOpenAiModels: Wire['listModels'] = async (provider, get) => {
  const { modelsQuery } = provider.quirks;
  const url = provider.wire.apiUrl(provider, modelsQuery ? `/models?${modelsQuery}` : '/models');
  return (await pages(url, get)).map(openAiModel);
};

/** OpenRouter lists these variants for its batch API alone. */
export const isBatchOnly = (id: string): boolean => id.endsWith(':batch');

/** These two sizes of OpenAI's include 128,000 tokens that only the answer may use. */
export const inputLimit = (id: string, window?: number): number | undefined =>
  (window === 400_000 || window === 1_050_000) && /\b(gpt-|chat-latest)/.test(id) ? window - 128_000 : window;

/** OpenAI's form, with the fields that OpenRouter, Groq, Mistral, Together, Fireworks, vLLM and llama.cpp add. */
export function openAiModel(item: JsonObject): ListedModel {
  const id = asText(item.id);
  const capabilities = asObject(item.capabilities);
  const { input_modalities, output_modalities } = asObject(item.architecture);
  const saysChat = flag(capabilities.completion_chat, item.supports_chat, has(output_modalities, 'text'));
  const isChat = saysChat ?? (item.type === 'chat' || !(NOT_CHAT_TYPE.test(asText(item.type)) || NOT_CHAT_ID.test(id)));
  if (!isChat || item.active === false || isBatchOnly(id)) return [id, undefined];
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
    contextWindow: inputLimit(id, count(...windows)),
    maxOutputTokens: count(item.max_completion_tokens),
    images: flag(
      has(input_modalities, 'image'),
      capabilities.vision,
      item.supports_image_input,
      item.supports_image_in,
    ),
    tools: flag(has(item.supported_parameters, 'tools'), capabilities.function_calling, item.supports_tools),
    reasoning: flag(has(item.supported_parameters, 'reasoning'), capabilities.reasoning, item.supports_reasoning),
    efforts: effortsOf(asObject(item.reasoning)),
    price: priceOf(asObject(item.pricing)),
  };
  return [id, facts];
}

/** OpenRouter writes null for a model that takes every effort. */
function effortsOf({ supported_efforts: supported, mandatory }: JsonObject): Effort[] | undefined {
  if (supported !== null && !Array.isArray(supported)) return undefined;
  return EFFORTS.filter((effort) => (has(supported, effort) ?? true) && !(mandatory === true && effort === 'none'));
}

/** Together quotes numbers per million, and 0 when billed by the hour. */
function priceOf(pricing: JsonObject): Price | undefined {
  const { input, output, cached_input: cacheRead } = pricing;
  if (typeof input !== 'number' || typeof output !== 'number') return openRouterPrice(pricing);
  if (!(input > 0 && output > 0)) return undefined;
  return { input, output, ...(typeof cacheRead === 'number' && cacheRead > 0 && { cacheRead }) };
}

function openRouterPrice(pricing: JsonObject): Price | undefined {
  const rates = openRouterRates(pricing);
  const tiers = asObjects(pricing.overrides).flatMap((override) => {
    const above = asCount(override.min_prompt_tokens);
    const raised = above > 0 && openRouterRates({ ...pricing, ...override });
    return raised ? { above, ...raised } : [];
  });
  return rates && tiers.length > 0 ? { ...rates, tiers: tiers.sort((a, b) => a.above - b.above) } : rates;
}

/** Text, per token, and -1 when it varies. */
function openRouterRates(pricing: JsonObject): Rates | undefined {
  const perMillion = (perToken: unknown) => Number((Number.parseFloat(asText(perToken)) * 1e6).toPrecision(10));
  const [input, output] = [perMillion(pricing.prompt), perMillion(pricing.completion)];
  if (!(input >= 0 && output >= 0)) return undefined;
  const [cacheRead, cacheWrite] = [perMillion(pricing.input_cache_read), perMillion(pricing.input_cache_write)];
  return { input, output, ...(cacheRead >= 0 && { cacheRead }), ...(cacheWrite >= 0 && { cacheWrite }) };
}

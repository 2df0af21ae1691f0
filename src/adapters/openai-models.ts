import { asObject, asText, type JsonObject } from '../core/json.ts';
import type { ListedModel, ModelFacts, Price, Wire } from '../core/provider.ts';
import { count, flag, has, NOT_CHAT_ID, NOT_CHAT_TYPE, nameOf, pages } from './listing.ts';

export const listOpenAiModels: Wire['listModels'] = async (provider, get) =>
  (await pages(provider.wire.apiUrl(provider, '/models'), get)).map(openAiModel);

/** OpenAI's form, with the fields that OpenRouter, Groq, Mistral, Together, Fireworks, vLLM and llama.cpp add. */
function openAiModel(item: JsonObject): ListedModel {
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

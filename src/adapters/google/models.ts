import { asText, type JsonObject } from '../../core/json.ts';
import type { ListedModel, Wire } from '../../core/provider/index.ts';
import { count, flag, has, NOT_CHAT_ID, nameOf, pages } from '../listing.ts';

export const listModels: Wire['listModels'] = async (provider, get) =>
  (await pages(provider.wire.apiUrl(provider, '/models?pageSize=1000'), get)).map(geminiModel);

function geminiModel(item: JsonObject): ListedModel {
  const id = asText(item.name).replace(/^models\//, '');
  if (has(item.supportedGenerationMethods, 'generateContent') === false || NOT_CHAT_ID.test(id)) return [id, undefined];
  const limits = { contextWindow: count(item.inputTokenLimit), maxOutputTokens: count(item.outputTokenLimit) };
  return [id, { name: nameOf(item.displayName), ...limits, reasoning: flag(item.thinking) }];
}

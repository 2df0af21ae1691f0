import { asObject, asText, type JsonObject } from '../../core/json.ts';
import { EFFORTS, type Effort, type ListedModel, type ModelFacts, type Wire } from '../../core/provider/index.ts';
import { count, flag, nameOf, pages } from '../listing.ts';

const supported = (capability: unknown) => flag(asObject(capability).supported);

export const listModels: Wire['listModels'] = async (provider, get, assumed) =>
  (await pages(provider.wire.apiUrl(provider, '/models?limit=1000'), get)).map((item) =>
    anthropicModel(item, assumed(asText(item.id)).efforts),
  );

function anthropicModel(item: JsonObject, usual?: Effort[]): ListedModel {
  const capabilities = asObject(item.capabilities);
  const types = asObject(asObject(capabilities.thinking).types);
  const isAdaptive = supported(types.adaptive);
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

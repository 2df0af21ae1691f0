import { bearer, type ProviderAdapter } from '../../adapters/base.ts';
import { has, NOT_CHAT_ID, nameOf } from '../../adapters/listing.ts';
import { openaiChat } from '../../adapters/openai-chat/index.ts';
import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import type { ListedModel, Provider, Wire } from '../../core/provider/index.ts';
import { claudeWithin, hostedResponses } from './hosted.ts';

/** Bedrock can answer a route that it does not know with status 200. */
const onBedrock = (adapter: ProviderAdapter): ProviderAdapter => ({
  ...adapter,
  parseResponse(body, emit) {
    const fault = asText(asObject(body.Output).__type);
    if (fault) emit({ type: 'error', body: { error: { message: fault, code: 404 } } });
    else adapter.parseResponse(body, emit);
  },
});

export const bedrockResponses = onBedrock(hostedResponses);

const claude = claudeWithin(20);

/** The Messages API, or InvokeModel, which takes the same request with its headers moved into the body. */
export const bedrockClaude = onBedrock({
  ...claude,
  turnUrl: (provider, modelId) =>
    provider.quirks.invokeModel
      ? `${provider.baseUrl.replace(/\/anthropic$/, '')}/model/${encodeURIComponent(modelId)}/invoke-with-response-stream`
      : claude.turnUrl(provider, modelId),
  // To the Messages API a signed token is an API key, and a bearer beside it is refused.
  headers: (provider, credential) =>
    provider.quirks.invokeModel ? bearer(credential) : claude.headers({ ...provider, auth: 'key' }, credential),
  buildRequest(request) {
    const built = claude.buildRequest(request);
    if (!request.provider.quirks.invokeModel) return built;
    const moved = {
      anthropic_version: 'bedrock-2023-05-31',
      anthropic_beta: built.headers['anthropic-beta']?.split(','),
    };
    const fields = { ...built.fields, ...moved, model: undefined, stream: undefined };
    return { ...built, fields, headers: { accept: 'application/vnd.amazon.eventstream' } };
  },
});

/** The control plane, in the same region. A proxy or a private endpoint is asked itself. */
const listOrigin = ({ baseUrl }: Provider): string =>
  new URL(baseUrl).origin.replace(/^https:\/\/bedrock-runtime(?=(-fips)?\.[\w-]+\.amazonaws\.com$)/, 'https://bedrock');

/** Newer models can be called only through an inference profile. */
const listModels: Wire['listModels'] = async (provider, get) => {
  const root = listOrigin(provider) + new URL(provider.baseUrl).pathname.replace(/\/$/, '');
  const [profiles, models] = await Promise.all([
    get(`${root}/inference-profiles?maxResults=1000`),
    get(`${root}/foundation-models?byOutputModality=TEXT&byInferenceType=ON_DEMAND`),
  ]);
  return [
    ...asObjects(asObject(profiles).inferenceProfileSummaries).map(profile),
    ...asObjects(asObject(models).modelSummaries).map(foundationModel),
  ];
};

function profile({ inferenceProfileId, inferenceProfileName, status }: JsonObject): ListedModel {
  const id = asText(inferenceProfileId);
  return [id, status === 'ACTIVE' && !NOT_CHAT_ID.test(id) ? { name: nameOf(inferenceProfileName) } : undefined];
}

function foundationModel({ modelId, modelName, inputModalities, responseStreamingSupported }: JsonObject): ListedModel {
  const facts = { name: nameOf(modelName), images: has(inputModalities, 'IMAGE') };
  return [asText(modelId), responseStreamingSupported === false ? undefined : facts];
}

export const bedrockChat = onBedrock({ ...openaiChat, listOrigin, listModels });

import type { ProviderAdapter } from '../../adapters/base.ts';
import { google } from '../../adapters/google/index.ts';
import { NOT_CHAT_ID } from '../../adapters/listing.ts';
import { openaiChat } from '../../adapters/openai-chat/index.ts';
import { settingsError } from '../../core/errors.ts';
import { asObject, asObjects, asText } from '../../core/json.ts';
import type { Provider, Wire } from '../../core/provider/index.ts';
import { claudeWithin } from './hosted.ts';

/** An express key belongs to no project or location. */
const scope = ({ baseUrl, project, region = 'global' }: Provider, version: string): string =>
  project ? `${baseUrl}/${version}/projects/${project}/locations/${region}` : `${baseUrl}/${version}`;

const segment = (modelId: string): string => encodeURIComponent(modelId.replace(/^models\//, '')).replace('%40', '@');

/** Other makers' models take Google's credentials, and only within a project. */
const partner = (adapter: ProviderAdapter): ProviderAdapter => ({
  ...adapter,
  headers: google.headers,
  buildRequest(request) {
    const { provider, model } = request;
    if (provider.project) return adapter.buildRequest(request);
    const cause = `An express key reaches only Google's own models on ${provider.name}, and not ${model.id}.`;
    throw settingsError(`${cause} Set "project" and sign in with gcloud, or switch model.`);
  },
});

const claude = claudeWithin(30);

export const vertexClaude = partner({
  ...claude,
  turnUrl: (provider, id) => `${scope(provider, 'v1')}/publishers/anthropic/models/${segment(id)}:streamRawPredict`,
  buildRequest(request) {
    const built = claude.buildRequest(request);
    return { ...built, fields: { ...built.fields, model: undefined, anthropic_version: 'vertex-2023-10-16' } };
  },
});

export const vertexChat = partner({
  ...openaiChat,
  turnUrl: (provider) => `${scope(provider, 'v1')}/endpoints/openapi/chat/completions`,
});

/** The list names every model that Google publishes, and gives no limits. */
const listModels: Wire['listModels'] = async ({ baseUrl }, get) => {
  const page = asObject(await get(`${baseUrl}/v1beta1/publishers/google/models?pageSize=300`));
  const ids = asObjects(page.publisherModels).map(({ name }) => asText(name).replace(/.*\//, ''));
  return ids.map((id) => [id, id.startsWith('gemini-') && !NOT_CHAT_ID.test(id) ? {} : undefined]);
};

export const vertexGemini: ProviderAdapter = {
  ...google,
  turnUrl: (provider, id) =>
    `${scope(provider, 'v1beta1')}/publishers/google/models/${segment(id)}:streamGenerateContent?alt=sse`,
  listModels,
};

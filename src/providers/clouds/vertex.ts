import type { ProviderAdapter } from '../../adapters/base.ts';
import { google } from '../../adapters/google/index.ts';
import { NOT_CHAT_ID } from '../../adapters/listing.ts';
import { openaiChat } from '../../adapters/openai-chat/index.ts';
import { GatewayError, settingsError } from '../../core/errors.ts';
import { asObject, asObjects, asText } from '../../core/json.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { ListedModel, Provider, Wire } from '../../core/provider/index.ts';
import { snapshotSection } from '../models/snapshot.ts';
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

/** Vertex AI lists no Claude. It writes a date after @, and knows no short name for a dated model. */
function claudeOnVertex(): ListedModel[] {
  const ids = Object.keys(snapshotSection('anthropic'));
  const aliases = ids.flatMap((id) => /^(.+)-\d{8}$/.exec(id)?.[1] ?? []);
  return ids.filter((id) => !aliases.includes(id)).map((id) => [id.replace(/-(\d{8})$/, '@$1'), {}]);
}

/** The list names every model that Google publishes, and gives no limits. */
function geminiIn(page: unknown): ListedModel[] {
  const ids = asObjects(asObject(page).publisherModels).map(({ name }) => asText(name).replace(/.*\//, ''));
  return ids.map((id) => [id, id.startsWith('gemini-') && !NOT_CHAT_ID.test(id) ? {} : undefined]);
}

const listModels: Wire['listModels'] = async (provider, get) => {
  // An express key may only generate.
  if (!provider.project || authOf(provider).isKey) return [];
  const url = `${provider.baseUrl}/v1beta1/publishers/google/models?pageSize=300`;
  const gemini = await get(url).then(geminiIn, (error): ListedModel[] => {
    // Listing takes a quota project, which many logins that can call models lack.
    if (!(error instanceof GatewayError && [403, 404].includes(error.details.status ?? 0))) throw error;
    return Object.keys(snapshotSection('google-vertex')).map((id) => [id, {}]);
  });
  return [...gemini, ...claudeOnVertex()];
};

export const vertexGemini: ProviderAdapter = {
  ...google,
  turnUrl: (provider, id) =>
    `${scope(provider, 'v1beta1')}/publishers/google/models/${segment(id)}:streamGenerateContent?alt=sse`,
  listModels,
};

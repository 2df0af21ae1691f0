import { MB } from '../../core/limits.ts';
import { authOf } from '../../core/provider/auth.ts';
import { bearer, type ProviderAdapter, versionedUrl } from '../base.ts';
import { listModels } from './models.ts';
import { buildRequest } from './request.ts';
import { GoogleStream } from './stream.ts';

const apiUrl = versionedUrl('v1beta');

export const google: ProviderAdapter = {
  name: 'google',
  vendor: 'google',
  searchHasOwnQuota: true,
  learnableQuirks: ['noCallIds', 'noJsonSchema'],
  framing: 'sse',
  apiUrl,
  turnUrl: (provider, modelId) =>
    apiUrl(provider, `/models/${encodeURIComponent(modelId.replace(/^models\//, ''))}:streamGenerateContent?alt=sse`),
  listModels,
  // Gemini combines search with function calls only from version 3, where thinking budgets ended too,
  // and cannot keep to a list of domains.
  searches: ({ provider, model }, allowedDomains) =>
    model.thinking !== 'budget' && !allowedDomains && (provider.quirks.webSearch ?? true),
  imageLimits: {
    types: ['image/png', 'image/jpeg', 'image/webp', 'image/heic', 'image/heif'],
    remote: false,
    count: 3000,
    bytesEach: 7 * MB,
    // A request with inline data may have 20 MB.
    bytesInAll: 16 * MB,
    side: () => Number.POSITIVE_INFINITY,
  },
  headers: (provider, credential) =>
    authOf(provider).isKey && credential ? { 'x-goog-api-key': credential } : bearer(credential),
  buildRequest,
  parseStream: (emit) => new GoogleStream(emit),
  parseResponse(body, emit) {
    const stream = new GoogleStream(emit);
    stream.push(body);
    stream.end();
  },
};

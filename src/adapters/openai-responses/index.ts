import { bearer, type ProviderAdapter, searchesUnlessOff, versionedUrl } from '../base.ts';
import { OPENAI_IMAGE_LIMITS } from '../image.ts';
import { listOpenAiModels } from '../openai-models.ts';
import { buildRequest } from './request.ts';
import { ResponsesStream } from './stream.ts';

const v1Url = versionedUrl('v1');

export const openaiResponses: ProviderAdapter = {
  name: 'openai-responses',
  passthrough: true,
  mayBeOpenAi: true,
  vendor: 'openai',
  learnableQuirks: ['functionsOnly', 'noJsonSchema', 'systemFirst', 'noUserAfterTool'],
  framing: 'sse',
  apiUrl: (provider, path) => (provider.auth === 'forward' ? provider.baseUrl + path : v1Url(provider, path)),
  turnUrl: (provider) => provider.wire.apiUrl(provider, '/responses'),
  listModels: listOpenAiModels,
  searches: searchesUnlessOff,
  imageLimits: OPENAI_IMAGE_LIMITS,
  headers: (_provider, credential) => bearer(credential),
  buildRequest,
  parseStream: (emit) => new ResponsesStream(emit),
  parseResponse(response, emit) {
    const status = response.error ? 'failed' : response.status;
    new ResponsesStream(emit).push({ type: `response.${status}`, response });
  },
};

import { bearer, type ProviderAdapter } from '../base.ts';
import { OPENAI_IMAGE_LIMITS } from '../image.ts';
import { chooseContext, demandedContext, listOllamaModels } from './models.ts';
import { buildRequest } from './request.ts';
import { OllamaStream } from './stream.ts';

/** Ollama's own API. Its OpenAI endpoints take no context size, and silently drop what does not fit. */
export const ollama: ProviderAdapter = {
  name: 'ollama',
  storedAs: 'openai-chat',
  capTakesContext: true,
  framing: 'ndjson',
  apiUrl: ({ baseUrl }, path) => `${baseUrl.replace(/\/(v1|api(\/chat)?)$/, '')}/api${path}`,
  turnUrl: (provider) => provider.wire.apiUrl(provider, '/chat'),
  listModels: (provider, get) => listOllamaModels(provider, get),
  chooseContext,
  demandedContext,
  searches: () => false,
  imageLimits: { ...OPENAI_IMAGE_LIMITS, types: ['image/png', 'image/jpeg', 'image/webp'], remote: false },
  headers: (_provider, credential) => bearer(credential),
  buildRequest,
  parseStream: (emit) => new OllamaStream(emit),
  parseResponse: (body, emit) => new OllamaStream(emit).push(body),
};

import { asObjects } from '../../core/json.ts';
import { MB } from '../../core/limits.ts';
import { authOf } from '../../core/provider/auth.ts';
import { bearer, type ProviderAdapter, searchesUnlessOff, versionedUrl } from '../base.ts';
import { OPENAI_IMAGE_LIMITS } from '../image.ts';
import { listModels } from './models.ts';
import { buildRequest } from './request.ts';
import { AnthropicStream } from './stream.ts';

const apiUrl = versionedUrl('v1');

export const anthropic: ProviderAdapter = {
  name: 'anthropic',
  vendor: 'anthropic',
  learnableQuirks: ['noThinkingBinding', 'noJsonSchema'],
  framing: 'sse',
  apiUrl,
  turnUrl: (provider) => apiUrl(provider, '/messages'),
  listModels,
  searches: searchesUnlessOff,
  imageLimits: {
    ...OPENAI_IMAGE_LIMITS,
    count: 100,
    bytesEach: 5 * MB,
    // The whole body may have 32 MB.
    bytesInAll: 24 * MB,
    side: (count) => (count > 20 ? 2000 : 8000),
  },
  headers(provider, credential) {
    const headers: Record<string, string> = { 'anthropic-version': '2023-06-01' };
    if (provider.auth === 'oauth') return { ...headers, ...bearer(credential), 'anthropic-beta': 'oauth-2025-04-20' };
    if (!credential) return headers;
    // Hosts of this protocol differ in which of the two they read a token from.
    return { ...headers, 'x-api-key': credential, ...(!authOf(provider).isKey && bearer(credential)) };
  },
  buildRequest,
  parseStream: (emit) => new AnthropicStream(emit),
  parseResponse(message, emit) {
    const stream = new AnthropicStream(emit);
    stream.push(message.error ? { ...message, type: 'error' } : { type: 'message_start', message });
    for (const [index, content_block] of asObjects(message.content).entries()) {
      stream.push({ type: 'content_block_start', index, content_block });
      stream.push({ type: 'content_block_stop', index });
    }
    stream.push({ type: 'message_delta', delta: message });
    if (message.stop_reason) stream.push({ type: 'message_stop' });
  },
};

import { MB } from '../../core/limits.ts';
import type { ProviderAdapter } from '../base.ts';
import { buildRequest } from './request.ts';
import { GoogleStream } from './stream.ts';

export const google: ProviderAdapter = {
  name: 'google',
  imageLimits: {
    types: ['image/png', 'image/jpeg', 'image/webp', 'image/heic', 'image/heif'],
    remote: false,
    count: 3000,
    bytesEach: 7 * MB,
    // A request with inline data may have 20 MB.
    bytesInAll: 16 * MB,
    side: () => Number.POSITIVE_INFINITY,
  },
  headers: (_provider, credential): Record<string, string> => (credential ? { 'x-goog-api-key': credential } : {}),
  buildRequest,
  parseStream: (emit) => new GoogleStream(emit),
  parseResponse(body, emit) {
    const stream = new GoogleStream(emit);
    stream.push(body);
    stream.end();
  },
};

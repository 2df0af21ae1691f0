import { asObjects } from '../../core/json.ts';
import { bearer, type ProviderAdapter } from '../base.ts';
import { OPENAI_IMAGE_LIMITS } from '../image.ts';
import { buildRequest } from './request.ts';
import { ResponsesStream } from './stream.ts';

export const openaiResponses: ProviderAdapter = {
  name: 'openai-responses',
  passthrough: true,
  imageLimits: OPENAI_IMAGE_LIMITS,
  headers: (_provider, credential) => bearer(credential),
  buildRequest,
  parseStream: (emit) => new ResponsesStream(emit),
  parseResponse(response, emit) {
    const status = response.error ? 'failed' : response.status;
    new ResponsesStream(emit).push({
      type: `response.${status}`,
      response: { ...response, output: asObjects(response.output) },
    });
  },
};

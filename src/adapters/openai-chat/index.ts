import { asObjects } from '../../core/json.ts';
import { bearer, type ProviderAdapter } from '../base.ts';
import { OPENAI_IMAGE_LIMITS } from '../image.ts';
import { buildRequest } from './request.ts';
import { ChatStream } from './stream.ts';

export const openaiChat: ProviderAdapter = {
  name: 'openai-chat',
  imageLimits: OPENAI_IMAGE_LIMITS,
  headers: (_provider, credential) => bearer(credential),
  buildRequest,
  parseStream: (emit) => new ChatStream(emit),
  parseResponse(body, emit) {
    const stream = new ChatStream(emit);
    stream.push({ ...body, choices: asObjects(body.choices).map((choice) => ({ ...choice, delta: choice.message })) });
    stream.end();
  },
};

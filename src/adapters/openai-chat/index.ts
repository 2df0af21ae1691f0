import { asObjects } from '../../core/json.ts';
import { bearer, type ProviderAdapter } from '../base.ts';
import { OPENAI_IMAGE_LIMITS } from '../image.ts';
import { listOpenAiModels } from '../openai-models.ts';
import { buildRequest } from './request.ts';
import { ChatStream } from './stream.ts';

export const openaiChat: ProviderAdapter = {
  name: 'openai-chat',
  versionInBaseUrl: true,
  capTakesContext: true,
  learnableQuirks: [
    'requiresReasoning',
    'noStreamOptions',
    'noJsonWithTools',
    'noUserAfterTool',
    'noJsonSchema',
    'noJsonMode',
    'maxCompletionTokens',
    'shortCallIds',
  ],
  framing: 'sse',
  apiUrl: ({ baseUrl }, path) => baseUrl + path,
  turnUrl: ({ baseUrl }) => `${baseUrl}/chat/completions`,
  listModels: listOpenAiModels,
  searches: ({ provider }) => provider.quirks.webSearch ?? false,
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

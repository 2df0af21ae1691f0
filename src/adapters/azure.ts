import { bearer, type ProviderAdapter } from './base.ts';
import { openaiResponses } from './openai-responses/index.ts';

/** Responses, with a deployment for its model. `core/endpoint.ts` knows Azure's two forms of address. */
export const azure: ProviderAdapter = {
  ...openaiResponses,
  name: 'azure',
  imageLimits: { ...openaiResponses.imageLimits, count: 50 },
  headers: ({ auth }, credential) => (auth === 'key' && credential ? { 'api-key': credential } : bearer(credential)),
  buildRequest(request) {
    const { include } = request.raw;
    if (!Array.isArray(include)) return openaiResponses.buildRequest(request);
    const accepted = include.filter((field) => field !== 'output.encrypted_content');
    return openaiResponses.buildRequest({ ...request, raw: { ...request.raw, include: accepted } });
  },
};

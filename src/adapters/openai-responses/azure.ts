import type { Provider } from '../../core/provider/index.ts';
import { bearer, type ProviderAdapter } from '../base.ts';
import { openaiResponses } from './index.ts';

const DATED_VERSION = '2025-04-01-preview';

function apiUrl({ baseUrl, apiVersion }: Provider, path: string): string {
  const root = baseUrl.replace(/(\/openai)?(\/v1)?$/, '');
  const version = apiVersion ?? (baseUrl.endsWith('/openai') ? DATED_VERSION : undefined);
  if (!version) return `${root}/openai/v1${path}`;
  // These two name channels of the v1 API; every other version is a date.
  const prefix = version === 'preview' || version === 'v1' ? '/openai/v1' : '/openai';
  return `${root}${prefix}${path}?api-version=${encodeURIComponent(version)}`;
}

/** Responses, with a deployment for its model. */
export const azure: ProviderAdapter = {
  ...openaiResponses,
  name: 'azure',
  deployments: true,
  mayBeOpenAi: undefined,
  listModels: undefined,
  apiUrl,
  imageLimits: { ...openaiResponses.imageLimits, count: 50 },
  headers: ({ auth }, credential) => (auth === 'key' && credential ? { 'api-key': credential } : bearer(credential)),
  buildRequest(request) {
    const { include } = request.raw;
    if (!Array.isArray(include)) return openaiResponses.buildRequest(request);
    const accepted = include.filter((field) => field !== 'output.encrypted_content');
    return openaiResponses.buildRequest({ ...request, raw: { ...request.raw, include: accepted } });
  },
};

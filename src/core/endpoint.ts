import type { Provider } from './provider.ts';

const AZURE_DATED_VERSION = '2025-04-01-preview';

/** The address of an API path such as `/models`, with the version that the provider's protocol puts before it. */
export function apiUrl({ adapter, auth, baseUrl, apiVersion }: Provider, path: string): string {
  if (adapter === 'azure') return azureUrl(baseUrl, path, apiVersion);
  const isComplete = adapter === 'openai-chat' || auth === 'forward' || /\/v\d+((alpha|beta)\d*)?$/.test(baseUrl);
  if (isComplete) return baseUrl + path;
  return `${baseUrl}/${adapter === 'google' ? 'v1beta' : 'v1'}${path}`;
}

function azureUrl(baseUrl: string, path: string, apiVersion?: string): string {
  const root = baseUrl.replace(/(\/openai)?(\/v1)?$/, '');
  const version = apiVersion ?? (baseUrl.endsWith('/openai') ? AZURE_DATED_VERSION : undefined);
  if (!version) return `${root}/openai/v1${path}`;
  // These two name channels of the v1 API; every other version is a date.
  const prefix = version === 'preview' || version === 'v1' ? '/openai/v1' : '/openai';
  return `${root}${prefix}${path}?api-version=${encodeURIComponent(version)}`;
}

/** The address that a turn on this model is posted to. */
export function turnUrl(provider: Provider, modelId: string): string {
  switch (provider.adapter) {
    case 'openai-chat':
      return apiUrl(provider, '/chat/completions');
    case 'anthropic':
      return apiUrl(provider, '/messages');
    case 'google':
      return apiUrl(
        provider,
        `/models/${encodeURIComponent(modelId.replace(/^models\//, ''))}:streamGenerateContent?alt=sse`,
      );
    case 'openai-responses':
    case 'azure':
      return apiUrl(provider, '/responses');
  }
}

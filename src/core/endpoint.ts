import type { Provider } from './provider.ts';

export const apiUrl = (provider: Provider, path: string): string => provider.wire.apiUrl(provider, path);
export const turnUrl = (provider: Provider, modelId: string): string => provider.wire.turnUrl(provider, modelId);

// The plain protocols, as a host other than their vendor serves them.

import { anthropic } from '../../adapters/anthropic/index.ts';
import { bearer, type ProviderAdapter } from '../../adapters/base.ts';
import { openaiResponses } from '../../adapters/openai-responses/index.ts';
import { MB } from '../../core/limits.ts';
import { authOf } from '../../core/provider/auth.ts';

/** The host is not OpenAI, whatever its models are called, so it gets none of Codex's headers. */
export const hostedResponses: ProviderAdapter = { ...openaiResponses, mayBeOpenAi: undefined };

/** Clouds fetch no images for Claude, and a quarter of their limit on a request is left for text. */
export const claudeWithin = (requestMegabytes: number): ProviderAdapter => ({
  ...anthropic,
  imageLimits: { ...anthropic.imageLimits, remote: false, bytesInAll: 0.75 * requestMegabytes * MB },
});

/** A key goes in the named header, and a token as a bearer. */
export const keyIn =
  (header: string, adapter: ProviderAdapter): ProviderAdapter['headers'] =>
  (provider, credential) => ({
    ...adapter.headers(provider, undefined),
    ...(credential && authOf(provider).isKey ? { [header]: credential } : bearer(credential)),
  });

export const bearerClaude: ProviderAdapter = {
  ...anthropic,
  headers: (provider, credential) => ({ ...anthropic.headers(provider, undefined), ...bearer(credential) }),
};

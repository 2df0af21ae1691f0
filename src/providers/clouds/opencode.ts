import type { ProviderAdapter } from '../../adapters/base.ts';
import { digest } from '../../core/digest.ts';
import { asText } from '../../core/json.ts';

/** OpenCode wants each conversation named, in every protocol. A request outside any thread gets the model's name. */
export const onOpenCode = (adapter: ProviderAdapter): ProviderAdapter => ({
  ...adapter,
  listModels: undefined,
  buildRequest(request) {
    const built = adapter.buildRequest(request);
    const session = digest(asText(request.raw.prompt_cache_key) || request.issuer, 32);
    return { ...built, headers: { ...built.headers, 'x-opencode-session': session } };
  },
});

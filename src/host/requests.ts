// What the editor asks of a provider by itself. Each loads the translation only when it is first needed.
import type { Provider, Target } from '../core/provider.ts';
import type { ProviderAccess } from '../upstream/access.ts';

/** Has the model make a tool call. The error's kind says what is wrong. */
export async function checkModel(access: ProviderAccess, target: Target, signal?: AbortSignal): Promise<void> {
  const { createPipeline } = await import('../pipeline/index.ts');
  const { check } = await import('../pipeline/helper/check.ts');
  const { httpModel } = await import('../upstream/http-model.ts');
  const pipeline = createPipeline(httpModel(access));
  await check({ host: access, pipeline, purpose: 'check', target, fallbacks: [], thread: {}, signal });
}

/** Gets, or with `body` posts for, a JSON document on the provider's origin. */
export async function fetchJson(access: ProviderAccess, provider: Provider, url: string, body?: unknown) {
  return (await import('../upstream/request.ts')).fetchJson(access, provider, url, body);
}

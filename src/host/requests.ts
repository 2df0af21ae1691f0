// What the editor asks of a provider by itself. Each loads the translation only when it is first needed.
import type { Target } from '../core/provider/index.ts';
import type { ProviderAccess } from '../upstream/access.ts';
import type { fetchJson as fetchNow } from '../upstream/request.ts';

/** Has the model make a tool call: in a request like Codex's or, when `quick`, in a tiny one. */
export async function checkModel(
  access: ProviderAccess,
  target: Target,
  signal?: AbortSignal,
  { quick = false } = {},
): Promise<void> {
  const { createPipeline } = await import('../pipeline/index.ts');
  const { check } = await import('../pipeline/helper/check.ts');
  const { httpModel } = await import('../upstream/http-model.ts');
  const pipeline = createPipeline(httpModel(access));
  await check({ host: access, pipeline, purpose: 'check', target, fallbacks: [], thread: {}, signal }, quick);
}

/** Gets, or with `body` posts for, a JSON document on the provider's origin. */
export const fetchJson: typeof fetchNow = async (...request) =>
  (await import('../upstream/request.ts')).fetchJson(...request);

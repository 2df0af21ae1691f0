import { Pace } from '../platform/pace.ts';
import type { GatewayOptions } from './options.ts';
import type { Responder } from './turn.ts';

/** Translation loads with the first request, so that it costs the editor's start nothing, and layer by layer. */
export async function loadResponder(options: GatewayOptions): Promise<Responder> {
  const pace = new Pace();
  for (const load of [
    () => import('../responses/read/request.ts'),
    () => import('../responses/read/body.ts'),
    () => import('../pipeline/index.ts'),
    () => import('../upstream/http-model.ts'),
    () => import('./turn.ts'),
  ]) {
    await load();
    await pace.rest();
  }
  return new (await import('./turn.ts')).Responder(options);
}

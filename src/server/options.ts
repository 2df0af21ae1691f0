import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Router } from '../core/provider/index.ts';
import type { ProviderAccess } from '../upstream/access.ts';

export type { ProviderAccess };

export interface Endpoint {
  /** Served without the token. Origin and Host are still checked. */
  open?: boolean;
  handle(request: IncomingMessage, response: ServerResponse): void | Promise<void>;
}

export interface GatewayOptions extends ProviderAccess {
  token: string;
  /** The settings as they are now. Asked once per request. */
  router(request?: Parameters<Router['route']>[0]): Router | Promise<Router>;
  /** Where to keep what must outlast a restart. */
  stateDir?: string;
  /** More endpoints, keyed like `GET /switchboard/proof`. */
  endpoints?: Record<string, Endpoint>;
  /** The gap between keep-alive events while a provider is silent. */
  keepAliveMs?: number;
}

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Activity } from '../core/activity.ts';
import type { Provider, Router } from '../core/provider.ts';
import type { Logger } from '../platform/log.ts';
import type { Transport } from '../upstream/transport/index.ts';

/** What it takes to call a provider. */
export interface ProviderAccess {
  transport: Transport;
  /** The key or token for this provider's origin. Asked per request, so that a replaced or refreshed one is used. */
  credential(provider: Provider): Promise<string | undefined>;
  /** How long a provider may send nothing before its request is ended. */
  silenceLimitMs(): number;
  log: Logger;
  onActivity(activity: Activity): void;
}

export interface Endpoint {
  /** Served without the token. Origin and Host are still checked. */
  open?: boolean;
  handle(request: IncomingMessage, response: ServerResponse): void | Promise<void>;
}

export interface GatewayOptions extends ProviderAccess {
  token: string;
  /** The settings as they are now. Asked once per request. */
  router(): Router | Promise<Router>;
  /** More endpoints, keyed like `GET /switchboard/proof`. */
  endpoints?: Record<string, Endpoint>;
  /** The gap between keep-alive events while a provider is silent. */
  keepAliveMs?: number;
}

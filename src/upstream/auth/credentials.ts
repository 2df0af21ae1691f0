import type { IncomingHttpHeaders } from 'node:http';
import type { Provider } from '../../core/provider.ts';

/** Codex's request, for the providers that may see its headers. */
export interface Caller {
  headers: IncomingHttpHeaders;
  /** Its bearer token, unless that is the gateway's own, which goes to no provider. */
  login?: string;
}

export interface Credentials {
  secret?: string;
  /** Tells one account from another without revealing either. */
  account: string;
  /** Those of Codex's headers that go with it. */
  forwarded: Record<string, string>;
}

export interface SecretSource {
  /** The key or token for this provider's origin. Asked per request, so that a replaced or refreshed one is used. */
  credential(provider: Provider): Promise<string | undefined>;
}

export type Authenticate = (
  provider: Provider,
  source: SecretSource,
  caller?: Caller,
) => Promise<Omit<Credentials, 'forwarded'>>;

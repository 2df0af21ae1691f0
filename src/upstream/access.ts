import type { CallHost } from '../core/call.ts';
import type { SecretSource } from './auth/credentials.ts';
import type { Transport } from './transport/index.ts';

/** What it takes to call a provider. */
export interface ProviderAccess extends CallHost, SecretSource {
  transport: Transport;
}

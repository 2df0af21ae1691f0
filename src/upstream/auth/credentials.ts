import type { Caller } from '../../core/call.ts';
import type { Provider } from '../../core/provider/index.ts';

/** What a way to authenticate yields. */
export interface Grant {
  secret?: string;
  /** Tells one account from another without revealing either. */
  account: string;
  /** Headers that go with the secret. */
  headers?: Record<string, string>;
  /** Further secrets that a provider may echo. */
  holds?: string[];
  /** Says that the provider refused the secret, and gives the one to use from now on, which may be the same. */
  renew?(): Promise<Grant>;
}

export interface Credentials extends Grant {
  secretHeaders?: Record<string, string>;
  /** Those of Codex's headers that go with it. */
  forwarded: Record<string, string>;
}

export interface SecretSource {
  /** The key or token for this provider's origin. Asked per request, so that a replaced or refreshed one is used. */
  credential(provider: Provider): Promise<string | undefined>;
  /** The value of one of its `secretHeaders`, whose name is in lower case. */
  secretHeader?(provider: Provider, name: string): Promise<string | undefined>;
  /** Whether the user has agreed that a program is run, and its token sent to this provider's origin. */
  mayRunCommand?(provider: Provider): Promise<boolean>;
}

export type Authenticate = (provider: Provider, source: SecretSource, caller?: Caller) => Promise<Grant>;

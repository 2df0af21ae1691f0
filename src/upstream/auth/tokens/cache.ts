import type { Grant } from '../credentials.ts';

/** For a token that does not say. Most last an hour, and one that ends sooner is renewed when it is refused. */
const USUAL_LIFE_MS = 50 * 60_000;
const MAX_MARGIN_MS = 5 * 60_000;

export interface Token extends Pick<Grant, 'headers' | 'holds'> {
  secret: string;
  expiresAt?: number;
}

interface Entry {
  pending: Promise<Token>;
  token?: Token;
  renewAt: number;
}

/** Short-lived tokens, in memory only. Requests that want one at the same time share one fetch. */
export class TokenCache {
  private readonly entries = new Map<string, Entry>();

  constructor(private readonly now = Date.now) {}

  /** `refused` is a token that the provider turned down. If another request has replaced it, nothing is fetched. */
  get(key: string, fetch: () => Promise<Token>, refused?: Token): Promise<Token> {
    const known = this.entries.get(key);
    if (known && this.now() < known.renewAt && !(refused && known.token === refused)) return known.pending;
    const entry: Entry = { pending: fetch(), renewAt: Number.POSITIVE_INFINITY };
    this.entries.set(key, entry);
    entry.pending.then(
      (token) => Object.assign(entry, { token, renewAt: this.renewalOf(token) }),
      () => this.entries.delete(key),
    );
    return entry.pending;
  }

  private renewalOf({ expiresAt = 0 }: Token): number {
    const life = expiresAt - this.now();
    // A token that seems to be over when it is new says more about this machine's clock.
    return life > 0 ? expiresAt - Math.min(MAX_MARGIN_MS, life / 10) : this.now() + USUAL_LIFE_MS;
  }
}

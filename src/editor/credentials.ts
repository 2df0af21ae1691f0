import * as vscode from 'vscode';
import { GatewayError } from '../core/errors.ts';
import { asObject, tryParseJson } from '../core/json.ts';
import type { Provider } from '../core/provider.ts';
import { within } from './deadline.ts';
import type { SecretCache } from './secret-cache.ts';

/** A key, or the Microsoft account whose tokens stand in for one. */
export interface Credential {
  key?: string;
  account?: vscode.AuthenticationSessionAccountInformation;
  tenant?: string;
}

const VERSION = 1;
const AZURE_SCOPE = 'https://cognitiveservices.azure.com/.default';
/** Longer than a silent window keeps the gateway, so that Codex's retry reaches the window that took over. */
const ANSWER_LIMIT_MS = 20_000;

const fromWindow = <T>(answer: PromiseLike<T>): Promise<T> =>
  within(ANSWER_LIMIT_MS, answer, () => {
    throw new GatewayError(
      'network',
      vscode.l10n.t(
        "The editor's window did not hand over the credential in time. It may be disconnected, or waiting for its keychain to be unlocked.",
      ),
    );
  });

export const originOf = ({ baseUrl }: Provider): string => new URL(baseUrl).origin;

export const needsCredential = ({ auth }: Provider): boolean => auth !== 'none' && auth !== 'forward';

const microsoftScopes = (tenant?: string) => (tenant ? [AZURE_SCOPE, `VSCODE_TENANT:${tenant}`] : [AZURE_SCOPE]);

export async function signInWithMicrosoft(tenant?: string): Promise<Credential> {
  const options = { createIfNone: true, clearSessionPreference: true };
  const session = await vscode.authentication.getSession('microsoft', microsoftScopes(tenant), options);
  return { account: session?.account, tenant };
}

/** What to send with one request. The editor renews a Microsoft token whenever it is asked for one near its end. */
export async function secretOf({ key, account, tenant }: Credential = {}): Promise<string | undefined> {
  if (!account) return key;
  const options = { silent: true, account };
  return (await fromWindow(vscode.authentication.getSession('microsoft', microsoftScopes(tenant), options)))
    ?.accessToken;
}

/** Credentials in the editor's secret storage, each bound to the origin that it was entered for. */
export class Credentials {
  private readonly storedAt = new Map<string, number>();

  constructor(private readonly secrets: SecretCache) {}

  async read(provider: Provider): Promise<Credential | undefined> {
    const stored = asObject(tryParseJson((await fromWindow(this.secrets.get(secretName(provider.id)))) ?? ''));
    const fitsAuth = (provider.auth === 'microsoft') === 'account' in stored;
    return stored.origin === originOf(provider) && fitsAuth ? stored : undefined;
  }

  async store(provider: Provider, credential: Credential): Promise<void> {
    const stored = { version: VERSION, origin: originOf(provider), ...credential };
    await this.secrets.set(secretName(provider.id), JSON.stringify(stored));
    this.storedAt.set(provider.id, Date.now());
  }

  /** When this window last replaced the credential. Failures before that say nothing about the new one. */
  replacedAt(providerId = ''): number {
    return this.storedAt.get(providerId) ?? 0;
  }

  async delete(providerId: string): Promise<void> {
    await this.secrets.set(secretName(providerId));
  }
}

const secretName = (providerId: string) => `provider:${providerId}`;

import * as vscode from 'vscode';
import { GatewayError } from '../../core/errors.ts';
import type { JsonObject } from '../../core/json.ts';
import type { Provider } from '../../core/provider.ts';
import { within } from '../deadline.ts';
import type { Secrets } from './secrets.ts';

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

const outdatedMessage = () =>
  vscode.l10n.t('Keys were changed in another window, and this one cannot see them yet. Reload it.');

function boundTo(provider: Provider, stored: JsonObject = {}): Credential | undefined {
  const fitsAuth = (provider.auth === 'microsoft') === 'account' in stored;
  const { key, account, tenant } = stored as Credential;
  return stored.origin === originOf(provider) && fitsAuth ? { key, account, tenant } : undefined;
}

/** Credentials in the editor's secret storage, each bound to the origin that it was entered for. */
export class Credentials {
  private readonly storedAt = new Map<string, number>();

  constructor(private readonly secrets: Secrets) {}

  async read(provider: Provider): Promise<Credential | undefined> {
    return boundTo(provider, (await fromWindow(this.secrets.get(secretName(provider.id)))).value);
  }

  /** Never yields a key that the user has replaced or removed. Codex retries, and may then reach another window. */
  async readCurrent(provider: Provider, onOutdated?: () => void): Promise<Credential | undefined> {
    const { value, isOutdated } = await fromWindow(this.secrets.get(secretName(provider.id)));
    if (!isOutdated) return boundTo(provider, value);
    onOutdated?.();
    throw new GatewayError('network', outdatedMessage());
  }

  async store(provider: Provider, credential: Credential): Promise<void> {
    const stored = { version: VERSION, origin: originOf(provider), ...credential };
    // Every write outdates the other tabs of a browser.
    const isSame = JSON.stringify(await this.read(provider)) === JSON.stringify(boundTo(provider, stored));
    if (!isSame) await this.write(provider.id, stored);
    this.storedAt.set(provider.id, Date.now());
  }

  /** When this window last replaced the credential. Failures before that say nothing about the new one. */
  replacedAt(providerId = ''): number {
    return this.storedAt.get(providerId) ?? 0;
  }

  async delete(providerId: string): Promise<void> {
    if ((await this.secrets.get(secretName(providerId))).value) await this.write(providerId);
  }

  /** A browser tab saves its whole copy of the storage, and so would undo another window's change. */
  async ensureCurrent(): Promise<void> {
    if (await this.secrets.isAnyOutdated()) throw new Error(outdatedMessage());
  }

  private async write(providerId: string, stored?: object): Promise<void> {
    await this.ensureCurrent();
    await this.secrets.set(secretName(providerId), stored);
  }
}

const secretName = (providerId: string) => `provider:${providerId}`;

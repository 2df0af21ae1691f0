import * as vscode from 'vscode';
import { GatewayError, messageOf } from '../../core/errors.ts';
import type { JsonObject } from '../../core/json.ts';
import type { Provider } from '../../core/provider/index.ts';
import { type Credential, originOf, secretSource, usedPart } from './credential.ts';
import { fromWindow } from './from-window.ts';
import type { Secrets } from './secrets.ts';

const VERSION = 1;

const secretName = (providerId: string) => `provider:${providerId}`;

const outdatedMessage = () =>
  vscode.l10n.t('Keys were changed in another window, and this one cannot see them yet. Reload it.');

const boundTo = (provider: Provider, stored: JsonObject = {}): Credential | undefined =>
  stored.origin === originOf(provider) ? usedPart(provider, stored) : undefined;

const fromStorage = <T>(work: Promise<T>): Promise<T> =>
  work.catch((cause) => {
    const summary = vscode.l10n.t("The editor's secret storage failed. Unlock the keychain, or restart the editor.");
    throw new GatewayError('auth', `${summary} (${messageOf(cause)})`, { summary, cause });
  });

/** Credentials in the editor's secret storage, each bound to the origin that it was entered for. */
export class Credentials {
  private readonly storedAt = new Map<string, number>();

  constructor(private readonly secrets: Secrets) {}

  async read(provider: Provider): Promise<Credential | undefined> {
    return boundTo(provider, (await this.get(provider.id)).value);
  }

  /** Never yields a key that the user has replaced or removed. Codex retries, and may then reach another window. */
  source(onOutdated?: () => void) {
    return secretSource(async (provider) => {
      const { value, isOutdated } = await this.get(provider.id);
      if (!isOutdated) return boundTo(provider, value);
      onOutdated?.();
      throw new GatewayError('network', outdatedMessage());
    });
  }

  /** Keeps only what the provider uses, which may be nothing. */
  async store(provider: Provider, credential?: Credential): Promise<void> {
    const used = usedPart(provider, credential);
    if (!used) await this.delete(provider.id);
    // Every write outdates the other tabs of a browser.
    else if (JSON.stringify(await this.read(provider)) !== JSON.stringify(used)) {
      await this.write(provider.id, { version: VERSION, origin: originOf(provider), ...used });
    }
    this.storedAt.set(provider.id, Date.now());
  }

  /** When this window last replaced the credential. Failures before that say nothing about the new one. */
  replacedAt(providerId = ''): number {
    return this.storedAt.get(providerId) ?? 0;
  }

  async delete(providerId: string): Promise<void> {
    if ((await this.get(providerId)).value) await this.write(providerId);
  }

  /** A browser tab saves its whole copy of the storage, and so would undo another window's change. */
  async ensureCurrent(): Promise<void> {
    if (await fromStorage(this.secrets.isAnyOutdated())) throw new Error(outdatedMessage());
  }

  private get(providerId: string) {
    return fromWindow(fromStorage(this.secrets.get(secretName(providerId))));
  }

  private async write(providerId: string, stored?: object): Promise<void> {
    await this.ensureCurrent();
    await fromStorage(this.secrets.set(secretName(providerId), stored));
  }
}

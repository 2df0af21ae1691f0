import * as vscode from 'vscode';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { ProviderAccess } from '../../host/index.ts';
import { own } from '../../providers/models/index.ts';
import { type MicrosoftAccount, microsoftToken } from './microsoft.ts';

/** All that the user has entrusted to one provider at one origin. */
export interface Credential extends MicrosoftAccount {
  key?: string;
  /** The values of `secretHeaders`. */
  headers?: Record<string, string>;
  /** The `authCommand` that the user confirmed. Settings can arrive by sync, so they prove nothing. */
  command?: string[];
}

export const originOf = ({ baseUrl }: Provider): string => new URL(baseUrl).origin;

/** The parts that the provider's settings call for. Undefined when there are none. */
export function usedPart(provider: Provider, credential: Credential = {}): Credential | undefined {
  const { key, account, tenant, headers = {}, command } = credential;
  const { storesSecret, usesEditorAccount, runsCommand } = authOf(provider);
  const named = Object.entries(headers).filter(([name]) => provider.secretHeaders.includes(name));
  const used = {
    ...(storesSecret && (usesEditorAccount ? { account, tenant } : { key })),
    ...(named.length > 0 && { headers: Object.fromEntries(named) }),
    ...(runsCommand && { command }),
  };
  return Object.values(used).some(Boolean) ? used : undefined;
}

export const isConfirmed = ({ authCommand }: Provider, { command }: Credential = {}): boolean =>
  command !== undefined && JSON.stringify(command) === JSON.stringify(authCommand);

/** What the provider still needs from the user. */
export function lackOf(provider: Provider, credential?: Credential): { label: string; message: string } | undefined {
  const { key, account, headers } = usedPart(provider, credential) ?? {};
  const { storesSecret, usesEditorAccount, runsCommand } = authOf(provider);
  if (usesEditorAccount && !account) return lackOfSignIn();
  if (storesSecret && !key && !account) {
    return { label: vscode.l10n.t('Needs a key'), message: vscode.l10n.t('No key is stored for this address.') };
  }
  if (runsCommand && !isConfirmed(provider, credential)) {
    const message = vscode.l10n.t('Its command is not run until you confirm it with "Set key".');
    return { label: vscode.l10n.t('Needs confirmation'), message };
  }
  const header = provider.secretHeaders.find((name) => !own(headers, name));
  if (!header) return undefined;
  return {
    label: vscode.l10n.t('Needs a key'),
    message: vscode.l10n.t('No value is stored for its header {0}.', header),
  };
}

export const lackOfSignIn = () => ({
  label: vscode.l10n.t('Needs a sign-in'),
  message: vscode.l10n.t('No Microsoft account is signed in for this address. Sign in with "Set key".'),
});

type SecretSource = Pick<ProviderAccess, 'credential' | 'secretHeader' | 'mayRunCommand'>;

/** Answers the gateway's questions from the credential that `read` gives. */
export function secretSource(read: (provider: Provider) => Promise<Credential | undefined>): SecretSource {
  return {
    async credential(provider) {
      const { key, account, tenant } = (await read(provider)) ?? {};
      return account ? microsoftToken(provider, { account, tenant }) : key;
    },
    secretHeader: async (provider, name) => own((await read(provider))?.headers, name),
    mayRunCommand: async (provider) => isConfirmed(provider, await read(provider)),
  };
}

import * as vscode from 'vscode';
import { GatewayError, messageOf } from '../../core/errors.ts';
import type { Provider } from '../../core/provider/index.ts';
import { fromWindow } from './from-window.ts';

export interface MicrosoftAccount {
  /** The account whose tokens stand in for a key. */
  account?: vscode.AuthenticationSessionAccountInformation;
  tenant?: string;
}

const AZURE_SCOPE = 'https://cognitiveservices.azure.com/.default';

const scopesOf = ({ wire }: Provider, tenant?: string) => [
  wire.microsoftScope ?? AZURE_SCOPE,
  ...(tenant ? [`VSCODE_TENANT:${tenant}`] : []),
];

/** Rejects when the user cancels. */
export async function signInWithMicrosoft(provider: Provider, tenant?: string): Promise<MicrosoftAccount> {
  const options = { createIfNone: true, clearSessionPreference: true };
  const session = await vscode.authentication.getSession('microsoft', scopesOf(provider, tenant), options);
  return { account: session?.account, tenant };
}

/** The editor renews a token whenever it is asked for one near its end. Undefined once the sign-in has lapsed. */
export async function microsoftToken(provider: Provider, { account, tenant }: MicrosoftAccount) {
  const session = vscode.authentication.getSession('microsoft', scopesOf(provider, tenant), { silent: true, account });
  const explained = session.then(undefined, (cause) => {
    const summary = vscode.l10n.t('Microsoft gave no token for {0}. Sign in again with "Set key".', provider.name);
    throw new GatewayError('auth', `${summary} (${messageOf(cause)})`, { summary, cause });
  });
  return (await fromWindow(explained))?.accessToken;
}

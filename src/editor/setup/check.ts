import * as vscode from 'vscode';
import { type ErrorKind, type GatewayError, toGatewayError } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { ProviderAccess } from '../../host/index.ts';
import { fetchModelList } from '../../host/model-lists.ts';
import { checkModel } from '../../host/requests.ts';
import { credentialAction, errorLabel } from '../ui/labels.ts';
import { plain } from '../ui/text.ts';
import type { Draft } from './draft.ts';

const FIXES = ['retry', 'model', 'credential', 'address'] as const;
export type Fix = (typeof FIXES)[number];

/** The likeliest fixes. The others follow, since providers answer one cause with all kinds of status. */
const LIKELIEST: Partial<Record<ErrorKind, Fix[]>> = {
  auth: ['credential', 'address'],
  quota: ['retry', 'credential'],
  url: ['address', 'model'],
  network: ['retry', 'address'],
  timeout: ['retry', 'address'],
  server: ['retry', 'address'],
  model: ['model', 'address'],
  tools: ['model'],
  context: ['model'],
  rejected: ['model', 'credential', 'address'],
  settings: ['address'],
};

/** Has the draft's model make a tool call. Yields the failure, if there is one. */
export async function checkDraft(draft: Draft, signal: AbortSignal, quick: boolean): Promise<GatewayError | undefined> {
  // The list can still correct the address, and brings the model's facts.
  await draft.listing;
  if (!draft.listed && draft.listFailure?.kind !== 'timeout') await draft.list();
  try {
    await checkModel(draft.access, draft.target, signal, { quick });
  } catch (error) {
    return toGatewayError(error);
  }
  // A local server tells its real context size only now that the model is loaded.
  if (draft.preset?.selfHosted) await draft.list();
  return undefined;
}

/** Whether a model list that came with the credential proves it good. Some providers show theirs to anyone. */
export async function listNeedsCredential(access: ProviderAccess, provider: Provider): Promise<boolean> {
  // One of several secrets may be enough for the list.
  if (provider.secretHeaders.length > 0 || authOf(provider).cli) return false;
  return fetchModelList(access, { ...provider, auth: 'none' }).then(
    () => false,
    (error) => toGatewayError(error).kind === 'auth',
  );
}

export async function askForFix(draft: Draft, { kind, message }: GatewayError): Promise<Fix | 'save' | undefined> {
  const { provider } = draft.modelId ? draft.target : draft;
  const titles: Record<Fix | 'save', string> = {
    credential: credentialAction(provider),
    address: vscode.l10n.t('Change address'),
    model: vscode.l10n.t('Choose another model'),
    retry: vscode.l10n.t('Try again'),
    save: vscode.l10n.t('Save anyway'),
  };
  const address = draft.modelId ? provider.wire.turnUrl(provider, draft.modelId) : provider.baseUrl;
  const paragraphs = [message, vscode.l10n.t('Address: {0}', address), vscode.l10n.t('Nothing has been saved yet.')];
  const fixes = [...new Set([...(LIKELIEST[kind] ?? []), ...FIXES, 'save' as const])];
  const buttons = fixes.map((fix) => ({ title: titles[fix], fix }));
  const options = { modal: true, detail: plain(paragraphs.join('\n\n')) };
  const title = kind === 'context' ? vscode.l10n.t('Context too small') : errorLabel(kind);
  return (await vscode.window.showErrorMessage(title, options, ...buttons))?.fix;
}

import * as vscode from 'vscode';
import { isLoopback } from '../../core/provider.ts';
import { cleanKey } from '../../providers/settings/pasted.ts';
import type { ProviderEntry } from '../../providers/settings/provider-entry.ts';
import { type Credential, originOf, signInWithMicrosoft } from '../credentials/index.ts';
import { type Answer, BACK, confirm, type Frame, input, isAnswered, pick, type Row, wait } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';
import type { Draft } from './draft.ts';
import { signInWithOpenRouter } from './openrouter.ts';

/** An empty credential means that the provider takes none. */
type Method = (frame: Frame) => Promise<Answer<Credential>>;

/** Puts a credential in the draft, with the settings that it needs. */
export async function askCredential(draft: Draft, frame: Frame): Promise<Answer<true>> {
  for (;;) {
    const credential = await chooseAndAsk(draft, frame);
    if (!isAnswered(credential)) return credential;
    const { provider } = draft;
    const keyMode = provider.auth === 'oauth' ? 'oauth' : 'key';
    const auth = credential.account ? 'microsoft' : credential.key ? keyMode : 'none';
    const changes: ProviderEntry = auth === provider.auth ? {} : { auth };
    const url = new URL(provider.baseUrl);
    if (auth !== 'none' && url.protocol === 'http:' && !isLoopback(url)) {
      const question = vscode.l10n.t('Send the key to {0} without encryption?', url.host);
      const risk = vscode.l10n.t('The address is plain HTTP. Anyone on the network can read the key and your code.');
      if (!(await confirm(question, risk, vscode.l10n.t('Send unencrypted')))) continue;
      changes.allowPlainHttp = true;
    }
    Object.assign(draft.changes, changes);
    draft.credential = credential;
    return true;
  }
}

async function chooseAndAsk(draft: Draft, frame: Frame): Promise<Answer<Credential>> {
  const others = [...environmentRows(draft), ...signInRows(draft)];
  if (others.length === 0) return askKey(draft, frame);
  const paste: Row<Method> = { label: `$(key) ${vscode.l10n.t('Paste a key')}`, value: (at) => askKey(draft, at) };
  for (;;) {
    const method = await pick({
      ...frame,
      placeholder: vscode.l10n.t('Choose how to sign in to {0}', originOf(draft.provider)),
      rows: () => [...others, paste],
    });
    if (!isAnswered(method)) return method;
    const credential = await method({ ...frame, canGoBack: true });
    if (credential !== BACK) return credential;
  }
}

function askKey({ provider, preset, isCustom }: Draft, frame: Frame): Promise<Answer<Credential>> {
  const isOptional = isCustom || preset?.selfHosted;
  const sentences = [
    vscode.l10n.t('It is kept in secret storage and sent only to {0}.', plain(originOf(provider))),
    isOptional && vscode.l10n.t('Leave it empty if the server takes no key.'),
    preset?.keyUrl && `[${vscode.l10n.t('Get a key')}](${preset.keyUrl})`,
  ];
  return input({
    ...frame,
    placeholder: vscode.l10n.t('Paste the API key'),
    prompt: sentences.filter(Boolean).join(' '),
    password: true,
    parse: (text) => (isOptional && !text.trim() ? {} : { key: cleanKey(text) }),
  });
}

function environmentRows({ preset }: Draft): Row<Method>[] {
  const variables = (preset?.keyVariables ?? []).filter((name) => process.env[name]?.trim());
  return variables.map((name) => ({
    label: `$(symbol-variable) ${vscode.l10n.t('Import the key in {0}', name)}`,
    value: async () => ({ key: cleanKey(process.env[name] ?? '') }),
  }));
}

function signInRows(draft: Draft): Row<Method>[] {
  if (draft.preset?.signIn === 'openrouter') {
    const signIn = async (signal: AbortSignal) => ({ key: await signInWithOpenRouter(draft, signal) });
    const value: Method = (frame) =>
      wait(frame, vscode.l10n.t('Waiting for you to sign in with your browser…'), signIn);
    return [{ label: `$(sign-in) ${vscode.l10n.t('Sign in with OpenRouter')}`, value }];
  }
  if (draft.provider.adapter !== 'azure') return [];
  const signInToTenant: Method = async (frame) => {
    const prompt = vscode.l10n.t('The id or domain of the tenant that holds the resource.');
    const tenant = await input({
      ...frame,
      placeholder: 'contoso.onmicrosoft.com',
      prompt,
      parse: (text) => text.trim(),
    });
    return isAnswered(tenant) ? signInWithMicrosoft(tenant) : tenant;
  };
  return [
    { label: `$(sign-in) ${vscode.l10n.t('Sign in with Microsoft')}`, value: () => signInWithMicrosoft() },
    { label: `$(organization) ${vscode.l10n.t('Sign in to another tenant…')}`, value: signInToTenant },
  ];
}

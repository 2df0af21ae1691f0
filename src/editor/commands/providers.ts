import * as vscode from 'vscode';
import type { Provider } from '../../core/provider.ts';
import type { Services } from '../services.ts';
import { editFields, editList, writeSetting } from '../settings.ts';
import { askCredential } from '../setup/ask-credential.ts';
import { Draft } from '../setup/draft.ts';
import { Wizard } from '../setup/wizard.ts';
import { confirm, isAnswered, pick, runSteps } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';

/** A row of the Providers view, or the like. Without one, a command asks. */
export interface ProviderRef {
  providerId?: string;
}

const SAVED_MS = 4000;

const hasOwnAccess = ({ auth }: Provider) => auth !== 'forward';

export async function pickProvider(
  { state }: Services,
  ref?: ProviderRef,
  fits: (provider: Provider) => boolean = () => true,
) {
  const providers = state.settings.providers.filter(({ id }) => id === (ref?.providerId ?? id)).filter(fits);
  if (providers.length === 0) throw new Error(vscode.l10n.t('There is no provider that this command applies to.'));
  if (providers.length === 1) return providers[0];
  const provider = await pick({
    placeholder: vscode.l10n.t('Choose a provider'),
    rows: () => providers.map((value) => ({ label: plain(value.name), description: plain(value.baseUrl), value })),
  });
  return isAnswered(provider) ? provider : undefined;
}

export async function setKey(services: Services, ref?: ProviderRef): Promise<void> {
  const provider = await pickProvider(services, ref, hasOwnAccess);
  if (!provider) return;
  const draft = await Draft.fromProvider(services, provider);
  if (!isAnswered(await askCredential(draft, { title: provider.name }))) return;
  await draft.save();
  await services.lists.refresh([draft.provider]);
  const failure = services.lists.failureOf(provider);
  if (failure?.kind === 'auth') throw failure;
  vscode.window.setStatusBarMessage(`$(check) ${vscode.l10n.t('Saved for {0}', plain(provider.name))}`, SAVED_MS);
}

export const changeAddress = (services: Services, ref?: ProviderRef) => revise(services, ref, 'address');
export const checkProvider = (services: Services, ref?: ProviderRef) => revise(services, ref, 'model');

async function revise(services: Services, ref: ProviderRef | undefined, step: 'address' | 'model'): Promise<void> {
  const provider = await pickProvider(services, ref, hasOwnAccess);
  if (provider) await runSteps(provider.name, new Wizard(await Draft.fromProvider(services, provider))[step]);
}

/** Yields the slug of a model that the provider does not list, once it has passed the check. */
export async function typeModel(services: Services, typed: string, ref?: ProviderRef): Promise<string | undefined> {
  const named = services.state.find(typed);
  const provider = named?.provider ?? (await pickProvider(services, ref));
  if (!provider) return undefined;
  const wizard = new Wizard(await Draft.fromProvider(services, provider));
  wizard.typed = named?.model.id ?? typed;
  await runSteps(provider.name, wizard.modelId);
  return wizard.savedSlug;
}

export async function removeProvider(services: Services, ref?: ProviderRef): Promise<void> {
  const provider = await pickProvider(services, ref);
  if (!provider) return;
  await services.credentials.ensureCurrent();
  const { settings } = services.state;
  const isIts = (slug: unknown) => String(slug).startsWith(`${provider.id}/`);
  // Pins stay: without them those folders' code would go to whichever provider is chosen next.
  const pinned = Object.keys(settings.pinnedFolders).filter((folder) => isIts(settings.pinnedFolders[folder]));
  const consequences = [
    vscode.l10n.t('Its settings and its stored key are deleted.'),
    ...pinned.map((folder) => vscode.l10n.t('{0} will need another model pinned to it.', folder)),
  ];
  const question = vscode.l10n.t('Remove {0}?', provider.name);
  if (!(await confirm(question, consequences.join('\n'), vscode.l10n.t('Remove')))) return;

  for (const name of ['model', 'helperModel'] as const) {
    if (isIts(settings[name])) await writeSetting(name, undefined);
  }
  for (const name of ['fallbackModels', 'starredModels'] as const) {
    if (settings[name].some(isIts)) await editList(name, (list) => list.filter((slug) => !isIts(slug)));
  }
  await editFields('providers', [], { [provider.id]: undefined });
  await services.credentials.delete(provider.id);
  await services.lists.delete(provider.id);
}

export async function refreshModels({ lists, state }: Services): Promise<void> {
  const location = { viewId: 'switchboard.providers' };
  await vscode.window.withProgress({ location }, () => lists.refresh(state.settings.providers));
}

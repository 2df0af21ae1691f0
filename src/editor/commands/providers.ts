import * as vscode from 'vscode';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { Services } from '../services.ts';
import { editFields } from '../settings.ts';
import { Draft } from '../setup/draft.ts';
import { confirmRemoval, retireModels } from '../setup/model-uses.ts';
import { type Start, Wizard } from '../setup/wizard.ts';
import { untilSaved } from '../ui/messages.ts';
import { askName, isAnswered, pick } from '../ui/prompts.ts';
import { runSteps } from '../ui/steps.ts';
import { plain } from '../ui/text.ts';

/** A row of the Providers view, or the like. Without one, a command asks. */
export interface ProviderRef {
  providerId?: string;
}

const hasOwnAccess = (provider: Provider) => !authOf(provider).forwardsLogin;

async function pickProvider(
  { state }: Services,
  ref?: ProviderRef,
  { fits = () => true, likeliest }: { fits?(provider: Provider): boolean; likeliest?: string } = {},
) {
  const providers = state.settings.providers.filter(({ id }) => id === (ref?.providerId ?? id)).filter(fits);
  if (providers.length === 0) throw new Error(vscode.l10n.t('There is no provider that this command applies to.'));
  if (providers.length === 1) return providers[0];
  const provider = await pick({
    placeholder: vscode.l10n.t('Choose a provider'),
    rows: () =>
      providers.map((value) => ({
        label: plain(value.name),
        description: plain(value.baseUrl),
        current: value.id === likeliest,
        value,
      })),
  });
  return isAnswered(provider) ? provider : undefined;
}

export const setKey = (services: Services, ref?: ProviderRef) => revise(services, ref, 'credential');
export const changeAddress = (services: Services, ref?: ProviderRef) => revise(services, ref, 'address');
export const checkProvider = (services: Services, ref?: ProviderRef) => revise(services, ref, 'model');

async function revise(services: Services, ref: ProviderRef | undefined, start: Start) {
  const provider = await pickProvider(services, ref, { fits: hasOwnAccess });
  if (!provider) return;
  const wizard = new Wizard(await Draft.fromProvider(services, provider), start);
  await runSteps(provider.name, wizard.trail);
}

/** Yields the slug of a model that the provider does not list, once it has passed the check. */
export async function typeModel(services: Services, typed: string, ref?: ProviderRef): Promise<string | undefined> {
  // Ids such as deepseek/deepseek-chat are common, so a prefix only suggests a provider.
  const named = ref?.providerId ? undefined : services.state.find(typed);
  const provider = await pickProvider(services, ref, { likeliest: named?.provider.id });
  if (!provider) return undefined;
  const wizard = new Wizard(await Draft.fromProvider(services, provider), 'modelId');
  wizard.typed = named?.provider.id === provider.id ? named.model.id : typed;
  await runSteps(provider.name, wizard.trail);
  return wizard.savedSlug;
}

/** The id stays, since threads and pins name it. */
export async function renameProvider(services: Services, ref?: ProviderRef): Promise<void> {
  const provider = await pickProvider(services, ref);
  if (!provider) return;
  const name = await askName({ title: provider.name }, provider.name);
  if (isAnswered(name)) await untilSaved(() => editFields('providers', [provider.id], { name }));
}

export async function removeProvider(services: Services, ref?: ProviderRef): Promise<void> {
  const { state, credentials, lists } = services;
  const provider = await pickProvider(services, ref);
  if (!provider) return;
  await credentials.ensureCurrent();
  const isIts = (slug: string) => slug.startsWith(`${provider.id}/`);
  const consequence = vscode.l10n.t('Its settings and its stored key are deleted.');
  if (!(await confirmRemoval(state, isIts, provider.name, consequence))) return;
  await untilSaved(async () => {
    await retireModels(state, isIts);
    await editFields('providers', [], { [provider.id]: undefined });
    await lists.delete(provider.id);
    await credentials.delete(provider.id);
  });
}

export async function refreshModels({ lists, state }: Services): Promise<void> {
  const location = { viewId: 'switchboard.providers' };
  await vscode.window.withProgress({ location }, () => lists.refresh(state.settings.providers));
}

import * as vscode from 'vscode';
import type { Provider } from '../../core/provider/index.ts';
import type { ModelList } from '../../host/model-lists.ts';
import { parseSettings } from '../../providers/settings/index.ts';
import { editFields, editList, writeSetting } from '../settings.ts';
import type { State } from '../state.ts';
import { confirm } from '../ui/prompts.ts';

type SlugTest = (slug: string) => boolean;

/** Holds only the provider's own models, and not those that some setting merely names. */
export function registryOf(state: State, provider: Provider, listed?: ModelList) {
  const settings = { ...parseSettings(() => undefined), providers: [provider] };
  return state.registryFor(settings, listed && { [provider.id]: listed });
}

/** The ids of the provider's models that the user has put to use, the most telling first. */
export function modelsInUse({ settings, recent }: State, { id, models }: Provider): string[] {
  const { model, pinnedFolders, helperModel, roleModels, fallbackModels } = settings;
  const slugs = [model, ...Object.values(pinnedFolders), helperModel, ...Object.values(roleModels), ...fallbackModels];
  const own = [...slugs, ...recent].filter((slug) => slug.startsWith(`${id}/`));
  return [...own.map((slug) => slug.slice(id.length + 1)), ...Object.keys(models)];
}

/**
 * Takes models out of every setting, or puts `successor` in their place. Without one, pins stay: those folders' code
 * would otherwise go to whichever provider is chosen next.
 */
export async function retireModels(state: State, isGone: SlugTest, successor?: string): Promise<void> {
  const { settings } = state;
  for (const name of ['model', 'helperModel'] as const) {
    if (isGone(settings[name])) await writeSetting(name, successor);
  }
  for (const name of successor ? (['roleModels', 'pinnedFolders'] as const) : (['roleModels'] as const)) {
    const stale = Object.entries(settings[name]).filter(([, slug]) => isGone(slug));
    if (stale.length > 0) await editFields(name, [], Object.fromEntries(stale.map(([key]) => [key, successor])));
  }
  const replaceIn = async (name: 'fallbackModels' | 'starredModels', by: string[]) => {
    if (!settings[name].some(isGone)) return;
    await editList(name, (list) => [...new Set(list.flatMap((slug) => (isGone(String(slug).trim()) ? by : [slug])))]);
  };
  await replaceIn('fallbackModels', successor ? [successor] : []);
  await replaceIn('starredModels', []);
  await state.forgetRecent(isGone);
}

/** Asks whether to remove those models, and names each folder that is pinned to one of them. */
export function confirmRemoval(state: State, isGone: SlugTest, name: string, consequence: string): Promise<boolean> {
  const stranded = Object.entries(state.settings.pinnedFolders)
    .filter(([, slug]) => isGone(slug))
    .map(([folder]) => vscode.l10n.t('{0} will need another model pinned to it.', folder));
  return confirm(vscode.l10n.t('Remove {0}?', name), [consequence, ...stranded].join('\n'), vscode.l10n.t('Remove'));
}

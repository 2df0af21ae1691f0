import * as vscode from 'vscode';
import { cached } from '../../core/cached.ts';
import { slugOf, type Target } from '../../core/provider/index.ts';
import { Pace } from '../../platform/pace.ts';
import type { Services } from '../services.ts';
import { editList } from '../settings.ts';
import type { State } from '../state.ts';
import { describeModel } from './labels.ts';
import { type Answer, type PickOptions, pick, type Row, separator } from './prompts.ts';
import { joinFacts, plain } from './text.ts';

/** A list that fits on the screen needs no shortcut to recent models. */
const SHORT_LIST = 8;

interface ModelPickOptions<T> extends Omit<PickOptions<T>, 'rows' | 'onButton'> {
  current?: string;
  /** Goes before a model's facts. */
  note?(target: Target): string | false;
  include?(target: Target): boolean;
  suggestions?(): Row<T>[];
  actions?(): Row<T>[];
  /** Gives each model a gear button, which answers with this. */
  configure?(slug: string): T;
}

const detailOf = cached(describeModel);

export function modelRow(target: Target, current = false): Row<string> {
  const slug = slugOf(target);
  return {
    label: `${current ? '$(check) ' : ''}${plain(target.model.name)}`,
    description: plain(slug),
    detail: detailOf(target.model),
    value: slug,
    current,
  };
}

/** Opens at once on the cached lists, and answers with a slug or with the value of one of the caller's rows. */
export async function pickModel<T = never>(
  services: Services,
  options: ModelPickOptions<T>,
): Promise<Answer<string | T>> {
  const { state, lists } = services;
  // Describing a thousand models and drawing them, in one go, would stall the editor.
  const pace = new Pace();
  for (const provider of state.settings.providers) {
    for (const model of state.registry.models(provider)) {
      if (pace.due) await pace.rest();
      detailOf(model);
    }
  }
  await pace.rest();
  const star = { iconPath: new vscode.ThemeIcon('star-empty'), tooltip: vscode.l10n.t('Star') };
  const unstar = { iconPath: new vscode.ThemeIcon('star-full'), tooltip: vscode.l10n.t('Unstar') };
  const gear = { iconPath: new vscode.ThemeIcon('gear'), tooltip: vscode.l10n.t('Reasoning effort and more') };
  const toRow = (target: Target): Row<string> => {
    const row = modelRow(target, slugOf(target) === options.current);
    const isStarred = state.settings.starredModels.includes(slugOf(target));
    return {
      ...row,
      detail: joinFacts(options.note?.(target), row.detail),
      buttons: [isStarred ? unstar : star, ...(options.configure ? [gear] : [])],
    };
  };
  return pick<string | T>({
    ...options,
    rows: () => {
      const models = groupsOf(state, options).flatMap(([name, group]) => [separator(plain(name)), ...group.map(toRow)]);
      const actions = options.actions?.() ?? [];
      // Nobody would find them under hundreds of models.
      const atTop = models.length > 2 * SHORT_LIST ? actions.filter(({ alwaysShow }) => !alwaysShow) : [];
      const atBottom = actions.filter((action) => !atTop.includes(action));
      return [...atTop, ...(options.suggestions?.() ?? []), ...models, separator(''), ...atBottom];
    },
    loading: Promise.allSettled([lists.refreshStale(state.settings.providers), options.loading]),
    redrawOn: [state.onDidChange, ...(options.redrawOn ?? [])],
    onButton: async (button, slug) => {
      if (button === gear) return options.configure?.(String(slug));
      await editList('starredModels', (list) => [
        ...list.filter((other) => other !== slug),
        ...(button === star ? [slug] : []),
      ]);
      return undefined;
    },
  });
}

/** Each model appears once: starred, else recent, else under its provider. */
function groupsOf(state: State, { current, include = () => true }: ModelPickOptions<unknown>): [string, Target[]][] {
  const { registry, settings } = state;
  const all = settings.providers
    .flatMap((provider) => registry.models(provider).map((model) => ({ provider, model })))
    .filter((target) => (target.model.tools || slugOf(target) === current) && include(target));
  const left = new Map(all.map((target) => [slugOf(target), target]));
  const take = (slugs: string[]) =>
    slugs.flatMap((slug) => {
      const target = left.get(slug);
      left.delete(slug);
      return target ?? [];
    });
  const groups: [string, Target[]][] = [
    [vscode.l10n.t('Starred'), take(settings.starredModels)],
    [vscode.l10n.t('Recent'), take(all.length > SHORT_LIST ? state.recent : [])],
  ];
  for (const [provider, targets] of Map.groupBy(left.values(), ({ provider }) => provider)) {
    groups.push([provider.name, targets]);
  }
  return groups.filter(([, targets]) => targets.length > 0);
}

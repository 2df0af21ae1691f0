import { basename } from 'node:path';
import * as vscode from 'vscode';
import { messageOf } from '../../core/errors.ts';
import { notePick } from '../../host/picks.ts';
import { isLocal } from '../../providers/models/index.ts';
import type { Services } from '../services.ts';
import { chooseModel, editFields, writeSetting } from '../settings.ts';
import { addProvider } from '../setup/add-provider.ts';
import { detectProviders } from '../setup/detect.ts';
import { describeNamed, describeOff } from '../ui/labels.ts';
import { untilSaved } from '../ui/messages.ts';
import { pickModel } from '../ui/model-picker.ts';
import { isAnswered, type Row } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';
import { latestTurn, namedBy } from '../views/status-bar.ts';
import { currentFolder } from '../workspace.ts';
import { configureModel } from './model-options.ts';
import { typeModel } from './providers.ts';

/** Yields the slug to switch to, if it ends in one. */
type Action = () => Promise<string | undefined>;

interface Scope {
  /** The id of the one provider to list. */
  only?: string;
  /** The folder whose model is chosen, when it is not the window's. */
  cwd?: string;
}

export async function switchProvider(services: Services, scope: Scope = {}): Promise<void> {
  const { state } = services;
  const { slug, pinnedAt, lockedAt } = state.registry.choiceFor(scope.cwd ?? currentFolder());
  let typed = '';
  const detection = state.settings.providers.length === 0 ? detectProviders(services) : undefined;
  const typeId: Row<Action> = {
    label: `$(edit) ${vscode.l10n.t('Type a model id…')}`,
    alwaysShow: true,
    value: () => typeModel(services, typed, { providerId: scope.only }),
  };
  const answer = await pickModel<Action>(services, {
    title: pinnedAt && vscode.l10n.t('Model pinned to {0}', basename(pinnedAt)),
    placeholder: vscode.l10n.t('Choose the model that Codex uses'),
    current: slug,
    note: (target) =>
      lockedAt !== undefined && !isLocal(target) && `$(lock) ${vscode.l10n.t('refused in this folder')}`,
    include: ({ provider }) => provider.id === (scope.only ?? provider.id),
    loading: detection?.done,
    redrawOn: detection && [detection.onDidFind],
    suggestions: () => detection?.rows((draft) => () => addProvider(services, draft)) ?? [],
    actions: () => [
      { label: `$(add) ${vscode.l10n.t('Add provider…')}`, value: () => addProvider(services) },
      ...offRows(slug, state.hasFolderRules, pinnedAt),
      ...(state.settings.providers.length > 0 ? [typeId] : []),
    ],
    onType: (text) => (typed = text.trim()),
    configure: (model) => async () => {
      if (await configureModel(services, model)) await switchProvider(services, scope);
      return undefined;
    },
  });
  if (!isAnswered(answer)) return;
  await useModel(services, typeof answer === 'string' ? answer : await answer(), scope.cwd);
}

export async function useModel(services: Services, slug: string | undefined, cwd = currentFolder()): Promise<void> {
  if (!slug) return;
  const { state, feed, storageDir, log } = services;
  await state.addRecent(slug);
  await notePick(storageDir).catch((error) => log.warn(messageOf(error)));
  if (!(await untilSaved(() => chooseModel(slug, state.registry.choiceFor(cwd).pinnedAt)))) return;
  const named = namedBy(latestTurn(state, feed.newestFirst(), cwd));
  if (named && named !== slug) void vscode.window.showWarningMessage(plain(describeNamed(state.nameOf(named))));
}

function offRows(slug: string, hasFolderRules: boolean, pinnedAt?: string): Row<Action>[] {
  const unpin = async () => {
    if (pinnedAt) await editFields('pinnedFolders', [], { [pinnedAt]: undefined });
    return undefined;
  };
  const off: Row<Action> = {
    label: `${slug ? '$(circle-slash)' : '$(check)'} ${vscode.l10n.t('Off')}`,
    description: pinnedAt
      ? vscode.l10n.t('Removes the pin, and turns Switchboard off in every window')
      : describeOff(hasFolderRules),
    value: () => untilSaved(() => writeSetting('model', '').then(unpin)).then(() => undefined),
  };
  if (!pinnedAt) return [off];
  return [{ label: `$(pin) ${vscode.l10n.t('Unpin from {0}', plain(basename(pinnedAt)))}`, value: unpin }, off];
}

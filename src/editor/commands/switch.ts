import { basename } from 'node:path';
import * as vscode from 'vscode';
import { isLocal } from '../../providers/models/index.ts';
import type { Services } from '../services.ts';
import { editFields, writeSetting } from '../settings.ts';
import { type Detected, detectProviders } from '../setup/detect.ts';
import { addProvider } from '../setup/wizard.ts';
import { describeOff } from '../ui/labels.ts';
import { pickModel } from '../ui/model-picker.ts';
import { isAnswered, type Row, separator } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';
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
  const detected: Detected[] = [];
  const onDetected = new vscode.EventEmitter<Detected>();
  onDetected.event((found) => detected.push(found));
  const detection =
    state.settings.providers.length === 0 && detectProviders(services, (found) => onDetected.fire(found));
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
    loading: detection || undefined,
    redrawOn: [onDetected.event],
    suggestions: () => [
      separator(vscode.l10n.t('Found on this machine')),
      ...detected.map(({ row, draft }) => ({ ...row, value: () => addProvider(services, draft) })),
    ],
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

/** In a pinned folder the pin is what changes, since the general choice would have no effect there. */
export async function useModel({ state }: Services, slug: string | undefined, cwd = currentFolder()): Promise<void> {
  if (!slug) return;
  const { pinnedAt } = state.registry.choiceFor(cwd);
  await state.addRecent(slug);
  await (pinnedAt ? editFields('pinnedFolders', [], { [pinnedAt]: slug }) : writeSetting('model', slug));
}

function offRows(slug: string, hasFolderRules: boolean, pinnedAt?: string): Row<Action>[] {
  const unpin = async () => {
    if (pinnedAt) await editFields('pinnedFolders', [], { [pinnedAt]: undefined });
    return undefined;
  };
  const off: Row<Action> = {
    label: `${slug ? '$(circle-slash)' : '$(check)'} ${vscode.l10n.t('Off')}`,
    description: pinnedAt ? vscode.l10n.t('Also removes the pin') : describeOff(hasFolderRules),
    value: () => writeSetting('model', '').then(unpin),
  };
  if (!pinnedAt) return [off];
  return [{ label: `$(pin) ${vscode.l10n.t('Unpin from {0}', plain(basename(pinnedAt)))}`, value: unpin }, off];
}

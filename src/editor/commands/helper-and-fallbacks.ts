import * as vscode from 'vscode';
import { authOf } from '../../core/provider/auth.ts';
import { searchesNatively, slugOf, type Target } from '../../core/provider/index.ts';
import type { Services } from '../services.ts';
import { editList, writeSetting } from '../settings.ts';
import { addProvider } from '../setup/add-provider.ts';
import { detectLogin } from '../setup/detect.ts';
import { untilSaved } from '../ui/messages.ts';
import { modelRow, pickModel } from '../ui/model-picker.ts';
import { BACK, isAnswered, pick, type Row, separator } from '../ui/prompts.ts';
import { joinFacts, plain } from '../ui/text.ts';

export async function setHelperModel(services: Services): Promise<void> {
  const { settings, registry } = services.state;
  const login = settings.providers.find((provider) => authOf(provider).forwardsLogin);
  const loginModel = login && registry.models(login).find(({ images }) => images);
  const suggested = loginModel && { provider: login, model: loginModel };
  const suggestions: Row<string | (() => Promise<string | undefined>)>[] = [];
  if (suggested) suggestions.push(modelRow(suggested, slugOf(suggested) === settings.helperModel));
  const offerLogin = async () => {
    const found = await detectLogin(services);
    if (found) suggestions.push({ ...found.row, value: () => addProvider(services, found.draft) });
  };
  const canHelp = (target: Target) => target.model.images || searchesNatively(target);

  const answer = await pickModel(services, {
    placeholder: vscode.l10n.t('Choose the model that searches and sees for models that cannot'),
    current: settings.helperModel,
    include: (target) => canHelp(target) && !(suggested && slugOf(suggested) === slugOf(target)),
    note: (target) => searchesNatively(target) && vscode.l10n.t('web search'),
    loading: login ? undefined : offerLogin(),
    suggestions: () => [separator(vscode.l10n.t('Suggested')), ...suggestions],
    actions: () => [
      {
        label: `${settings.helperModel ? '$(circle-slash)' : '$(check)'} ${vscode.l10n.t('No helper')}`,
        description: vscode.l10n.t('Search is left out and images become a marker'),
        value: '',
      },
    ],
  });
  const slug = typeof answer === 'function' ? await answer() : answer;
  if (isAnswered(slug)) await untilSaved(() => writeSetting('helperModel', slug));
}

export async function setFallbackModels(services: Services): Promise<void> {
  const { state } = services;
  const title = vscode.l10n.t('Fallback models');
  const up = { iconPath: new vscode.ThemeIcon('arrow-up'), tooltip: vscode.l10n.t('Move up') };
  const remove = { iconPath: new vscode.ThemeIcon('close'), tooltip: vscode.l10n.t('Remove') };
  const [ADD, DONE] = [Symbol(), Symbol()];
  for (;;) {
    const answer = await pick<string | symbol>({
      title,
      placeholder: vscode.l10n.t('Tried in order on overload, rate limit or exhausted credit'),
      redrawOn: [state.onDidChange],
      rows: () => [
        ...state.settings.fallbackModels.map((slug, index) => ({
          label: `${index + 1}. ${plain(state.nameOf(slug))}`,
          description: joinFacts(
            plain(slug),
            !state.find(slug) && `$(warning) ${vscode.l10n.t('skipped: no such provider')}`,
          ),
          buttons: index > 0 ? [up, remove] : [remove],
          value: slug,
        })),
        separator(''),
        { label: `$(add) ${vscode.l10n.t('Add a fallback model…')}`, value: ADD, current: true },
        { label: `$(check) ${vscode.l10n.t('Done')}`, value: DONE },
      ],
      onButton: async (button, slug) => {
        await editList('fallbackModels', (list) => {
          const others = list.filter((other) => other !== slug);
          return button === up ? others.toSpliced(Math.max(0, list.indexOf(slug) - 1), 0, slug) : others;
        });
        return undefined;
      },
    });
    if (!answer || answer === DONE) return;
    if (answer !== ADD) continue;
    const slug = await pickModel(services, {
      title,
      canGoBack: true,
      placeholder: vscode.l10n.t('Choose a model'),
      include: (target) => !state.settings.fallbackModels.includes(slugOf(target)),
    });
    if (!slug) return;
    if (slug !== BACK) await untilSaved(() => editList('fallbackModels', (list) => [...list, slug]));
  }
}

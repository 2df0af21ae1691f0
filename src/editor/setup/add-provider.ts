import * as vscode from 'vscode';
import { authOf } from '../../core/provider/auth.ts';
import { PRESETS, type Preset } from '../../providers/presets/index.ts';
import type { Services } from '../services.ts';
import { isAnswered, pick, type Row, separator } from '../ui/prompts.ts';
import { runSteps } from '../ui/steps.ts';
import { plain } from '../ui/text.ts';
import { detectProviders, draftAtUsualAddress } from './detect.ts';
import type { Draft } from './draft.ts';
import { Wizard } from './wizard.ts';

/** The last set-up that was left after something had been entered. It stays in this window's memory only. */
const unfinished = new WeakMap<Services, Wizard>();

/** Yields the slug of the model that was set up. A detected provider starts at its models. */
export async function addProvider(services: Services, detected?: Draft): Promise<string | undefined> {
  await services.credentials.ensureCurrent();
  const title = vscode.l10n.t('Add provider');
  let wizard = detected ? new Wizard(detected, 'model') : await chooseProvider(services, title);
  while (wizard) {
    try {
      if (!(await runSteps(title, wizard.trail, !detected))) return wizard.savedSlug;
    } finally {
      remember(wizard);
    }
    wizard = await chooseProvider(services, title);
  }
  return undefined;
}

function remember(wizard: Wizard): void {
  const { services, isSaved, credential, origin, preset } = wizard.draft;
  if (isSaved) unfinished.delete(services);
  else if (credential || (origin && !preset?.baseUrl)) unfinished.set(services, wizard);
}

async function chooseProvider(services: Services, title: string): Promise<Wizard | undefined> {
  const detection = detectProviders(services);
  const left = unfinished.get(services);
  const answer = await pick<() => Wizard | Promise<Wizard>>({
    title,
    placeholder: vscode.l10n.t('Choose a provider'),
    loading: detection.done,
    redrawOn: [detection.onDidFind],
    rows: () => [
      ...(left ? [resumeRow(left)] : []),
      ...detection.rows((draft) => () => new Wizard(draft, 'model')),
      ...presetRows((preset) => () => fromPreset(services, preset)),
    ],
  });
  return isAnswered(answer) ? answer() : undefined;
}

function resumeRow(wizard: Wizard): Row<() => Wizard> {
  const label = `$(history) ${vscode.l10n.t('Continue the unfinished set-up')}`;
  return { label, description: plain(wizard.draft.origin ?? ''), value: () => wizard };
}

async function fromPreset(services: Services, preset: Preset): Promise<Wizard> {
  if (authOf(preset).forwardsLogin && !(await services.link.isLoggedIn())) {
    throw new Error(vscode.l10n.t('Codex is not signed in to ChatGPT. Run "codex login" in a terminal first.'));
  }
  return new Wizard(draftAtUsualAddress(services, preset));
}

function groupOf({ id, custom, selfHosted, group }: Preset): string {
  if (custom) return vscode.l10n.t('Any other endpoint');
  if (id.endsWith('-cn')) return vscode.l10n.t('Mainland China');
  if (group) return { cloud: vscode.l10n.t('Company clouds'), gateway: vscode.l10n.t('Gateways and plans') }[group];
  return selfHosted ? vscode.l10n.t('Self-hosted') : vscode.l10n.t('Hosted');
}

function presetRows<T>(answerWith: (preset: Preset) => T): Row<T>[] {
  const toRow = (preset: Preset): Row<T> => ({
    label: preset.name
      .replace(/^Custom \((.+)\)$/, (_, protocol) => vscode.l10n.t('Custom: {0}', protocol))
      .replace('(China)', vscode.l10n.t('(China)')),
    description: preset.baseUrl && new URL(preset.baseUrl).host,
    value: answerWith(preset),
  });
  return [...Map.groupBy(PRESETS, groupOf)].flatMap(([group, presets]) => [separator(group), ...presets.map(toRow)]);
}

import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { lastPickAt, PICK_FILE } from '../../host/picks.ts';
import { isLocal } from '../../providers/models/index.ts';
import type { Services } from '../services.ts';
import type { State } from '../state.ts';
import { describeActivity, describeLocalFlag, describeModel, describeNamed, describeOff } from '../ui/labels.ts';
import { escapeMarkdown, joinFacts, plain } from '../ui/text.ts';
import { currentFolder, isInWindow, windowFolders } from '../workspace.ts';

const LONGEST_NAME = 32;

export function showStatusBar(services: Services, onFileChange: vscode.Event<string>): vscode.Disposable {
  const { state, feed, lists, storageDir } = services;
  const item = vscode.window.createStatusBarItem('model', vscode.StatusBarAlignment.Right, 100);
  item.name = 'Switchboard';
  item.command = 'switchboard.switchProvider';
  let pickedAt = 0;
  let stayEnd: NodeJS.Timeout | undefined;
  const draw = () => {
    const status = statusOf(state, feed.newestFirst(), pickedAt);
    item.text = textOf(state, status);
    item.tooltip = tooltipOf(state, status);
    clearTimeout(stayEnd);
    if (status.fallback) stayEnd = setTimeout(draw, status.fallback.until - Date.now());
  };
  void Promise.all([lists.loaded, feed.loaded]).then(() => {
    draw();
    item.show();
  });
  return vscode.Disposable.from(
    item,
    { dispose: () => clearTimeout(stayEnd) },
    state.onDidChange(draw),
    feed.onDidChange(draw),
    onFileChange(async (file) => {
      if (file !== PICK_FILE) return;
      pickedAt = Math.max(pickedAt, await lastPickAt(storageDir));
      draw();
    }),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.workspace.onDidChangeWorkspaceFolders(draw),
  );
}

/** The latest turn that went, or would have gone, to the same choice as a turn in `folder`. */
export function latestTurn({ registry }: State, activities: Activity[], folder?: string): Activity | undefined {
  const { pinnedAt } = registry.choiceFor(folder);
  return activities.find(({ purpose, cwd }) => purpose === 'turn' && registry.choiceFor(cwd).pinnedAt === pinnedAt);
}

/** The model that the user gave the turn's thread in Codex, if any. */
export const namedBy = (turn?: Activity): string | undefined =>
  turn?.named ? (turn.fallbackFrom ?? turn.slug) : undefined;

/** The stand-in that the turn's thread is still on. */
function standInOf({ settings }: State, { slug, state, stay }: Activity, pickedAt: number) {
  const holds = stay && stay.since > pickedAt && stay.until > Date.now() && settings.fallbackModels.includes(slug);
  return holds && state !== 'failed' ? { slug, until: stay.until } : undefined;
}

type Status = ReturnType<typeof statusOf>;

function statusOf(state: State, activities: Activity[], pickedAt: number) {
  const { registry, settings } = state;
  const folders = windowFolders();
  const choice = registry.choiceFor(currentFolder());
  // A window shows its own folders' requests, and those of other windows that follow the same choice.
  const own = activities.filter(
    ({ cwd, purpose }) =>
      purpose !== 'check' && (registry.choiceFor(cwd).pinnedAt === choice.pinnedAt || isInWindow(cwd)),
  );
  const latest = latestTurn(state, activities, currentFolder());
  const ruled = [...Object.keys(settings.pinnedFolders), ...settings.localOnlyFolders].filter(isInWindow);
  return {
    ...choice,
    running: own.some(({ state }) => state === 'running'),
    loading: own.find(({ loading }) => loading)?.slug,
    last: own.find(({ purpose, state }) => purpose === 'turn' && (state === 'completed' || state === 'failed')),
    fallback: latest?.fallbackFrom === choice.slug ? standInOf(state, latest, pickedAt) : undefined,
    named: choice.slug ? namedBy(latest) : undefined,
    /** This window's folders that another pin or lock governs. */
    others: [...new Set([...folders, ...ruled])]
      .map((folder) => ({ folder, ...registry.choiceFor(folder) }))
      .filter(({ slug, lockedAt }) => slug !== choice.slug || !lockedAt !== !choice.lockedAt),
  };
}

function textOf(state: State, { slug, pinnedAt, lockedAt, running, loading, fallback, named, others }: Status): string {
  const nameOf = (model: string) => {
    const name = state.nameOf(model);
    return plain(name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name);
  };
  const icons = [
    running && '$(loading~spin)',
    slug && state.refusalIn(currentFolder()) && '$(warning)',
    lockedAt && '$(lock)',
    pinnedAt && '$(pinned)',
  ].filter(Boolean);
  let label = slug ? nameOf(slug) : 'Switchboard';
  if (loading) label = vscode.l10n.t('Loading {0}…', nameOf(loading));
  else if (fallback) label = vscode.l10n.t('{0} (fallback)', nameOf(fallback.slug));
  else if (named && named !== slug) label = vscode.l10n.t('{0} (last turn: {1})', label, nameOf(named));
  return `${icons.join('') || '$(arrow-swap)'} ${label}${others.length > 0 ? ` +${others.length}` : ''}`;
}

function tooltipOf(state: State, status: Status): vscode.MarkdownString {
  const { slug, pinnedAt, lockedAt, fallback, named, last, others } = status;
  const target = state.find(slug);
  const heading = target ? joinFacts(target.model.name, target.provider.name) : slug;
  const lines = [
    target && describeModel(target.model),
    target && isLocal(target) && describeLocalFlag(target.provider),
    slug ? state.refusalIn(currentFolder()) : describeOff(state.hasFolderRules),
    fallback &&
      vscode.l10n.t(
        '{0} is standing in for it until {1}. To go back now, pick it again.',
        state.nameOf(fallback.slug),
        new Date(fallback.until).toLocaleTimeString(vscode.env.language, { timeStyle: 'short' }),
      ),
    named && describeNamed(state.nameOf(named)),
    pinnedAt && vscode.l10n.t('Pinned to {0}', pinnedAt),
    lockedAt && vscode.l10n.t('Local models only in {0}', lockedAt),
    ...others.map((other) => {
      const name = other.slug ? state.nameOf(other.slug) : vscode.l10n.t('Off');
      return `${basename(other.folder)}: ${joinFacts(name, other.lockedAt && vscode.l10n.t('local models only'))}`;
    }),
  ];
  const paragraphs = [
    `**${escapeMarkdown(heading || vscode.l10n.t('Switchboard is off'))}**`,
    lines.flatMap((line) => (line ? escapeMarkdown(line) : [])).join('  \n'),
  ];
  if (last) {
    const facts = describeActivity(last).map(([name, value]) => `${name}: ${escapeMarkdown(value)}`);
    paragraphs.push('---', `**${vscode.l10n.t('Last request')}**`, facts.join('  \n'));
  }
  return new vscode.MarkdownString(paragraphs.join('\n\n'));
}

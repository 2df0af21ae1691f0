import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { isLocal } from '../../providers/models/index.ts';
import type { Services } from '../services.ts';
import type { State } from '../state.ts';
import { describeActivity, describeLocalFlag, describeModel, describeOff } from '../ui/labels.ts';
import { escapeMarkdown, joinFacts, plain } from '../ui/text.ts';
import { currentFolder, isInWindow, windowFolders } from '../workspace.ts';

const LONGEST_NAME = 32;

export function showStatusBar({ state, feed, lists }: Services): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('model', vscode.StatusBarAlignment.Right, 100);
  item.name = 'Switchboard';
  item.command = 'switchboard.switchProvider';
  const draw = () => {
    const status = statusOf(state, feed.newestFirst());
    item.text = textOf(state, status);
    item.tooltip = tooltipOf(state, status);
  };
  void lists.loaded.then(() => {
    draw();
    item.show();
  });
  return vscode.Disposable.from(
    item,
    state.onDidChange(draw),
    feed.onDidChange(draw),
    vscode.window.onDidChangeActiveTextEditor(draw),
    vscode.workspace.onDidChangeWorkspaceFolders(draw),
  );
}

type Status = ReturnType<typeof statusOf>;

function statusOf({ registry, settings }: State, activities: Activity[]) {
  const folders = windowFolders();
  const choice = registry.choiceFor(currentFolder());
  // A window shows its own folders' requests, and those of other windows that follow the same choice.
  const own = activities.filter(
    ({ cwd, purpose }) =>
      purpose !== 'check' && (registry.choiceFor(cwd).pinnedAt === choice.pinnedAt || isInWindow(cwd)),
  );
  const turns = own.filter(({ purpose }) => purpose === 'turn');
  const latestHere = turns.find(({ cwd }) => registry.choiceFor(cwd).pinnedAt === choice.pinnedAt);
  const ruled = [...Object.keys(settings.pinnedFolders), ...settings.localOnlyFolders].filter(isInWindow);
  return {
    ...choice,
    running: own.some(({ state }) => state === 'running'),
    last: turns.find(({ state }) => state === 'completed' || state === 'failed'),
    fallback: latestHere?.fallbackFrom === choice.slug ? latestHere?.slug : undefined,
    /** This window's folders that another pin or lock governs. */
    others: [...new Set([...folders, ...ruled])]
      .map((folder) => ({ folder, ...registry.choiceFor(folder) }))
      .filter(({ slug, lockedAt }) => slug !== choice.slug || !lockedAt !== !choice.lockedAt),
  };
}

function textOf(state: State, { slug, pinnedAt, lockedAt, running, fallback, others }: Status): string {
  const fullName = slug ? state.nameOf(fallback ?? slug) : 'Switchboard';
  const name = plain(fullName.length > LONGEST_NAME ? `${fullName.slice(0, LONGEST_NAME - 1)}…` : fullName);
  const icons = [
    running && '$(loading~spin)',
    slug && state.refusalIn(currentFolder()) && '$(warning)',
    lockedAt && '$(lock)',
    pinnedAt && '$(pinned)',
  ].filter(Boolean);
  const label = fallback ? vscode.l10n.t('{0} (fallback)', name) : name;
  return `${icons.join('') || '$(arrow-swap)'} ${label}${others.length > 0 ? ` +${others.length}` : ''}`;
}

function tooltipOf(state: State, { slug, pinnedAt, lockedAt, fallback, last, others }: Status): vscode.MarkdownString {
  const target = state.find(slug);
  const heading = target ? joinFacts(target.model.name, target.provider.name) : slug;
  const lines = [
    target && describeModel(target.model),
    target && isLocal(target) && describeLocalFlag(target.provider),
    slug ? state.refusalIn(currentFolder()) : describeOff(state.hasFolderRules),
    fallback && vscode.l10n.t('{0} is standing in for it.', state.nameOf(fallback)),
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

import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { isLoss, LOSSES } from '../../core/conversation/losses.ts';
import type { Services } from '../services.ts';
import { showAlert } from '../ui/alert.ts';
import { noticeLabel } from '../ui/labels.ts';
import { commandAction } from '../ui/messages.ts';
import { plain } from '../ui/text.ts';
import { isOursToReport } from './reporter.ts';

const NOTICE_MS = 10_000;

/** Notices pass through the status bar, once each. One that cost a thread some content is also raised, once a thread. */
export function notifyOfNotices(services: Services): vscode.Disposable {
  const told = new Set<string>();
  const isNew = (key: string) => !told.has(key) && Boolean(told.add(key));
  return services.feed.onDidChange(async (activity) => {
    const { notices = [], purpose, role, state, threadId } = activity;
    if (state !== 'completed' || role === 'background' || !['turn', 'compaction', 'side'].includes(purpose)) return;
    const fresh = notices.filter((notice) => isNew(isLoss(notice) ? `${threadId} ${notice}` : notice));
    for (const notice of fresh) vscode.window.setStatusBarMessage(`$(info) ${plain(noticeLabel(notice))}`, NOTICE_MS);
    await reportLosses(services, activity, fresh.filter(isLoss));
  });
}

async function reportLosses({ feed, state, storageDir }: Services, activity: Activity, all: string[]): Promise<void> {
  // The helper's failure has a notification of its own.
  const hasHelperFailed = () =>
    feed.newestFirst().some(({ purpose, error, startedAt }) => {
      return purpose === 'vision' && error && startedAt >= activity.startedAt;
    });
  const losses = all.filter((loss) => loss !== LOSSES.imagesUnseen || !hasHelperFailed());
  if (losses.length === 0 || !state.settings.notifyOnFailure) return;
  if (!(await isOursToReport(storageDir, 'loss', activity))) return;
  const { named, cwd } = activity;
  const another = commandAction(vscode.l10n.t('Continue on another model'), 'switchboard.switchProvider', { cwd });
  const helper = commandAction(vscode.l10n.t('Choose a helper model'), 'switchboard.setHelperModel');
  // The status bar has no say over a thread that was given its model in Codex.
  const actions = losses.includes(LOSSES.imagesUnseen) ? [helper] : named ? [] : [another];
  const heading = vscode.l10n.t('{0} did not get all of the thread.', state.nameOf(activity.slug));
  const message = plain([heading, ...losses.map(noticeLabel)].join(' '));
  await (await vscode.window.showWarningMessage(message, ...actions))?.run();
}

export function notifyOfSettingsProblems({ state, log }: Services): vscode.Disposable {
  let known: string[] = [];
  let alert: vscode.Disposable | undefined;
  const report = () => {
    const { problems } = state.settings;
    const fresh = problems.filter((problem) => !known.includes(problem));
    if (fresh.length > 0 || problems.length < known.length) alert?.dispose();
    known = problems;
    if (fresh.length === 0) return;
    for (const problem of fresh) log.warn(problem);
    const open = commandAction(vscode.l10n.t('Open settings'), 'workbench.action.openSettingsJson');
    alert = showAlert(vscode.l10n.t('Switchboard skipped part of its settings. {0}', problems.join(' ')), [open]);
  };
  report();
  return state.onDidChange(report);
}

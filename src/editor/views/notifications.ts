import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { authOf } from '../../core/auth.ts';
import type { ErrorKind } from '../../core/errors.ts';
import type { Provider } from '../../core/provider.ts';
import { claim } from '../../platform/files.ts';
import type { Services } from '../services.ts';
import { writeSetting } from '../settings.ts';
import { credentialAction, errorLabel, translated } from '../ui/labels.ts';
import { type Action, commandAction, showError } from '../ui/messages.ts';
import { plain } from '../ui/text.ts';
import { isInWindow } from '../workspace.ts';

const NOTICE_MS = 10_000;
const HEAD_START_MS = 200;
const CLAIM_MS = 10_000;

/** Reports each failure once, until that model works again or gets a new key. Notices pass through the status bar, once each. */
export function notifyOfFailures(services: Services): vscode.Disposable {
  const reported = new Map<string, Map<ErrorKind, number>>();
  const noticed = new Set<string>();
  return services.feed.onDidChange(async (activity) => {
    const { slug, state, error, purpose, notices = [] } = activity;
    for (const notice of notices.filter((text) => !noticed.has(text))) {
      noticed.add(notice);
      vscode.window.setStatusBarMessage(`$(info) ${plain(translated(notice))}`, NOTICE_MS);
    }
    if (state === 'completed') reported.delete(slug);
    // A check has its own dialog, a helper's failure does not end the turn, and Codex compacts a full context itself.
    if (!error?.final || error.kind === 'context' || ['check', 'search', 'vision'].includes(purpose)) return;
    const provider = services.state.find(slug)?.provider;
    const times = reported.get(slug) ?? new Map();
    if (times.get(error.kind) > services.credentials.replacedAt(provider?.id)) return;
    reported.set(slug, times.set(error.kind, Date.now()));
    if (!services.state.settings.notifyOnFailure || !(await isOursToReport(services.storageDir, activity))) return;

    // The gateway's messages are in English, as Codex shows them too.
    const message = vscode.env.language.startsWith('en')
      ? error.message
      : `${errorLabel(error.kind)}: ${error.message}`;
    const optOut = { title: vscode.l10n.t("Don't show again"), run: () => writeSetting('notifyOnFailure', false) };
    await showError(message, remedy(error.kind, provider, activity.cwd), optOut);
  });
}

function remedy(kind: ErrorKind, provider?: Provider, cwd?: string): Action {
  const row = { providerId: provider?.id };
  if (provider && kind === 'auth' && !authOf(provider).forwardsLogin) {
    return commandAction(credentialAction(provider), 'switchboard.setKey', row);
  }
  if (provider && kind === 'url')
    return commandAction(vscode.l10n.t('Change address'), 'switchboard.changeAddress', row);
  return commandAction(vscode.l10n.t('Continue on another model'), 'switchboard.switchProvider', { cwd });
}

/** Every window hears of a failure. The first to claim it reports it, and the thread's own window has a head start. */
async function isOursToReport(directory: string, { id, cwd }: Activity): Promise<boolean> {
  if (!isInWindow(cwd)) await delay(vscode.window.state.focused ? HEAD_START_MS : 2 * HEAD_START_MS);
  const marker = join(directory, `reported-${encodeURIComponent(id)}`);
  const isFirst = await claim(marker).catch(() => true);
  if (isFirst) setTimeout(() => rm(marker).catch(() => undefined), CLAIM_MS);
  return isFirst;
}

export function notifyOfSettingsProblems({ state, log }: Services): vscode.Disposable {
  let known: string[] = [];
  const report = async () => {
    const fresh = state.settings.problems.filter((problem) => !known.includes(problem));
    known = state.settings.problems;
    if (fresh.length === 0) return;
    for (const problem of fresh) log.warn(problem);
    const open = commandAction(vscode.l10n.t('Open settings'), 'workbench.action.openSettingsJson');
    const message = vscode.l10n.t('Switchboard skipped part of its settings. {0}', plain(fresh.join(' ')));
    await (await vscode.window.showWarningMessage(message, open))?.run();
  };
  void report();
  return state.onDidChange(report);
}

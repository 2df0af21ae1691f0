import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { Services } from '../services.ts';
import { writeSetting } from '../settings.ts';
import { showAlert } from '../ui/alert.ts';
import { credentialAction, describeNamed, errorLabel, jobLabel } from '../ui/labels.ts';
import { type Action, commandAction } from '../ui/messages.ts';
import { isOursToReport } from './reporter.ts';

type Failed = Activity & Required<Pick<Activity, 'error'>>;

interface Report {
  /** The request of the model that the user chose, whatever stood in for it. */
  cause: Failed;
  circumstances: string;
  alert?: vscode.Disposable;
}

const isHelpers = ({ purpose }: Activity) => purpose === 'search' || purpose === 'vision';

/** Reports each failure once, and takes the notification back when the model works again or the user has acted. */
export class FailureAlerts implements vscode.Disposable {
  private readonly reports = new Map<string, Report>();
  private readonly listeners: vscode.Disposable;

  constructor(private readonly services: Services) {
    this.listeners = vscode.Disposable.from(
      services.feed.onDidChange((activity) => this.onActivity(activity)),
      // It also passes on every change of the settings.
      services.health.onDidChange(() => this.withdrawMended()),
    );
  }

  private async onActivity(activity: Activity): Promise<void> {
    const { state, storageDir } = this.services;
    if (activity.state === 'completed') return this.withdrawAfter(activity);
    if (!this.isWorthTelling(activity)) return;
    const cause = this.causeOf(activity);
    const key = [cause.slug, cause.error.kind, isHelpers(cause), cause.role].join();
    const circumstances = this.circumstancesOf(cause);
    if (this.reports.get(key)?.circumstances === circumstances) return;
    const report: Report = { cause, circumstances };
    this.reports.get(key)?.alert?.dispose();
    this.reports.set(key, report);
    if (!state.settings.notifyOnFailure || !(await isOursToReport(storageDir, 'failure', activity))) return;
    if (this.reports.get(key) === report) report.alert = this.show(cause, activity);
  }

  /** A check has its own dialog, Codex compacts a full context itself, and a thread does well without a title. */
  private isWorthTelling(activity: Activity): activity is Failed {
    const { error, purpose, role, slug } = activity;
    const { helperModel, roleModels } = this.services.state.settings;
    if (!error || error.kind === 'context' || purpose === 'check') return false;
    if (isHelpers(activity)) return slug === helperModel;
    return error.final && (role !== 'background' || slug === roleModels.background);
  }

  private causeOf(last: Failed): Failed {
    const isChosen = (other: Activity): other is Failed =>
      other.slug === last.fallbackFrom && other.threadId === last.threadId && other.error !== undefined;
    return this.services.feed.newestFirst().find(isChosen) ?? last;
  }

  private show(cause: Failed, last: Failed): vscode.Disposable {
    const { state, health } = this.services;
    const { kind, message } = cause.error;
    const job = jobLabel(cause);
    const sentences = [
      isHelpers(cause)
        ? vscode.l10n.t('The helper model failed, so the turn went on without its answer.')
        : cause.purpose === 'side' && job && vscode.l10n.t('A job beside your turn failed ({0}).', job),
      // The gateway's messages are in English, as Codex shows them too.
      vscode.env.language.startsWith('en') ? message : `${errorLabel(kind)}: ${message}`,
      last !== cause &&
        vscode.l10n.t('The fallback {0} failed too: {1}.', state.nameOf(last.slug), errorLabel(last.error.kind)),
      cause.named && describeNamed(state.nameOf(cause.slug)),
    ];
    const actions = [
      ...repairOf(cause, state.find(cause.slug)?.provider),
      ...(cause.named ? [] : [this.otherModelFor(cause)]),
      { title: vscode.l10n.t("Don't show again"), run: () => writeSetting('notifyOnFailure', false) },
    ];
    const probing = kind === 'network' ? health.keepProbing() : undefined;
    return showAlert(sentences.filter(Boolean).join(' '), actions, probing);
  }

  private otherModelFor(cause: Failed): Action {
    const { role, slug, cwd } = cause;
    const title = vscode.l10n.t('Choose another model');
    if (isHelpers(cause)) return commandAction(title, 'switchboard.setHelperModel');
    if (role && this.services.state.settings.roleModels[role] === slug)
      return commandAction(title, 'switchboard.setRoleModels');
    return commandAction(vscode.l10n.t('Continue on another model'), 'switchboard.switchProvider', { cwd });
  }

  /** All that the user can change about a failure. */
  private circumstancesOf({ slug, cwd }: Activity): string {
    const { state, credentials } = this.services;
    const { helperModel, fallbackModels, roleModels, dailyBudget } = state.settings;
    const provider = state.find(slug)?.provider;
    const routing = [state.registry.choiceFor(cwd), helperModel, fallbackModels, roleModels, dailyBudget];
    return JSON.stringify([provider, credentials.replacedAt(provider?.id), routing]);
  }

  private withdrawAfter({ slug, purpose, threadId, startedAt }: Activity): void {
    for (const [key, { cause, alert }] of this.reports) {
      if (startedAt < cause.startedAt) continue;
      // A model that writes a title may still refuse the thread.
      if (slug === cause.slug && (purpose === cause.purpose || purpose === 'check')) this.withdraw(key);
      else if (purpose === 'turn' && threadId && threadId === cause.threadId) alert?.dispose();
    }
  }

  private withdrawMended(): void {
    const { state, health } = this.services;
    for (const [key, { cause, circumstances }] of this.reports) {
      const provider = state.find(cause.slug)?.provider;
      const isBack = cause.error.kind === 'network' && provider && !health.isUnreachable(provider);
      if (isBack || circumstances !== this.circumstancesOf(cause)) this.withdraw(key);
    }
  }

  private withdraw(key: string): void {
    this.reports.get(key)?.alert?.dispose();
    this.reports.delete(key);
  }

  dispose(): void {
    this.listeners.dispose();
    for (const key of this.reports.keys()) this.withdraw(key);
  }
}

function repairOf({ error: { kind, message } }: Failed, provider?: Provider): Action[] {
  if (kind === 'settings' && message.includes('switchboard.dailyBudget'))
    return [commandAction(vscode.l10n.t('Change budget'), 'switchboard.setDailyBudget')];
  if (kind === 'internal') return [commandAction(vscode.l10n.t('Show log'), 'switchboard.showLog')];
  if (!provider || authOf(provider).forwardsLogin) return [];
  const row = { providerId: provider.id };
  if (kind === 'auth') return [commandAction(credentialAction(provider), 'switchboard.setKey', row)];
  if (kind !== 'url' && kind !== 'network') return [];
  return [commandAction(vscode.l10n.t('Change address'), 'switchboard.changeAddress', row)];
}

import * as vscode from 'vscode';
import { inDollars, LOW_BUDGET_NOTICE, UNCOUNTED_NOTICE } from '../../host/budget.ts';
import { dayOf } from '../../host/usage.ts';
import type { Services } from '../services.ts';
import { showAlert } from '../ui/alert.ts';
import { type Action, commandAction } from '../ui/messages.ts';
import { isInWindow } from '../workspace.ts';

/** Warns once a day that the budget runs low, and once of each model that it cannot count. */
export function notifyOfBudget(services: Services): vscode.Disposable {
  const { feed, state } = services;
  const told = new Set<string>();
  const tellOnce = (key: string, message: string, action: Action, holds: () => boolean) => {
    if (told.has(key)) return;
    told.add(key);
    const listener = state.onDidChange(() => holds() || alert.dispose());
    const alert: vscode.Disposable = showAlert(message, [action], listener);
  };
  return feed.onDidChange(({ notices = [], slug, cwd }) => {
    if (notices.length === 0 || !(isInWindow(cwd) || vscode.window.state.focused)) return;
    const limit = state.settings.dailyBudget;
    if (notices.includes(LOW_BUDGET_NOTICE)) {
      tellOnce(
        `${dayOf(Date.now())} ${limit}`,
        vscode.l10n.t(
          "Over 80% of today's budget of {0} is spent. Paid models stop when it is reached.",
          inDollars(limit ?? 0),
        ),
        commandAction(vscode.l10n.t('Change budget'), 'switchboard.setDailyBudget'),
        () => state.settings.dailyBudget === limit,
      );
    } else if (notices.includes(UNCOUNTED_NOTICE)) {
      tellOnce(
        slug,
        vscode.l10n.t('The daily budget does not count {0}, which has no known price.', slug),
        {
          title: vscode.l10n.t('Set its price'),
          run: async () => (await import('../commands/model-options.ts')).configureModel(services, slug),
        },
        () => state.settings.dailyBudget !== null && !state.find(slug)?.model.price,
      );
    }
  });
}

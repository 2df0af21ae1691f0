import * as vscode from 'vscode';
import { inDollars, LOW_BUDGET_NOTICE, UNCOUNTED_NOTICE } from '../../host/budget.ts';
import { dayOf } from '../../host/usage.ts';
import type { Services } from '../services.ts';
import { commandAction } from '../ui/messages.ts';
import { plain } from '../ui/text.ts';
import { isInWindow } from '../workspace.ts';

/** Warns once a day that the budget runs low, and once of each model that it cannot count. */
export function notifyOfBudget({ feed, state }: Services): vscode.Disposable {
  const told = new Set<string>();
  const isNew = (key: string) => !told.has(key) && Boolean(told.add(key));
  return feed.onDidChange(async ({ notices = [], slug, cwd }) => {
    if (notices.length === 0 || !(isInWindow(cwd) || vscode.window.state.focused)) return;
    const limit = inDollars(state.settings.dailyBudget ?? 0);
    if (notices.includes(LOW_BUDGET_NOTICE) && isNew(`${dayOf(Date.now())} ${limit}`)) {
      const change = commandAction(vscode.l10n.t('Change budget'), 'switchboard.setDailyBudget');
      const message = vscode.l10n.t(
        "Over 80% of today's budget of {0} is spent. Paid models stop when it is reached.",
        limit,
      );
      await (await vscode.window.showWarningMessage(message, change))?.run();
    } else if (notices.includes(UNCOUNTED_NOTICE) && isNew(slug)) {
      void vscode.window.showInformationMessage(
        vscode.l10n.t(
          'The daily budget does not count {0}, which has no known price. Set one with its gear in the model list.',
          plain(slug),
        ),
      );
    }
  });
}

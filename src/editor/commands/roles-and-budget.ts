import * as vscode from 'vscode';
import { type Role, slugOf } from '../../core/provider/index.ts';
import { readAmount } from '../../core/schema/fields.ts';
import { billingOf, inDollars, spentToday } from '../../host/budget.ts';
import type { Services } from '../services.ts';
import { editFields, writeSetting } from '../settings.ts';
import { roleLabel } from '../ui/labels.ts';
import { untilSaved } from '../ui/messages.ts';
import { pickModel } from '../ui/model-picker.ts';
import { BACK, input, isAnswered, pick } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';

const ROLES: Role[] = ['subagent', 'review', 'background'];

export async function setRoleModels(services: Services): Promise<void> {
  const { state } = services;
  const usual = vscode.l10n.t('The model in the status bar');
  let last: Role | undefined;
  for (;;) {
    const role = await pick<Role>({
      placeholder: vscode.l10n.t('Choose a job. Pins, locks and /model outrank its model.'),
      rows: () =>
        ROLES.map((value) => {
          const slug = state.settings.roleModels[value];
          return { label: roleLabel(value), description: slug ? plain(slug) : usual, value, current: value === last };
        }),
    });
    if (!isAnswered(role)) return;
    last = role;
    const current = state.settings.roleModels[role];
    const slug = await pickModel(services, {
      title: roleLabel(role),
      canGoBack: true,
      placeholder: vscode.l10n.t('Choose a model'),
      current,
      actions: () => [{ label: `${current ? '$(discard)' : '$(check)'} ${usual}`, value: '' }],
    });
    if (slug === undefined) return;
    if (slug !== BACK) await untilSaved(() => editFields('roleModels', [], { [role]: slug || undefined }));
  }
}

export async function setDailyBudget({ state, usage }: Services): Promise<void> {
  const rows = usage.knownRows();
  const { registry, settings } = state;
  const uncounted = registry
    .usableTargets(registry.slugsInUse())
    .filter((target) => billingOf(target, rows) === 'unknown')
    .map(slugOf);
  const answer = await input({
    title: vscode.l10n.t('Daily budget in US dollars'),
    placeholder: vscode.l10n.t('US dollars a day, or empty for no limit'),
    prompt: [
      vscode.l10n.t('Spent today: {0}.', inDollars(spentToday(rows))),
      uncounted.length > 0 && vscode.l10n.t('Not counted, for want of a price: {0}.', plain(uncounted.join(', '))),
    ],
    value: String(settings.dailyBudget ?? ''),
    parse: (text) => {
      const dollars = text.trim() ? readAmount(text.trim()) : null;
      if (Number.isNaN(dollars)) throw new Error(vscode.l10n.t('Enter an amount such as 5 or 2.50.'));
      return dollars;
    },
  });
  if (isAnswered(answer)) await untilSaved(() => writeSetting('dailyBudget', answer ?? undefined));
}

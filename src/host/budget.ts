import { settingsError } from '../core/errors.ts';
import { slugOf, type Target } from '../core/provider/index.ts';
import { isLocal } from '../providers/models/index.ts';
import { findPreset } from '../providers/presets/index.ts';
import { dayOf, sum, type UsageHistory, type UsageRow } from './usage.ts';

const WARNING_SHARE = 0.8;
export const LOW_BUDGET_NOTICE = "Over 80% of today's budget is spent.";
export const UNCOUNTED_NOTICE = 'This model has no known price, so the daily budget does not count it.';

export const inDollars = (amount: number): string => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;

export function spentToday(rows: UsageRow[]): number {
  const today = dayOf(Date.now());
  return sum(rows.filter(({ day }) => day === today)).cost;
}

/** A model with no price is paid for all the same when its provider has reported a cost. */
export function billingOf(target: Target, rows: UsageRow[]): 'paid' | 'free' | 'unknown' {
  const { price } = target.model;
  if (price) return price.input > 0 || price.output > 0 ? 'paid' : 'free';
  const slug = slugOf(target);
  if (rows.some((row) => row.slug === slug && row.cost > 0)) return 'paid';
  // Any other server on this machine may be a proxy to a paid one.
  const { local, preset } = target.provider;
  return isLocal(target) && (local || findPreset(preset)?.selfHosted) ? 'free' : 'unknown';
}

/** Throws when the day's budget does not let a request to `target` start. Gives what the user should know otherwise. */
export function checkBudget(target: Target, limit: number | null, usage: UsageHistory): string | undefined {
  if (limit === null) return undefined;
  const rows = usage.knownRows();
  const billing = billingOf(target, rows);
  if (billing !== 'paid') return billing === 'unknown' ? UNCOUNTED_NOTICE : undefined;
  const spent = spentToday(rows);
  if (spent < limit) return spent >= limit * WARNING_SHARE ? LOW_BUDGET_NOTICE : undefined;
  throw settingsError(
    `Nothing was sent to ${slugOf(target)}: today's spending of ${inDollars(spent)} has reached the daily budget of ${inDollars(limit)}. Raise switchboard.dailyBudget in the settings, pick a free model, or wait until midnight.`,
  );
}

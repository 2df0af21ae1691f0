import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { type Counts, dayOf, sum, type UsageRow } from '../../host/usage.ts';
import type { State } from '../state.ts';
import { escapeHtml, formatCount, formatDollars, joinFacts } from '../ui/text.ts';

const DAYS = 30;
/** The same for every page, since the editor reloads a view only when its page differs. */
const NONCE = randomUUID();
const COLORS = ['blue', 'green', 'purple', 'yellow', 'red'];

const STYLE = `
  body { padding: 4px 12px 12px 20px; }
  p { margin: 4px 0 8px; }
  svg { width: 100%; height: 72px; display: block; border-bottom: 1px solid var(--vscode-charts-lines); }
  rect { fill: currentColor; }
  .axis { display: flex; justify-content: space-between; margin-top: 2px; }
  .axis, small { color: var(--vscode-descriptionForeground); font-size: 0.9em; }
  ul { margin: 8px 0 0; padding: 0; list-style: none; font-variant-numeric: tabular-nums; }
  li { display: grid; grid-template-columns: 1.3em 1fr auto; margin-top: 4px; overflow-wrap: anywhere; }
  li > :nth-child(3) { padding-left: 8px; }
  small { display: block; grid-column: 2 / -1; }
  .other { color: var(--vscode-descriptionForeground); }
  ${COLORS.map((color) => `.${color} { color: var(--vscode-charts-${color}); }`).join('\n')}`;

const tokensOf = ({ input, output }: Counts) => input + output;

/** What is known of the cost. */
const costOf = ({ cost, unpriced, requests }: Counts): string =>
  unpriced === requests ? vscode.l10n.t('no price') : `${unpriced > 0 ? '≥ ' : ''}${formatDollars(cost)}`;

const countsOf = (counts: Counts) => [
  vscode.l10n.t('{0} tokens', formatCount(tokensOf(counts))),
  counts.requests === 1 ? vscode.l10n.t('1 request') : vscode.l10n.t('{0} requests', counts.requests),
];

/** A line that breaks only between facts. */
const factsHtml = (...facts: (string | false | undefined)[]): string =>
  escapeHtml(joinFacts(...facts.map((fact) => (fact || '').replaceAll(' ', '\u00a0'))));

function spendingOf(rows: UsageRow[], budget: number | null): string {
  const [all, today] = [sum(rows), sum(rows.filter(({ day }) => day === dayOf(Date.now())))];
  const isKnown = ({ unpriced, requests }: Counts) => unpriced < requests;
  return factsHtml(
    isKnown(all) && vscode.l10n.t('{0} in {1} days', costOf(all), DAYS),
    budget === null
      ? isKnown(today) && vscode.l10n.t('{0} today', costOf(today))
      : vscode.l10n.t('{0} of {1} today', formatDollars(today.cost), formatDollars(budget)),
  );
}

/** A page without scripts: tokens by day, stacked by model, above each model's totals. */
export function usagePage(history: UsageRow[], state: State): string {
  const days = Array.from({ length: DAYS }, (_, index) => dayOf(Date.now(), DAYS - 1 - index));
  const rows = history.filter(({ day }) => days.includes(day));
  if (rows.length === 0) return page(`<p>${vscode.l10n.t('No usage in the last {0} days.', DAYS)}</p>`);

  const models = [...Map.groupBy(rows, ({ slug }) => slug)]
    .map(([slug, own]) => ({ slug, name: state.nameOf(slug), own, total: sum(own) }))
    .sort((a, b) => tokensOf(b.total) - tokensOf(a.total))
    .map((model, rank) => ({ ...model, color: COLORS[rank] ?? 'other' }));
  const peak = Math.max(...days.map((day) => tokensOf(sum(rows.filter((row) => row.day === day)))));

  const stacked = new Map<string, number>();
  const bars = models.flatMap(({ name, own, color }) =>
    own.map((row) => {
      const height = (100 * tokensOf(row)) / (peak || 1);
      const top = (stacked.get(row.day) ?? 0) + height;
      stacked.set(row.day, top);
      const box = `x="${days.indexOf(row.day) + 0.1}" y="${100 - top}" width="0.8" height="${height}"`;
      return `<rect class="${color}" ${box}><title>${escapeHtml(joinFacts(row.day, name, costOf(row), ...countsOf(row)))}</title></rect>`;
    }),
  );
  const totals = models.map(
    ({ slug, name, total, color }) => `<li title="${escapeHtml(slug)}">
      <span class="${color}">■</span><span>${escapeHtml(name)}</span><span>${escapeHtml(costOf(total))}</span>
      <small>${factsHtml(state.find(slug)?.provider.name, ...countsOf(total))}</small></li>`,
  );
  const all = sum(rows);
  const unpriced = all.unpriced > 0 && vscode.l10n.t('{0} unpriced', all.unpriced);
  return page(`<p>${spendingOf(rows, state.settings.dailyBudget)}<small>${factsHtml(...countsOf(all), unpriced)}</small></p>
    <svg viewBox="0 0 ${DAYS} 100" preserveAspectRatio="none" role="img" aria-label="${vscode.l10n.t('Tokens by day')}">
      ${bars.join('')}</svg>
    <div class="axis"><span>${days[0]}</span><span>${vscode.l10n.t('peak {0} a day', formatCount(peak))}</span>
      <span>${vscode.l10n.t('today')}</span></div>
    <ul>${totals.join('')}</ul>`);
}

export function page(body: string): string {
  return `<!DOCTYPE html><html lang="${vscode.env.language}"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'nonce-${NONCE}'">
    <style nonce="${NONCE}">${STYLE}</style></head><body>${body}</body></html>`;
}

import { randomUUID } from 'node:crypto';
import * as vscode from 'vscode';
import { type Counts, dayOf, sum, type UsageRow } from '../../host/usage.ts';
import { escapeHtml, formatCount, formatDollars, joinFacts } from '../ui/text.ts';

const DAYS = 30;
const COLORS = ['blue', 'green', 'purple', 'yellow', 'red'];

const STYLE = `
  body { padding: 4px 12px 12px 20px; }
  p { margin: 4px 0 8px; }
  svg { width: 100%; height: 72px; display: block; border-bottom: 1px solid var(--vscode-charts-lines); }
  rect { fill: currentColor; }
  .axis { display: flex; justify-content: space-between; margin-top: 2px; }
  .axis, th { color: var(--vscode-descriptionForeground); font-size: 0.9em; font-weight: normal; }
  table { width: 100%; margin-top: 8px; border-collapse: collapse; font-variant-numeric: tabular-nums; }
  td, th { padding: 2px 0 2px 10px; text-align: right; white-space: nowrap; }
  tr > :first-child { padding-left: 0; width: 100%; max-width: 0; text-align: left; overflow: hidden; text-overflow: ellipsis; }
  .other { color: var(--vscode-descriptionForeground); }
  ${COLORS.map((color) => `.${color} { color: var(--vscode-charts-${color}); }`).join('\n')}`;

const tokensOf = ({ input, output }: Counts) => input + output;

function costOf({ cost, unpriced, requests }: Counts): string {
  if (unpriced === requests) return vscode.l10n.t('unknown');
  return unpriced > 0 ? vscode.l10n.t('{0} + unknown', formatDollars(cost)) : formatDollars(cost);
}

const summarize = (counts: Counts) =>
  joinFacts(
    counts.requests === 1 ? vscode.l10n.t('1 request') : vscode.l10n.t('{0} requests', counts.requests),
    vscode.l10n.t('{0} tokens', formatCount(tokensOf(counts))),
    vscode.l10n.t('cost {0}', costOf(counts)),
  );

/** A page without scripts: tokens by day, stacked by model, above each model's totals. */
export function usagePage(history: UsageRow[], nameOf: (slug: string) => string): string {
  const days = Array.from({ length: DAYS }, (_, index) => dayOf(Date.now(), DAYS - 1 - index));
  const rows = history.filter(({ day }) => days.includes(day));
  if (rows.length === 0) return page(`<p>${vscode.l10n.t('No usage in the last {0} days.', DAYS)}</p>`);

  const models = [...Map.groupBy(rows, ({ slug }) => slug)]
    .map(([slug, own]) => ({ slug, name: nameOf(slug), own, total: sum(own) }))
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
      return `<rect class="${color}" ${box}><title>${escapeHtml(joinFacts(row.day, name, summarize(row)))}</title></rect>`;
    }),
  );
  const totals = models.map(
    ({ slug, name, total, color }) => `<tr title="${escapeHtml(joinFacts(slug, summarize(total)))}">
      <td><span class="${color}">■</span> ${escapeHtml(name)}</td>
      <td>${formatCount(tokensOf(total))}</td><td>${escapeHtml(costOf(total))}</td></tr>`,
  );
  return page(`<p>${escapeHtml(summarize(sum(rows)))}</p>
    <svg viewBox="0 0 ${DAYS} 100" preserveAspectRatio="none" role="img" aria-label="${vscode.l10n.t('Tokens by day')}">
      ${bars.join('')}</svg>
    <div class="axis"><span>${days[0]}</span><span>${vscode.l10n.t('peak {0} a day', formatCount(peak))}</span>
      <span>${vscode.l10n.t('today')}</span></div>
    <table><tr><th>${vscode.l10n.t('Model')}</th><th>${vscode.l10n.t('Tokens')}</th>
      <th>${vscode.l10n.t('Cost')}</th></tr>${totals.join('')}</table>`);
}

export function page(body: string): string {
  const nonce = randomUUID();
  return `<!DOCTYPE html><html lang="${vscode.env.language}"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'nonce-${nonce}'">
    <style nonce="${nonce}">${STYLE}</style></head><body>${body}</body></html>`;
}

import type { Activity } from '../../core/activity.ts';

const ZERO_WIDTH_SPACE = '\u200b';

/** Keeps text literal in notifications, prompts and labels, which render `[links](…)` and `$(icons)`. */
export const plain = (text: string): string => text.replace(/(?<=[\]$])\(/g, `${ZERO_WIDTH_SPACE}(`);

export const escapeMarkdown = (text: string): string =>
  plain(text)
    .replace(/\s+/g, ' ')
    .replace(/[!-/:-@[-`{-~]/g, '\\$&');

export const escapeHtml = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Windows spells one folder in either letter case and with either slash. */
export function hideHome(text: string, home: string): string {
  const pattern = home.replace(/[$()*+.?[\]^{|}]|([\\/])/g, (mark, slash) => (slash ? '[\\\\/]+' : `\\${mark}`));
  return home.length > 1 ? text.replace(new RegExp(pattern, 'gi'), '~') : text;
}

export const joinFacts = (...facts: (string | false | undefined)[]): string => facts.filter(Boolean).join(' · ');

const threeDigits = (value: number): number => Number(value.toPrecision(3));

export function formatCount(count: number): string {
  const rounded = threeDigits(count);
  if (rounded >= 1e9) return `${threeDigits(count / 1e9)}B`;
  if (rounded >= 1e6) return `${threeDigits(count / 1e6)}M`;
  return rounded >= 1e3 ? `${threeDigits(count / 1e3)}K` : String(count);
}

/** Small amounts keep two significant digits, so that only what is free shows as zero. */
export function formatDollars(amount: number): string {
  if (amount === 0 || amount >= 0.1) return `$${amount.toFixed(2)}`;
  return amount < 0.0001 ? '<$0.0001' : `$${Number(amount.toPrecision(2))}`;
}

export const formatSeconds = (milliseconds: number): string => `${(milliseconds / 1000).toFixed(1)} s`;

/** Taken over the whole request: hidden reasoning counts as output, yet is produced before the first token shows. */
export function tokensPerSecond({ usage, durationMs }: Activity): number | undefined {
  return usage?.output && durationMs ? Math.round((usage.output * 1000) / durationMs) : undefined;
}

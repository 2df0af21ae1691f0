import type { Source } from '../../core/conversation/index.ts';

// Codex shows neither a search call's sources nor a message's annotations, so they are listed in words.
// Threads store that list, so its form is a stored format.
const HEADING = '\n\nSources from web search:';
const LINE = /^- \[.+\]\(https?:\S+\)$/;
const MAX_LISTED = 8;
const MAX_TITLE_LENGTH = 100;

function link({ url, title }: Source): string[] {
  const address = url.length < 1000 && URL.canParse(url) ? new URL(url) : undefined;
  if (!address || !/^https?:$/.test(address.protocol)) return [];
  const words = title.replace(/[\p{C}\s]+/gu, ' ').trim() || address.hostname;
  const label = words
    .slice(0, MAX_TITLE_LENGTH)
    .toWellFormed()
    .replace(/[\\`*_~[\]<>&$]/g, '\\$&');
  return [`- [${label}](${address.href.replace(/[()\\]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`)})`];
}

/** Markdown to follow `text`, with the best sources of each search that the text does not name itself. */
export function listSources(searches: Source[][], text = ''): string {
  const ranked = searches.flatMap((sources) => [...sources.entries()]).sort(([a], [b]) => a - b);
  const unnamed = new Map(ranked.flatMap(([, source]) => (text.includes(source.url) ? [] : [[source.url, source]])));
  const lines = [...unnamed.values()].flatMap(link).slice(0, MAX_LISTED);
  return lines.length > 0 ? [HEADING, ...lines].join('\n') : '';
}

/** A message as its model wrote it. One that saw our lists would learn to write them from memory. */
export function withoutSources(text: string): string {
  const start = text.lastIndexOf(`${HEADING}\n`);
  if (start < 0) return text;
  const lines = text.slice(start + HEADING.length + 1).split('\n');
  return lines.every((line) => LINE.test(line)) ? text.slice(0, start) : text;
}

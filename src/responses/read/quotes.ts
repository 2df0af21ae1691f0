// Codex's background jobs quote another thread in their one prompt.

import { unescapeXml } from '../../core/conversation/environment.ts';
import type { Item } from '../../core/conversation/index.ts';
import { tryParseJson } from '../../core/json.ts';

function promptOf(items: Item[]): string {
  const last = items.at(-1);
  const [part] = last?.type === 'message' ? last.parts : [];
  return part?.type === 'text' ? part.text : '';
}

/** `/rename` has a title suggested from a thread's latest messages, and does not say which thread. */
export const quotesConversation = (items: Item[]): boolean => promptOf(items).slice(0, 2000).includes('<conversation>');

/** The folders of the old thread that a memory job quotes, as lines of JSON under a heading. None in other requests. */
export function foldersOfRollout(items: Item[]): string[] {
  const prompt = promptOf(items);
  if (!prompt.slice(0, 300).includes('rollout_context:')) return [];
  const named = [...prompt.matchAll(/<(cwd|root)>([^<]+)<\/\1>/g)].map(([, , path]) =>
    unescapeXml(String(tryParseJson(`"${path}"`) ?? path)),
  );
  const primary = /^- rollout_\w*cwd\w*: (.+)$/m.exec(prompt)?.[1];
  return [...new Set(primary ? [primary, ...named] : named)];
}

import type { Item } from '../../core/conversation.ts';
import { tryParseJson } from '../../core/json.ts';

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** The folders of the old thread that a memory job quotes, as lines of JSON under a heading. None in other requests. */
export function foldersOfRollout(items: Item[]): string[] {
  const last = items.at(-1);
  const [part] = last?.type === 'message' ? last.parts : [];
  if (part?.type !== 'text' || !part.text.slice(0, 300).includes('rollout_context:')) return [];
  const named = [...part.text.matchAll(/<(cwd|root)>([^<]+)<\/\1>/g)].map(([, , path]) =>
    String(tryParseJson(`"${path}"`) ?? path).replace(/&(amp|lt|gt|quot|apos);/g, (_, name) => ENTITIES[name] ?? ''),
  );
  const primary = /^- rollout_\w*cwd\w*: (.+)$/m.exec(part.text)?.[1];
  return [...new Set(primary ? [primary, ...named] : named)];
}

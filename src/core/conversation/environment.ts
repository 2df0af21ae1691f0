import type { Part } from './index.ts';

const XML_ESCAPES = new Map(Object.entries({ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }));

/** What Codex says of its folders and permissions. A user's prompt may begin with a pasted copy, but goes on after it. */
export const environmentsIn = (parts: Part[]): string[] =>
  parts.flatMap((part) =>
    part.type === 'text' &&
    part.text.startsWith('<environment_context>') &&
    part.text.trimEnd().endsWith('</environment_context>')
      ? part.text
      : [],
  );

export const unescapeXml = (text: string): string =>
  text.replace(/&(\w+);/g, (entity, name) => XML_ESCAPES.get(name) ?? entity);

export const tagValues = (text: string, tag: 'cwd' | 'root'): string[] =>
  [...text.matchAll(new RegExp(`<${tag}>([^<]+)</${tag}>`, 'g'))].map(([, value = '']) => unescapeXml(value));

import * as z from 'zod/mini';
import { tryParseJson } from '../core/json.ts';

// Codex saves these in users' threads, so every version that was ever written must stay readable.
const MARK = 'switchboard:';
const VERSION_1 = `${MARK}1:`;

const calls = z.array(
  z.object({
    kind: z.enum(['function', 'custom', 'tool_search']),
    id: z.string(),
    name: z.string(),
    namespace: z.optional(z.string()),
    input: z.string(),
  }),
);

const envelope = z.object({
  /** Who may be sent `state`. */
  issuer: z.optional(z.string()),
  state: z.optional(z.unknown()),
  // The rest is plain text, which any model may read.
  summary: z.optional(z.string()),
  searches: z.optional(z.array(z.object({ id: z.string(), query: z.string(), result: z.string() }))),
  calls: z.optional(calls),
  results: z.optional(z.array(z.object({ id: z.string(), text: z.string() }))),
  written: z.optional(calls),
  reminder: z.optional(z.string()),
  nudged: z.optional(z.boolean()),
  /** Descriptions, by the digest of the image's URL. */
  images: z.optional(z.record(z.string(), z.string())),
  folders: z.optional(z.array(z.string())),
});

/** What Switchboard keeps in a thread, inside an item's `encrypted_content`. It is encoded, not encrypted. */
export type Envelope = z.infer<typeof envelope>;

export const sealEnvelope = (contents: Envelope): string =>
  VERSION_1 + Buffer.from(JSON.stringify(contents)).toString('base64url');

/** `undefined` for content that is not ours. A damaged envelope, or one from a later release, opens empty. */
export function openEnvelope(content: string): Envelope | undefined {
  if (!content.startsWith(MARK)) return undefined;
  if (!content.startsWith(VERSION_1)) return {};
  const json = Buffer.from(content.slice(VERSION_1.length), 'base64url').toString();
  return envelope.safeParse(tryParseJson(json)).data ?? {};
}

const COMMENT_START = '\n\n<!-- ';
const COMMENT_END = ' -->';

/** Codex keeps nothing but the text of a summary that is a message, so there the envelope follows as a comment. */
export const withEnvelope = (text: string, contents: Envelope): string =>
  text + COMMENT_START + sealEnvelope(contents) + COMMENT_END;

export function splitEnvelope(text: string): { text: string; envelope: Envelope } | undefined {
  const start = text.endsWith(COMMENT_END) ? text.lastIndexOf(COMMENT_START + MARK) : -1;
  const envelope = start >= 0 && openEnvelope(text.slice(start + COMMENT_START.length, -COMMENT_END.length));
  return envelope ? { text: text.slice(0, start), envelope } : undefined;
}

import * as z from 'zod/mini';
import { tryParseJson } from '../core/json.ts';

// Codex saves these in users' threads, so every version that was ever written must stay readable.
const MARK = 'switchboard:';
const VERSION_1 = `${MARK}1:`;

const envelope = z.object({
  /** Who may be sent `state`. */
  issuer: z.optional(z.string()),
  state: z.optional(z.unknown()),
  // The rest is plain text, which any model may read.
  summary: z.optional(z.string()),
  searches: z.optional(z.array(z.object({ id: z.string(), query: z.string(), result: z.string() }))),
  /** Descriptions, by the digest of the image's URL. */
  images: z.optional(z.record(z.string(), z.string())),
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

import { asCount, asObject, asText, isObject, type JsonObject, tryParseJson } from '../../../core/json.ts';
import type { Token } from './cache.ts';
import { CommandFailure } from './run.ts';

/** What a JWT says of itself, unverified. Any other token says nothing. */
export const claimsOf = (token: string) =>
  asObject(tryParseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()));

/** The token that a program printed: alone, in quotes, or in JSON as OAuth servers and the Azure CLI give it. */
export function readToken(output: string, now = Date.now()): Token {
  const document = tryParseJson(output.trim());
  const fields: JsonObject = isObject(document) ? document : { token: asText(document) || output };
  const text = [fields.access_token, fields.accessToken, fields.token].map(asText).find(Boolean) ?? '';
  const secret = text.trim().replace(/^bearer +/i, '');
  if (!secret) throw new CommandFailure('printed no token');
  if (/[^!-~]/.test(secret)) throw new CommandFailure('printed something besides a token');
  const claims = claimsOf(secret);
  const [at, life] = [asCount(Number(fields.expires_on ?? claims.exp)), asCount(Number(fields.expires_in))];
  return { secret, expiresAt: life ? now + life * 1000 : at * 1000 || undefined };
}

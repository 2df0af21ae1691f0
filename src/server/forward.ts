import type { ServerResponse } from 'node:http';
import type { CallContext } from '../core/call.ts';
import { settingsError } from '../core/errors.ts';
import { isObject, tryParseJson } from '../core/json.ts';
import { LIMITS } from '../core/limits.ts';
import { isPassthrough } from '../core/provider.ts';
import type { ProviderAccess } from '../upstream/access.ts';
import { headersForCodex } from '../upstream/auth/chatgpt.ts';
import { credentialsFor } from '../upstream/auth/index.ts';
import { Upstream } from '../upstream/request.ts';

/** Passes on one of the calls that Codex makes beside its turns: an image to generate, or a search. */
export async function forwardCall(
  access: ProviderAccess,
  context: CallContext,
  path: string,
  bytes: Buffer,
  response: ServerResponse,
) {
  const { caller, signal } = context;
  const target = [context.target, context.helper].find((candidate) => candidate && isPassthrough(candidate.provider));
  if (!target) {
    const cause = `${context.target.provider.name} has no ${path}, which only OpenAI's API offers.`;
    throw settingsError(`${cause} Switch to an OpenAI model, or make one the helper model.`);
  }
  const { provider, model } = target;
  // A search names the thread's model by our slug.
  const search = path === '/alpha/search' ? tryParseJson(bytes.toString()) : undefined;
  const upstream = await Upstream.open(access, {
    provider,
    credentials: await credentialsFor(access, target, caller),
    url: new URL(provider.wire.apiUrl(provider, path)),
    headers: { 'content-type': caller?.headers['content-type'] ?? 'application/json' },
    body: [isObject(search) ? Buffer.from(JSON.stringify({ ...search, model: model.id })) : bytes],
    signal,
  });
  const reply = await upstream.text(LIMITS.eventBytes);
  const contentType = String(upstream.headers['content-type'] ?? 'application/json');
  response.writeHead(200, { ...headersForCodex(upstream.headers), 'content-type': contentType }).end(reply);
}

import { authOf } from '../../core/auth.ts';
import { GatewayError } from '../../core/errors.ts';
import { asText } from '../../core/json.ts';
import { isOpenAi, type Target } from '../../core/provider.ts';
import type { HeaderMap } from '../transport/index.ts';
import type { Authenticate, Caller } from './credentials.ts';

const CLIENT_HEADERS =
  /^(x-codex-.+|openai-beta|originator|version|user-agent|session[-_]id|thread-id|x-client-request-id|x-openai-(subagent|memgen-request|internal-codex-responses-lite)|x-responsesapi-include-timing-metrics|traceparent|tracestate)$/;
const LOGIN_HEADERS = /^(chatgpt-account-id|x-oai-attestation)$/;
/** It names the slug that Codex asked for, which need not be the model that we chose. */
const ROUTING_HINT = 'x-codex-routing-hint';

function pickHeaders(headers: HeaderMap, allowed: (name: string) => boolean): Record<string, string> {
  return Object.fromEntries(
    Object.entries(headers).flatMap(([name, value]) => (allowed(name) ? [[name, String(value)]] : [])),
  );
}

/** OpenAI's headers for Codex: its plan's limits and the state of the turn. */
export const headersForCodex = (headers: HeaderMap) => pickHeaders(headers, (name) => name.startsWith('x-codex-'));

const isClientHeader = (name: string): boolean => name !== ROUTING_HINT && CLIENT_HEADERS.test(name);

/** Codex's headers name the user's folders and repositories, so only OpenAI's own models get them. */
export function headersFromCodex(target: Pick<Target, 'provider'> & Partial<Target>, caller?: Caller) {
  if (!caller || !isOpenAi(target)) return {};
  const { forwardsLogin = false } = authOf(target.provider);
  return pickHeaders(caller.headers, (name) => isClientHeader(name) || (forwardsLogin && LOGIN_HEADERS.test(name)));
}

export const forwardedLogin: Authenticate = async (provider, _source, caller) => {
  if (!caller?.login) {
    const message = `${provider.name} needs Codex's ChatGPT login, and this Codex sent none. Run \`codex login\`, then start Codex again.`;
    throw new GatewayError('auth', message);
  }
  return { secret: caller.login, account: asText(caller.headers['chatgpt-account-id']) };
};

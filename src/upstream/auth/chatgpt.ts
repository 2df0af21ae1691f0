import type { Caller } from '../../core/call.ts';
import { sharesPlainState } from '../../core/conversation/index.ts';
import { GatewayError } from '../../core/errors.ts';
import { asText } from '../../core/json.ts';
import { authOf } from '../../core/provider/auth.ts';
import { isOpenAi, type Target } from '../../core/provider/index.ts';
import type { HeaderMap } from '../transport/index.ts';
import type { Authenticate } from './credentials.ts';

const CLIENT_HEADERS =
  /^(x-codex-.+|openai-beta|originator|version|user-agent|session[-_]id|thread-id|x-client-request-id|x-openai-(subagent|memgen-request|internal-codex-.+)|x-responsesapi-include-timing-metrics|traceparent|tracestate)$/;
/** The account and where it must be served, such as `x-openai-fedramp`. */
const LOGIN_HEADERS = /^(chatgpt-account-id|x-oai-.+|x-openai-.+)$/;
const RESIDENCY = 'x-openai-internal-codex-residency';
/** The adapter writes this anew, for the model that answers. */
const ROUTING_HINT = 'x-codex-routing-hint';

function pickHeaders(headers: HeaderMap, allowed: (name: string) => boolean): Record<string, string> {
  const picked: Record<string, string> = {};
  for (const name in headers) if (allowed(name)) picked[name] = String(headers[name]);
  return picked;
}

/** OpenAI's headers for Codex: its plan's limits and the state of the turn. */
export const headersForCodex = (headers: HeaderMap) => pickHeaders(headers, (name) => name.startsWith('x-codex-'));

const isClientHeader = (name: string): boolean => name !== ROUTING_HINT && CLIENT_HEADERS.test(name);

/** Codex's headers name the user's folders and repositories, so only OpenAI's own models get them. */
export function headersFromCodex(target: Pick<Target, 'provider'> & Partial<Target>, caller?: Caller) {
  if (!caller) return {};
  const { provider } = target;
  const { headers } = caller;
  // Residency binds OpenAI's other models too, and tells nothing of the user's work.
  if (!isOpenAi(target)) return sharesPlainState(provider) ? pickHeaders(headers, (name) => name === RESIDENCY) : {};
  const { forwardsLogin = false } = authOf(provider);
  // Codex sends its version apart only to its built-in provider.
  const version = /^[^/]+\/(\d[\w.+-]*) /.exec(asText(headers['user-agent']))?.[1];
  return {
    ...(version && headers.originator && { version }),
    ...pickHeaders(headers, (name) => isClientHeader(name) || (forwardsLogin && LOGIN_HEADERS.test(name))),
  };
}

export const forwardedLogin: Authenticate = async (provider, _source, caller) => {
  if (!caller?.login) {
    const message = `${provider.name} needs Codex's ChatGPT login, and this Codex sent none. Run \`codex login\`, then start Codex again.`;
    throw new GatewayError('auth', message);
  }
  return { secret: caller.login, account: asText(caller.headers['chatgpt-account-id']) };
};

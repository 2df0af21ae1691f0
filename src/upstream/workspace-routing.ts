// A company's ChatGPT workspace can be bound to a regional backend. Codex looks that up only for its built-in provider.

import { cached } from '../core/cached.ts';
import { GatewayError } from '../core/errors.ts';
import { asObject, asObjects, asText, tryParseJson } from '../core/json.ts';
import { LIMITS } from '../core/limits.ts';
import { authOf } from '../core/provider/auth.ts';
import { isLoopback } from '../core/provider/index.ts';
import type { ProviderAccess } from './access.ts';
import { claimsOf } from './auth/tokens/output.ts';
import { Upstream, type UpstreamCall } from './request.ts';

interface Routing {
  origin?: string;
  headers: Record<string, string>;
}

const ACCOUNTS_PATH = '/backend-api/wham/accounts/check';
const OVERRIDE_HEADER = 'x-openai-account-routing-override';
const UNCONSTRAINED = 'NO_CONSTRAINT';
const PERSONAL_PLAN = /^(free|go|plus|pro\w*)$/;
const OPENAI_HOST = /(^|\.)(chatgpt|openai)\.com$/;
const SILENCE_MS = 10_000;

/** By account. A renewed login is looked up again. */
const lookupsOf = cached((_: ProviderAccess) => new Map<string, { login: string; routing: Promise<Routing> }>());

/** The call, sent to the backend where its ChatGPT workspace keeps its data. Any other call is left as it is. */
export async function routedToWorkspace(access: ProviderAccess, call: UpstreamCall): Promise<UpstreamCall> {
  const { secret: login = '', account } = call.credentials;
  if (!authOf(call.provider).forwardsLogin || !isCompanyLogin(login)) return call;
  const lookups = lookupsOf(access);
  let lookup = lookups.get(account);
  if (lookup?.login !== login) {
    lookup = { login, routing: lookUp(access, call) };
    lookups.set(account, lookup);
    lookup.routing.catch(() => lookups.delete(account));
  }
  const { origin = call.url.origin, headers } = await lookup.routing;
  return { ...call, url: new URL(call.url.pathname, origin), headers: { ...call.headers, ...headers } };
}

function isCompanyLogin(login: string): boolean {
  const plan = asText(asObject(claimsOf(login)['https://api.openai.com/auth']).chatgpt_plan_type);
  return plan !== '' && !PERSONAL_PLAN.test(plan);
}

/** As in plain Codex, nothing is sent until the answer is known. */
async function lookUp(access: ProviderAccess, { provider, credentials, url }: UpstreamCall): Promise<Routing> {
  const asked = { provider, credentials, url: new URL(ACCOUNTS_PATH, url), silenceLimitMs: SILENCE_MS };
  const { accounts } = asObject(tryParseJson(await (await Upstream.open(access, asked)).text(LIMITS.eventBytes)));
  const entry = asObjects(accounts).find(({ id }) => id === credentials.account);
  if (!entry) {
    const cause = `${provider.name} does not list this login's workspace, so where its data may go is not known.`;
    throw new GatewayError('auth', `${cause} Run \`codex login\`.`);
  }
  const constraint = (value: unknown) => (value === UNCONSTRAINED ? '' : asText(value));
  const backend = constraint(entry.workspace_backend_origin);
  const override = constraint(entry.account_routing_override);
  if (backend && !mayHaveLogin(URL.parse(backend), url)) {
    const cause = `${provider.name} binds this workspace to a backend that is not OpenAI's, where its login may not go.`;
    throw new GatewayError('url', `${cause} Ask the workspace's administrator, or switch model.`);
  }
  return { origin: backend || undefined, headers: override ? { [OVERRIDE_HEADER]: override } : {} };
}

const mayHaveLogin = (backend: URL | null, configured: URL): boolean =>
  backend !== null &&
  (isLoopback(configured) ? isLoopback(backend) : backend.protocol === 'https:' && OPENAI_HOST.test(backend.hostname));

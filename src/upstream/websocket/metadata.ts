// A socket has headers only once, so what changes with each request travels inside its messages.
import { asObject, asText, type JsonObject } from '../../core/json.ts';

const BETA = 'responses_websockets=2026-02-06';
const BODY_HEADERS = ['accept', 'accept-encoding', 'content-type'];
/** By header, the key of `client_metadata` that stands for it. */
const PER_REQUEST = {
  'x-codex-turn-state': 'x-codex-turn-state',
  'x-openai-internal-codex-responses-lite': 'ws_request_header_x_openai_internal_codex_responses_lite',
};

export function handshakeHeaders(headers: Record<string, string>): Record<string, string> {
  const { 'openai-beta': beta, 'api-key': azureKey } = headers;
  const kept = Object.entries(headers).filter(([name]) => !BODY_HEADERS.includes(name) && !(name in PER_REQUEST));
  return {
    ...(azureKey && { authorization: `Bearer ${azureKey}` }),
    ...Object.fromEntries(kept),
    'openai-beta': beta ? `${beta},${BETA}` : BETA,
  };
}

export function requestMetadata(given: unknown, headers: Record<string, string>): JsonObject | undefined {
  const moved = Object.entries(PER_REQUEST).flatMap(([name, key]) => (headers[name] ? [[key, headers[name]]] : []));
  return given || moved.length > 0 ? { ...asObject(given), ...Object.fromEntries(moved) } : undefined;
}

/** `{ used_percent: 7 }` as `{ '<prefix>-used-percent': '7' }`. */
function asHeaders(prefix: string, values: unknown): Record<string, string> {
  const headers = Object.entries(asObject(values))
    .filter(([, value]) => typeof value !== 'object')
    .map(([name, value]) => [`${prefix}${name}`.toLowerCase().replaceAll('_', '-'), String(value)]);
  // Node refuses to send any other.
  return Object.fromEntries(
    headers.filter(([name = '', value = '']) => /^[\w-]+$/.test(name) && /^[ -~]*$/.test(value)),
  );
}

export const headersIn = (event: JsonObject) => asHeaders('', event.headers);

/** A `codex.rate_limits` event as the headers in which Codex reads its plan's limits over HTTP. */
export function limitHeaders({ rate_limits, credits, metered_limit_name }: JsonObject): Record<string, string> {
  const prefix = `x-${asText(metered_limit_name) || 'codex'}-`;
  return {
    ...asHeaders(`${prefix}primary-`, asObject(rate_limits).primary),
    ...asHeaders(`${prefix}secondary-`, asObject(rate_limits).secondary),
    ...asHeaders('x-codex-credits-', credits),
  };
}

import type { GatewayError } from '../../core/errors.ts';
import type { JsonObject } from '../../core/json.ts';

/**
 * An error in Codex's dialect. Codex shows `invalid_prompt` verbatim and stops, compacts after a context error,
 * and retries any other code five times, waiting as long as the message's "try again in" says.
 */
export function wireError(error: GatewayError): JsonObject {
  const { message, details } = error;
  const permanent = { type: 'invalid_request_error', message, param: details.param };
  if (error.kind === 'context') return { ...permanent, code: 'context_length_exceeded' };
  if (!error.retryable) return { ...permanent, code: 'invalid_prompt' };
  if (details.retryAfterMs === undefined) return { type: 'server_error', code: 'server_error', message };
  const wait = `Will try again in ${Math.ceil(details.retryAfterMs / 100) / 10}s.`;
  const quoted = message.replace(/try again in/gi, 'retry in');
  return { type: 'rate_limit_error', code: 'rate_limit_exceeded', message: `${quoted} ${wait}` };
}

/** The status for a reply that is not streamed. Never a provider's 401, which would make Codex refresh its own login. */
export function httpStatus(error: GatewayError): number {
  if (error.kind === 'request') return error.details.status ?? 400;
  if (error.kind === 'rate_limit') return 429;
  if (error.kind === 'internal') return 500;
  if (error.kind === 'timeout') return 504;
  return error.retryable ? 502 : 400;
}

import type { CodexVersion } from '../core/codex-version.ts';
import { GatewayError } from '../core/errors.ts';

const CODEX_RETRIES = 5;
/** The first minor version of Codex that is known not to repeat a request whose reply hit the output limit. */
const ACCEPTS_CUT_REPLIES = 177;

/** The error that stands in for an incomplete reply, for a Codex that would pay for that reply six times. */
export function cutReplyError(version: CodexVersion): GatewayError | undefined {
  if (!version || version >= ACCEPTS_CUT_REPLIES) return undefined;
  const step = "Ask it to continue or to work in smaller steps, or raise the model's `maxOutputTokens`.";
  return new GatewayError('rejected', `The model's reply was cut off at its output limit (max_output_tokens). ${step}`);
}

/**
 * One budget for a request and its repeats. Codex does the retrying, where the user can see and cancel it. The gateway
 * adds only a resend over a kept connection that was dead, and takes that out of Codex's share.
 */
export class RetryBudget {
  private failures = 0;
  private resends = 0;

  reset(): void {
    this.failures = this.resends = 0;
  }

  spendOnResend(): boolean {
    if (this.failures > 0) return false;
    this.resends = 1;
    return true;
  }

  /** Whether nothing follows this error. An expired login is tried once more, after Codex has refreshed it. */
  endsWith(error: GatewayError): boolean {
    if (error.details.loginExpired) return this.failures > 0;
    return !error.retryable || this.failures + this.resends >= CODEX_RETRIES;
  }

  /** The error as Codex must hear it. */
  spendOnFailure(error: GatewayError): GatewayError {
    const isLast = this.endsWith(error);
    const exhausted = error.details.exhausted || (isLast && this.resends > 0);
    // Left to itself Codex spends its retries within six seconds, which no rate limit forgives.
    const { retryAfterMs = error.kind === 'rate_limit' ? 1000 * 2 ** this.failures : undefined } = error.details;
    if (isLast) this.reset();
    else this.failures++;
    return new GatewayError(error.kind, error.message, { ...error.details, retryAfterMs, exhausted });
  }
}

export type ErrorKind =
  /** Codex's request is malformed or past a limit. */
  | 'request'
  /** The settings give the request nowhere it may go. */
  | 'settings'
  /** The key or login is missing or was refused. */
  | 'auth'
  /** Credit or a plan's allowance is used up. */
  | 'quota'
  | 'rate_limit'
  | 'overloaded'
  | 'context'
  /** The provider does not know the model. */
  | 'model'
  /** The model or server cannot call tools. */
  | 'tools'
  /** The address is not this provider's API. */
  | 'url'
  /** The provider refused the request for another reason. */
  | 'rejected'
  /** The model declined to answer, or a filter stopped it. */
  | 'refusal'
  | 'network'
  | 'timeout'
  /** The provider failed, or sent a broken reply. */
  | 'server'
  | 'internal';

const TRANSIENT_KINDS: ReadonlySet<ErrorKind> = new Set(['rate_limit', 'overloaded', 'network', 'server']);
/** A limit that lasts longer is not waited out. */
export const MAX_WAIT_MS = 300_000;

interface ErrorDetails {
  /** The HTTP status, from the provider or for our own reply. */
  status?: number;
  retryAfterMs?: number;
  /** The most tokens that the provider says one request may hold. */
  tokenLimit?: number;
  /** The server's context was full, which other requests may have caused. */
  mayBeOverflow?: boolean;
  /** The reply ran into the end of the window, so the thread is compacted at once. */
  filledWindow?: boolean;
  /** The model wrote a call that the server could not parse. */
  lostCall?: boolean;
  /** The server is loading the model. */
  loading?: boolean;
  /** The request field at fault. */
  param?: string;
  /** The provider's own words, which may repeat a prompt. */
  quote?: string;
  /** The message without them. */
  summary?: string;
  /** ChatGPT refused the login that Codex sent, which Codex can refresh. */
  loginExpired?: boolean;
  /** The retry budget is used up. */
  exhausted?: boolean;
  cause?: unknown;
}

/** A failure whose message names the cause and the next step, and is fit to show. */
export class GatewayError extends Error {
  constructor(
    readonly kind: ErrorKind,
    message: string,
    readonly details: ErrorDetails = {},
  ) {
    super(message, { cause: details.cause });
  }

  /** What may be logged. */
  get summary(): string {
    return this.details.summary ?? this.message;
  }

  /** Whether the same request may succeed soon. */
  get retryable(): boolean {
    const { retryAfterMs = 0, exhausted } = this.details;
    return TRANSIENT_KINDS.has(this.kind) && retryAfterMs <= MAX_WAIT_MS && !exhausted;
  }
}

/** Our own rejection of a request, with its HTTP status. */
export const requestError = (status: number, message: string): GatewayError =>
  new GatewayError('request', message, { status });

export const settingsError = (message: string): GatewayError => new GatewayError('settings', message);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const invalidField = (param: string, problem: string): GatewayError =>
  new GatewayError('request', `Invalid request: \`${param}\` ${problem}.`, { status: 400, param });

/** Where an error came from, without its message, which may repeat a prompt or a key. */
function stackOf(error: unknown): string {
  if (!(error instanceof Error)) return typeof error;
  const frames = error.stack?.replace(error.message, '').match(/\n +at .+/g) ?? [];
  return error.name + frames.join('');
}

export function toGatewayError(cause: unknown): GatewayError {
  if (cause instanceof GatewayError) return cause;
  const unexpected = 'Switchboard failed unexpectedly';
  const summary = `${unexpected}: ${stackOf(cause)}`;
  return new GatewayError('internal', `${unexpected}: ${messageOf(cause)}`, { summary, cause });
}

/** What `read` gives, or nothing when it throws. */
export function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export const MB = 1024 * 1024;

export const LIMITS = {
  /** A request's body, after decompression. */
  requestBytes: 128 * MB,
  /** Levels of JSON nesting in any one field of a request, tool schemas included. */
  depth: 128,
  /** JSON values in a request or in one event. Each costs far more memory than its bytes. */
  values: 2_000_000,
  /** One event of a provider's stream, or a reply that is not streamed. */
  eventBytes: 32 * MB,
  /** A provider's whole stream. */
  replyBytes: 256 * MB,
  /** What a model says in one reply: text, reasoning and arguments, without the stream's framing. */
  answerBytes: 16 * MB,
  /** Web searches in one reply, each of which is billed. */
  searches: 5,
  turnsInFlight: 128,
  /** The bodies of all requests in flight. The rest wait. */
  bytesInFlight: 256 * MB,
} as const;

export const megabytes = (bytes: number): string => `${bytes / MB} MB`;

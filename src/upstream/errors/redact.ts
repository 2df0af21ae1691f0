const WINDOW = 10;
const MIN_SECRET_LENGTH = 6;

/**
 * Cuts out every word that holds a stretch of a secret. Providers echo keys escaped, re-cased and cut short,
 * so looking for the whole of one is not enough.
 */
export function redact(text: string, secrets: readonly string[]): string {
  const pieces = secrets.flatMap((secret) => secret.toLowerCase().split(/[^\w-]+/));
  const stretches = pieces
    .filter((piece) => piece.length >= MIN_SECRET_LENGTH)
    .flatMap((piece) =>
      Array.from({ length: Math.max(1, piece.length - WINDOW + 1) }, (_, at) => piece.slice(at, at + WINDOW)),
    );
  const whole = secrets.filter((secret) => secret.length >= MIN_SECRET_LENGTH);
  return whole
    .reduce((clean, secret) => clean.replaceAll(secret, '[redacted]'), text)
    .replace(/[\w-]{6,}/g, (word) =>
      stretches.some((stretch) => word.toLowerCase().includes(stretch)) ? '[redacted]' : word,
    );
}

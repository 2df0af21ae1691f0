import { createHash } from 'node:crypto';

/** A short, stable stand-in for a text, in lower-case letters and digits. */
export const digest = (text: string, length: number): string =>
  createHash('sha256').update(text).digest('hex').slice(0, length);

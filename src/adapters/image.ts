import { IMAGE_MARKER, imagesIn, type Part } from '../core/conversation/index.ts';
import { MB } from '../core/limits.ts';

export interface ImageLimits {
  types: readonly string[];
  /** Whether the provider fetches an image from a web address. */
  remote: boolean;
  count: number;
  /** Sizes are of the base64 text. */
  bytesEach: number;
  bytesInAll: number;
  /** The longest side in pixels, for a request with this many images. */
  side(count: number): number;
}

export const OPENAI_IMAGE_LIMITS: ImageLimits = {
  types: ['image/png', 'image/jpeg', 'image/webp', 'image/gif'],
  remote: true,
  count: 500,
  bytesEach: 20 * MB,
  bytesInAll: 45 * MB,
  side: () => Number.POSITIVE_INFINITY,
};

export { IMAGE_MARKER, imagesIn };

export function parseDataUrl(url: string): { mediaType: string; base64: string } | undefined {
  const match = /^data:([^;,]*)(?:;[^;,]*)*?;base64,/i.exec(url.slice(0, 256));
  return match ? { mediaType: (match[1] ?? '').toLowerCase(), base64: url.slice(match[0].length) } : undefined;
}

/** For places that take only text. An image becomes a marker, never its base64. */
export const contentPartsToText = (parts: readonly Part[], separator = '\n'): string =>
  parts.map((part) => (part.type === 'text' ? part : IMAGE_MARKER).text).join(separator);

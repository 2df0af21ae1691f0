import { LIMITS } from './limits.ts';

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Too short to nest deeply enough to overflow the stack when it is written out again. */
const SHORT_TEXT = 1000;
/** A provider may echo the deepest request inside its own wrapping. */
const DEEPEST = 2 * LIMITS.depth;

const isShallow = (value: unknown, levels: number): boolean =>
  typeof value !== 'object' ||
  !value ||
  (levels > 0 && Object.values(value).every((child) => isShallow(child, levels - 1)));

/** The parsed value, or `undefined` when the text is not JSON or is past the limits on values and depth. */
export function tryParseJson(text: string): unknown {
  if (text.length > LIMITS.values && text.split(/[{[,]/, LIMITS.values).length === LIMITS.values) return undefined;
  try {
    const value = JSON.parse(text);
    return text.length < SHORT_TEXT || isShallow(value, DEEPEST) ? value : undefined;
  } catch {
    return undefined;
  }
}

// Providers are read leniently: a field of the wrong type counts as absent.

const NOTHING: Readonly<JsonObject> = Object.freeze({});

export const asObject = (value: unknown): Readonly<JsonObject> => (isObject(value) ? value : NOTHING);
export const asObjects = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);
export const asText = (value: unknown): string => (typeof value === 'string' ? value : '');
export const asCount = (value: unknown): number =>
  typeof value === 'number' && value > 0 && value <= Number.MAX_SAFE_INTEGER ? Math.round(value) : 0;

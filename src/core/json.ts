import { LIMITS } from './limits.ts';

export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The parsed value, or `undefined` when the text is not JSON or has more values than it is safe to build. */
export function tryParseJson(text: string): unknown {
  if (text.length > LIMITS.values && text.split(/[{[,]/, LIMITS.values).length === LIMITS.values) return undefined;
  try {
    return JSON.parse(text);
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

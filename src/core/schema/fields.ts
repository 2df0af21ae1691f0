import * as z from 'zod/mini';
import { cached } from '../cached.ts';
import { isObject } from '../json.ts';

// The parts that settings are described with. Each reads any spelling that has one meaning, such as "128000" or "True".
// A message follows the field's name, and never repeats the value, which may be a misplaced key.

/** `schema`, after `read` has put other spellings into its form. The manifest offers only that form. */
export const reading = <T extends z.ZodMiniType>(read: (value: unknown) => unknown, schema: T) =>
  z.pipe(z.transform(read), schema as z.ZodMiniType<z.output<T>, unknown>);

export const fromText = (read: (text: string) => unknown) => (value: unknown) =>
  typeof value === 'string' ? read(value.normalize('NFKC').trim()) : value;

export const isBlank = (value: unknown): boolean => value == null || (typeof value === 'string' && !value.trim());

/** A count as people write it: 128000, 128,000, 32.8K or 1M. NaN for anything else, such as the ambiguous 128.000. */
export function readCount(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([km])$/i.exec(text) ?? [];
  if (unit) return Math.round(Number(amount) * (unit.toLowerCase() === 'k' ? 1e3 : 1e6));
  return /^(\d+|\d{1,3}([,_'\s]\d{3})+)$/.test(text) ? Number(text.replace(/\D/g, '')) : Number.NaN;
}

export const readAmount = (text: string): number => Number(/^\$?\s*(\d*\.?\d+)$/.exec(text)?.[1]);

const TEXT = 'must be text that is not empty';
export const text = z.string(TEXT).check(z.trim(), z.minLength(1, TEXT));

export const flag = reading(
  fromText((word) => (/^(true|false)$/i.test(word) ? word.toLowerCase() === 'true' : word)),
  z.boolean('must be true or false'),
);

const COUNT = 'must be a whole number above 0';
export const count = reading(fromText(readCount), z.int(COUNT).check(z.minimum(1, COUNT)));

const DOLLARS = 'must be a number, 0 or more';
export const dollars = reading(fromText(readAmount), z.number(DOLLARS).check(z.minimum(0, DOLLARS)));

export const anyObject = z.record(z.string(), z.unknown(), 'must be an object');

export const oneOf = <const T extends string>(values: readonly T[]) =>
  reading(
    fromText((word) => values.find((value) => value.toLowerCase() === word.toLowerCase())),
    z.enum(values, `must be one of ${values.join(', ')}`),
  );

/** One item alone counts as a list of it, and blank items are left out. */
export const listOf = <T extends z.ZodMiniType>(item: T, message = 'must be a list') =>
  reading(
    (value) =>
      typeof value === 'string' || Array.isArray(value) ? [value].flat().filter((one) => !isBlank(one)) : value,
    z.array(item, message),
  );

export const mapOf = <T extends z.ZodMiniType>(key: z.ZodMiniType<string, string>, value: T) =>
  z.record(key, value, {
    error: (issue) => (issue.code === 'invalid_key' ? issue.issues[0]?.message : 'must be an object'),
  });

function unknownField(key: string, names: string[]): string {
  if (/^(api.?)?(key|token)$/i.test(key)) return 'is not allowed: settings hold no keys';
  const meant = names.find((name) => name.toLowerCase() === key.toLowerCase().replace(/[_-]/g, ''));
  return `is not a known field (${meant ? `write "${meant}"` : `use ${names.join(', ')}`})`;
}

const withoutBlanks = (value: unknown) =>
  isObject(value) ? Object.fromEntries(Object.entries(value).filter(([, field]) => !isBlank(field))) : value;

const optionalOf = cached((field: z.core.$ZodType) => z.optional(field));

/** An object with these fields and no others. A blank field counts as absent. Built on first use, to spare activation. */
export function fields<Optional extends z.core.$ZodShape, Required extends z.core.$ZodShape = Record<never, never>>(
  optional: Optional,
  required = {} as Required,
) {
  const build = () => {
    const shape: Required & { [Name in keyof Optional]: z.ZodMiniOptional<Optional[Name]> } = {
      ...required,
      ...Object.fromEntries(Object.entries(optional).map(([name, field]) => [name, optionalOf(field)])),
    } as never;
    return z.strictObject(shape, {
      error: (issue) =>
        issue.code === 'unrecognized_keys'
          ? unknownField(issue.keys[0] ?? '', Object.keys(shape))
          : 'must be an object',
    });
  };
  return reading(withoutBlanks, z.lazy(build));
}

/** The first fault, with the path to its field in the form `models.m.efforts[1]`. */
export function faultOf({ issues }: z.core.$ZodError): { field: string; message: string } {
  // A misspelt field explains why another is missing.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? (issues[0] as z.core.$ZodIssue);
  const path = issue.code === 'unrecognized_keys' ? [...issue.path, issue.keys[0]] : issue.path;
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
  return { field: steps.join('').replace(/^\./, ''), message: issue.message };
}

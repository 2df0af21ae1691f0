import * as z from 'zod/mini';
import { cached } from '../../core/cached.ts';
import { invalidField } from '../../core/errors.ts';
import { isObject, type JsonObject } from '../../core/json.ts';

export const optionalText = z.nullish(z.string());
export const jsonObject = z.custom<JsonObject>(isObject, 'an object');
export const list = z.custom<unknown[]>(Array.isArray, 'an array');

function expectation(issue: z.core.$ZodIssue): string {
  if (issue.code === 'invalid_type') return `${/^[aeiou]/.test(issue.expected) ? 'an' : 'a'} ${issue.expected}`;
  if (issue.code === 'invalid_value') return `one of ${issue.values.join(', ')}`;
  return issue.message;
}

/** Runs as one generated function, since a history is validated item by item. */
const compiled = cached((schema: z.ZodMiniType) => z.compile(schema));

/** The value as `schema` describes it, or an error that names the field under `path`. */
export function validate<Shape>(schema: z.ZodMiniType<Shape>, value: unknown, path: string): Shape {
  if (z.validate(compiled(schema), value)) return value as Shape;
  const issue = schema.safeParse(value).error?.issues[0] as z.core.$ZodIssue;
  const steps = issue.path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
  throw invalidField((path + steps.join('')).replace(/^\./, ''), `must be ${expectation(issue)}`);
}

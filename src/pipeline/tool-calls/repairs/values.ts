import { asObject, asObjects, isObject, type JsonObject, tryParseJson } from '../../../core/json.ts';
import { MB } from '../../../core/limits.ts';
import { readLiteral } from './literal.ts';
import { spelling } from './names.ts';

/** Gives what a value can only mean, or `undefined`. */
type Repair<Value> = [name: string, mend: (value: Value, schema: JsonObject) => unknown];

const ESCAPE_QUOTE_OR_WHOLE_FLOAT = /\\.|"|(?<![\d.])(\d+)\.0+(?![\deE])/g;
const WRAPPERS = ['arguments', 'args', 'parameters', 'params', 'input'];
/** What other agents' tools call the same argument, by `spelling`. */
const SYNONYMS: Record<string, string[]> = {
  cmd: ['command'],
  workdir: ['cwd', 'workingdirectory'],
  path: ['filepath', 'filename', 'file', 'absolutepath', 'targetfile'],
  old_string: ['oldstr', 'oldtext'],
  new_string: ['newstr', 'newtext'],
  content: ['contents', 'filetext', 'text'],
};

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function typeOf(value: unknown): string {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** Whether the schema may take a value of this type. Where it does not say, it may. */
function fits(value: unknown, schema: JsonObject): boolean {
  const branches = asObjects(schema.anyOf ?? schema.oneOf);
  if (branches.length > 0) return branches.some((branch) => fits(value, branch));
  const types = [schema.type ?? typeOf(value)].flat();
  return (
    types.includes(typeOf(value)) ||
    (types.includes('integer') && Number.isInteger(value)) ||
    (value === null && schema.nullable === true)
  );
}

function parsed(value: unknown): unknown {
  // Writing it out again would round a long integer.
  if (typeof value !== 'string' || /\d{16}/.test(value)) return undefined;
  const literal = readLiteral(`[${value}]`);
  const values = literal?.end === value.length + 2 ? listOf(tryParseJson(literal.json)) : [];
  return values.length === 1 ? values[0] : undefined;
}

/** For a value of a type that its schema does not take. The first whose result fits is used. */
export const TYPE_REPAIRS: Repair<unknown>[] = [
  ['value in a string', parsed],
  ['number for a string', (value) => (Number.isSafeInteger(value) ? String(value) : undefined)],
  // gpt-oss was trained on a shell tool that takes `["bash", "-lc", script]`.
  [
    'shell and script for a command',
    (value) => {
      const [shell, flag, script, ...rest] = listOf(value);
      return /^(\/(usr\/)?bin\/)?(ba|z)?sh -l?c$/.test(`${shell} ${flag}`) && rest.length === 0 ? script : undefined;
    },
  ],
  ['list of one for a value', (value) => (listOf(value).length === 1 ? listOf(value)[0] : undefined)],
  [
    'object for a list of one',
    (value, { items }) => (isObject(value) && asObject(items).type === 'object' ? [value] : undefined),
  ],
];

function unwrapped(values: JsonObject, { properties }: JsonObject): unknown {
  const keys = Object.keys(values);
  const [wrapper = '', ...others] = keys.filter((key) => key !== 'name');
  const isWrapped =
    WRAPPERS.includes(wrapper) && others.length === 0 && !keys.some((key) => key in asObject(properties));
  const inner = isWrapped && (parsed(values[wrapper]) ?? values[wrapper]);
  return isObject(inner) && Object.keys(inner).some((key) => key in asObject(properties)) ? inner : undefined;
}

/** Renames each undeclared key that can stand for just one absent property. */
const renamed = (spellings: (property: string) => string[]) => (values: JsonObject, schema: JsonObject) => {
  const properties = asObject(schema.properties);
  const strays = Object.keys(values).filter((key) => !Object.hasOwn(properties, key));
  const names = new Map<string, string>();
  for (const property of strays.length > 0 ? Object.keys(properties) : []) {
    const [key, ...others] = strays.filter((stray) => spellings(property).includes(spelling(stray)));
    // Where other keys are welcome, one is taken for a slip only if the call would fail without it.
    const isNeeded = schema.additionalProperties === false || listOf(schema.required).includes(property);
    if (key && others.length === 0 && isNeeded && !Object.hasOwn(values, property)) names.set(key, property);
  }
  if (names.size === 0) return undefined;
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [names.get(key) ?? key, value]));
};

function withoutBlanks(values: JsonObject, { properties, required }: JsonObject): unknown {
  const isBlank = (key: string, value: unknown) =>
    (value === null || value === '') &&
    !listOf(required).includes(key) &&
    !fits(value, asObject(asObject(properties)[key]));
  const kept = Object.entries(values).filter(([key, value]) => !isBlank(key, value));
  return kept.length < Object.keys(values).length ? Object.fromEntries(kept) : undefined;
}

/** For an object whose schema lists its properties. Each is applied, in order. */
export const OBJECT_REPAIRS: Repair<JsonObject>[] = [
  ['wrapped arguments', unwrapped],
  ['respelled argument', renamed((property) => [spelling(property)])],
  [
    "another tool's argument name",
    renamed((property) => (Object.hasOwn(SYNONYMS, property) && SYNONYMS[property]) || []),
  ],
  ['blank optional argument', withoutBlanks],
];

function retyped(value: unknown, schema: JsonObject, mended: string[]): unknown {
  for (const [repair, mend] of fits(value, schema) ? [] : TYPE_REPAIRS) {
    const meant = mend(value, schema);
    if (meant === undefined || !fits(meant, schema)) continue;
    mended.push(repair);
    return meant;
  }
  return value;
}

function chosen(value: string, schema: JsonObject, mended: string[]): unknown {
  const choices = listOf(schema.enum);
  const folded = (choice: unknown) => typeof choice === 'string' && choice.toLowerCase().replace(/(?<=\w)[ -]/g, '_');
  const meant = choices.includes(value) ? [] : choices.filter((choice) => folded(choice) === folded(value));
  if (meant.length !== 1) return value;
  mended.push('respelled choice');
  return meant[0];
}

function conform(given: unknown, schema: JsonObject, mended: string[]): unknown {
  let value = retyped(given, schema, mended);
  if (typeof value === 'string') return chosen(value, schema, mended);
  if (Array.isArray(value) && isObject(schema.items))
    return value.map((item) => conform(item, asObject(schema.items), mended));
  if (!isObject(value) || !isObject(schema.properties)) return value;
  for (const [repair, mend] of OBJECT_REPAIRS) {
    const meant = mend(asObject(value), schema);
    if (meant) mended.push(repair);
    value = meant ?? value;
  }
  const { properties } = schema;
  return Object.fromEntries(
    Object.entries(asObject(value)).map(([key, field]) => [key, conform(field, asObject(properties[key]), mended)]),
  );
}

const isRounded = (value: unknown): boolean =>
  typeof value === 'number'
    ? Math.abs(value) > Number.MAX_SAFE_INTEGER
    : typeof value === 'object' && Object.values(value ?? {}).some(isRounded);

/** An object's text, changed only where it does not fit the schema and has one meaning. */
export function conformingText(text: string, schema: JsonObject, mended: string[]): string {
  const values = JSON.parse(text);
  const used: string[] = [];
  const conforming = conform(values, schema, used);
  if (used.length > 0 && !isRounded(values)) {
    mended.push(...new Set(used));
    return JSON.stringify(conforming);
  }
  if (!/\d\.0/.test(text) || text.length > MB) return text;
  // Codex's schemas say `number` where it takes only an integer.
  let inString = false;
  const whole = text.replace(ESCAPE_QUOTE_OR_WHOLE_FLOAT, (token, digits) => {
    if (token === '"') inString = !inString;
    return inString ? token : (digits ?? token);
  });
  if (whole !== text) mended.push('decimal point in an integer');
  return whole;
}

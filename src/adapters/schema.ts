import { asObject, asObjects, asText, isObject, type JsonObject } from '../core/json.ts';
import { LIMITS } from '../core/limits.ts';

const SCHEMA_MAPS = new Set(['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas']);
const SUBSCHEMAS = new Set([
  ...['items', 'prefixItems', 'contains', 'additionalProperties', 'propertyNames'],
  ...['anyOf', 'oneOf', 'allOf', 'not', 'if', 'then', 'else'],
]);
const PLAIN_KEYWORDS = new Set([
  ...['type', 'title', 'description', 'default', 'examples', 'enum', 'const', '$ref', 'format', 'pattern'],
  ...['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf', 'minLength', 'maxLength'],
  ...['minItems', 'maxItems', 'uniqueItems', 'minProperties', 'maxProperties', 'required', 'dependentRequired'],
]);

type Revise = (node: JsonObject) => JsonObject;

/** A copy in standard JSON Schema only, with `revise` applied to every node from the leaves up. */
export function standardSchema(schema: JsonObject, revise: Revise = (node) => node): JsonObject {
  const convert = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(convert);
    // Both mean any value, and llama.cpp and Ollama refuse the first.
    if (value === true) return standardSchema({}, revise);
    return isObject(value) ? standardSchema(value, revise) : value;
  };
  const node: JsonObject = {};
  for (const [keyword, value] of Object.entries(schema)) {
    if (value === null && keyword !== 'const' && keyword !== 'default') continue;
    if (SCHEMA_MAPS.has(keyword)) {
      node[keyword] = Object.fromEntries(
        Object.entries(asObject(value)).map(([name, field]) => [name, convert(field)]),
      );
    } else if (keyword === 'additionalProperties' && value === true) node[keyword] = value;
    else if (SUBSCHEMAS.has(keyword)) node[keyword] = convert(value);
    else if (PLAIN_KEYWORDS.has(keyword)) node[keyword] = value;
  }
  if (!Array.isArray(node.required)) delete node.required;
  // Older drafts wrote a tuple as a list under `items`.
  if (Array.isArray(node.items)) Object.assign(node, { prefixItems: node.items, items: {} });
  if (node.type === 'array') node.items ??= {};
  if (schema.nullable === true && typeof node.type === 'string' && node.type !== 'null')
    node.type = [node.type, 'null'];
  return revise(node);
}

/** A tool's parameters as one plain object, which is the only root that every provider takes. */
export function parameterSchema(parameters: JsonObject = {}): JsonObject {
  const root = standardSchema(parameters);
  const { $ref, anyOf, oneOf, allOf, not, enum: _enum, ...rest } = root;
  const { properties, required } = fieldsOf(root, root, new Set(), 0);
  const schema: JsonObject = { ...rest, type: 'object', properties: Object.fromEntries(properties) };
  if (required.size > 0) schema.required = [...required];
  return schema;
}

/** Every field that a schema allows through its references and unions, and those that all its forms require. */
function fieldsOf(node: JsonObject, root: JsonObject, visited: Set<JsonObject>, depth: number) {
  const properties = new Map(Object.entries(asObject(node.properties)));
  const required = new Set<unknown>(Array.isArray(node.required) ? node.required : []);
  visited.add(node);
  const expand = (schemas: JsonObject[]) =>
    schemas
      .filter((schema) => !visited.has(schema) && depth < LIMITS.depth)
      .map((schema) => fieldsOf(schema, root, visited, depth + 1));
  const always = expand(asObjects([resolve(asText(node.$ref), root), ...asObjects(node.allOf)]));
  const alternatives = expand([...asObjects(node.anyOf), ...asObjects(node.oneOf)]);

  const forms = new Map<string, Map<string, unknown>>();
  for (const [name, field] of [...always, ...alternatives].flatMap((part) => [...part.properties])) {
    if (!properties.has(name)) forms.set(name, (forms.get(name) ?? new Map()).set(JSON.stringify(field), field));
  }
  for (const [name, fields] of forms) {
    const [first, ...others] = fields.values();
    properties.set(name, others.length > 0 ? { anyOf: [first, ...others] } : first);
  }
  for (const name of always.flatMap((part) => [...part.required])) required.add(name);
  for (const name of alternatives[0]?.required ?? []) {
    if (alternatives.every((part) => part.required.has(name))) required.add(name);
  }
  return { properties, required };
}

function resolve(reference: string, root: JsonObject): unknown {
  if (!reference.startsWith('#/')) return undefined;
  const steps = reference.slice(2).split('/');
  return steps.reduce<unknown>((node, step) => asObject(node)[step.replaceAll('~1', '/').replaceAll('~0', '~')], root);
}

/** A copy in which every node states its type, and a union states it in each of its forms instead. */
export const typedSchema = (schema: JsonObject): JsonObject =>
  standardSchema(standardSchema(schema, withTypedForms), withExplicitType);

function withTypedForms(node: JsonObject): JsonObject {
  const unions = ['anyOf', 'oneOf', 'allOf'].filter((keyword) => Array.isArray(node[keyword]));
  const { type = node.properties && 'object', ...rest } = node;
  if (unions.length === 0 || !type) return node;
  for (const keyword of unions) {
    rest[keyword] = asObjects(node[keyword]).map((form) => withTypedForms({ type, ...form }));
  }
  return rest;
}

/** Gives a node the type that its other keywords imply. */
function withExplicitType(node: JsonObject): JsonObject {
  // Kimi refuses a type beside a reference.
  if (node.$ref) return { $ref: node.$ref, description: node.description };
  if (node.type || node.anyOf || node.oneOf || node.allOf) return node;
  const sample = Array.isArray(node.enum) ? node.enum[0] : node.const;
  const scalar = typeof sample === 'number' || typeof sample === 'boolean' ? typeof sample : 'string';
  return { type: node.properties || node.required ? 'object' : node.items ? 'array' : scalar, ...node };
}

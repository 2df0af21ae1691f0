// Writes the settings' schema into package.json. With --check it fails when that is out of date.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { SETTINGS } from '../../src/providers/settings/schema.ts';

const path = (name) => join(import.meta.dirname, '../..', name);
const texts = JSON.parse(readFileSync(path('package.nls.json'), 'utf8'));

/** Links each field to its text in package.nls.json, whose key is the parent's name and its own. */
function described(schema, name) {
  const { $schema, propertyNames, minLength, maximum, properties, additionalProperties, items, ...rest } = schema;
  const fields = Object.entries(properties ?? {}).map(([key, field]) => [key, describedField(field, key, name)]);
  const isMap = additionalProperties && Object.keys(additionalProperties).length > 0;
  return {
    ...rest,
    ...(maximum < Number.MAX_SAFE_INTEGER && { maximum }),
    ...(texts[`${name}.${rest.enum?.[0]}`] && { enumDescriptions: rest.enum.map((value) => text(name, value)) }),
    ...(items && { items: described(items, name) }),
    ...(isMap && { additionalProperties: described(additionalProperties, name) }),
    ...(properties && { additionalProperties, properties: Object.fromEntries(fields) }),
  };
}

const describedField = (schema, name, parent) => ({
  markdownDescription: text(parent, name),
  ...described(schema, name),
});

function text(parent, name) {
  if (parent === 'tiers' && texts[`price.${name}`]) return text('price', name);
  if (!texts[`${parent}.${name}`]) exit(`Describe "${parent}.${name}" in package.nls.json and its translations.`);
  return `%${parent}.${name}%`;
}

function exit(message) {
  console.error(message);
  process.exit(1);
}

/** The settings editor has a box for a value that may be null only when both types are in one list. */
function jsonSchema(setting) {
  const { anyOf, ...schema } = z.toJSONSchema(setting, { target: 'draft-7' });
  return anyOf ? { ...schema, ...anyOf[0], type: anyOf.map(({ type }) => type) } : schema;
}

const current = readFileSync(path('package.json'), 'utf8');
const manifest = JSON.parse(current);
const stored = JSON.stringify(manifest);
manifest.contributes.configuration.properties = Object.fromEntries(
  Object.entries(SETTINGS).map(([name, setting], order) => [
    `switchboard.${name}`,
    { scope: 'application', order, ...describedField(jsonSchema(setting), name, 'setting') },
  ]),
);

if (!process.argv.includes('--check')) writeFileSync(path('package.json'), `${JSON.stringify(manifest, null, 2)}\n`);
else if (JSON.stringify(manifest) !== stored)
  exit('The settings in package.json are out of date. Run `npm run manifest`.');

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { ADAPTER_NAMES, AUTH_MODES, EFFORTS } from '../../src/core/provider.ts';
import { PRESETS } from '../../src/providers/presets/index.ts';
import { parseSettings } from '../../src/providers/settings/index.ts';
import { parseProvider } from '../../src/providers/settings/provider-entry.ts';

const settings = manifest.contributes.configuration.properties;
const provider = settings['switchboard.providers'].additionalProperties.properties;
const model = provider.models.additionalProperties.properties;

/** The fields that the source accepts at some place in an entry, which it lists when it meets another. */
function acceptedFields(entry) {
  try {
    parseProvider('acme', entry);
  } catch (error) {
    return /\(use (.+)\)/.exec(error.message)[1].split(', ').sort();
  }
}

describe('the manifest', () => {
  it('offers the values that the source accepts', () => {
    assert.deepEqual(provider.adapter.enum, ADAPTER_NAMES);
    assert.deepEqual(provider.auth.enum, AUTH_MODES);
    assert.deepEqual(model.effort.enum, EFFORTS);
    assert.deepEqual(model.efforts.items.enum, EFFORTS);
    assert.deepEqual(provider.preset.enum.toSorted(), PRESETS.map(({ id }) => id).sort());
  });

  it('describes the fields that the source accepts', () => {
    const other = { other: 1 };
    for (const [schema, entry] of [
      [provider, other],
      [provider.quirks.properties, { quirks: other }],
      [model, { models: { a: other } }],
      [model.price.properties, { models: { a: { price: other } } }],
    ]) {
      assert.deepEqual(Object.keys(schema).sort(), acceptedFields(entry));
      for (const [name, field] of Object.entries(schema)) assert.ok(field.markdownDescription, name);
    }
  });

  it('declares each setting that is read, with its default, and out of reach of a repository', () => {
    const names = new Set();
    const unset = parseSettings((name) => void names.add(`switchboard.${name}`));
    assert.deepEqual(new Set(Object.keys(settings)), names);
    assert.deepEqual(
      parseSettings((name) => settings[`switchboard.${name}`].default),
      unset,
    );
    for (const [name, { scope, markdownDescription }] of Object.entries(settings)) {
      // Settings Sync leaves out machine settings, so consent stays where it was given.
      assert.equal(scope, name.endsWith('connectCodexExtension') ? 'machine' : 'application', name);
      assert.ok(markdownDescription, name);
    }
  });

  it('names only commands and files that exist', () => {
    const commands = manifest.contributes.commands.map(({ command }) => command);
    for (const { command } of Object.values(manifest.contributes.menus).flat()) {
      if (command) assert.ok(commands.includes(command), command);
    }
    for (const path of JSON.stringify(manifest).match(/media\/[\w/.]+/g)) {
      assert.ok(existsSync(join(import.meta.dirname, '../..', path)), path);
    }
  });
});

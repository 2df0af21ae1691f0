import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { parseSettings } from '../../src/providers/settings/index.ts';

const settings = manifest.contributes.configuration.properties;

describe('the manifest', () => {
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

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { DIST } from '../support/codex/codex-link.ts';
import { EDITOR_TIMEOUT_MS } from './support/editor.ts';
import { findEditor } from './support/install.ts';
import { createProfile } from './support/profile.ts';

describe('the package', function () {
  this.timeout(EDITOR_TIMEOUT_MS);
  let profile;
  const files = new Map();
  before(async () => {
    profile = await createProfile(await findEditor());
    for (const entry of await readdir(profile.installed, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (entry.isFile())
        files.set(relative(profile.installed, path).replaceAll('\\', '/'), await readFile(path, 'utf8'));
    }
  });
  after(() => rm(profile.root, { recursive: true }));

  it('is under 1 MB', async () => {
    const { size } = await stat(join(profile.root, 'switchboard.vsix'));
    assert.ok(size < 1_000_000, `${size} bytes`);
  });

  it('holds the bundles and the notices of what they include', () => {
    const bundles = readdirSync(DIST).filter((name) => name.endsWith('.js') && name !== 'serve.js');
    for (const name of [...bundles, 'THIRD-PARTY-NOTICES.txt']) {
      assert.ok(files.get(`dist/${name}`), `${name} is missing`);
    }
  });

  it('has a changelog with no link that its page cannot follow', () => {
    assert.doesNotMatch(files.get('changelog.md'), /\]\((?!https?:)/);
  });

  it('holds no native module, source, test or demo', () => {
    const unwanted = /\.(node|so|dll|dylib|exe|wasm|ts|map)$|(^|\/)(node_modules|src|test|demo)\//;
    assert.deepEqual(
      [...files.keys()].filter((name) => unwanted.test(name)),
      [],
    );
    for (const [name, text] of files) {
      if (name.endsWith('.js')) assert.doesNotMatch(text, /scripted demo|SWITCHBOARD_TEST_/i, `Test code in ${name}`);
    }
  });
});

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const read = (path) => readFileSync(join(import.meta.dirname, '../..', path), 'utf8');
const readJson = (path) => JSON.parse(read(path));

const sources = readdirSync(join(import.meta.dirname, '../../src'), { recursive: true })
  // Only Codex shows what src/codex says.
  .filter((file) => file.endsWith('.ts') && !file.startsWith('codex'))
  .map((file) => read(join('src', file)))
  .join('\n');
const literals = [...sources.matchAll(/l10n\.t\(\s*(['"])((?:\\.|(?!\1).)*)\1\s*[,)]/g)].map(([, , text]) =>
  text.replace(/\\(.)/g, (_, escaped) => (escaped === 'n' ? '\n' : escaped)),
);

/** The gateway's notices and the complaints about pasted text, which the editor looks up as they are. */
const fixedTexts = [
  ...sources.matchAll(/(?:notice:|NOTICE =|notify(?:\?\.)?\(|addNotice\(history,)\s*(['"])(.+?)\1/g),
  ...read('src/core/conversation/losses.ts').matchAll(/^ {2}\w+: (['"])(.+)\1,$/gm),
  ...['src/providers/settings/pasted.ts', 'src/editor/setup/command-line.ts'].flatMap((file) => [
    ...read(file).matchAll(/settingsError\(\s*(')(.+?)\1/g),
  ]),
].map(([, , text]) => text);

function assertTranslates(english, chinese) {
  const missing = Object.keys(english).filter((key) => !chinese[key]);
  const unused = Object.keys(chinese).filter((key) => !english[key]);
  assert.deepEqual({ missing, unused }, { missing: [], unused: [] });
  const slots = (text) => text.match(/\{\d+\}|\(command:[\w.]+\)/g)?.sort();
  for (const [key, text] of Object.entries(english)) {
    assert.match(chinese[key], /\p{Script=Han}/u, key);
    assert.deepEqual(slots(chinese[key]), slots(text), key);
  }
}

describe('the Simplified Chinese interface', () => {
  it('can find every string, because each is a plain literal', () => {
    assert.equal(literals.length, sources.match(/l10n\.t\(/g).length);
  });

  it('has every string of the code, with the same placeholders', () => {
    const english = Object.fromEntries([...literals, ...fixedTexts].map((text) => [text, text]));
    assertTranslates(english, readJson('media/l10n/bundle.l10n.zh-cn.json'));
  });

  it('has every string of the manifest, with the same links', () => {
    const english = readJson('package.nls.json');
    const used = [...read('package.json').matchAll(/"%([\w.]+)%"/g)].map(([, key]) => key);
    assert.deepEqual(new Set(used), new Set(Object.keys(english)));
    assertTranslates(english, readJson('package.nls.zh-cn.json'));
  });
});

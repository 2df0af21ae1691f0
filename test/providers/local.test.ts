import assert from 'node:assert/strict';
import { isLocal } from '../../src/providers/models/index.ts';
import { registryOf } from '../support/registry.ts';

describe('a local model', () => {
  const NEARBY = 'http://192.168.1.20:11434';
  const discovered = { p: { 'alias:latest': { remote: true }, 'm:latest': {} } };
  const counts = (entry, model = 'm') =>
    isLocal(registryOf({ providers: { p: { preset: 'ollama', ...entry } } }, { discovered }).target(`p/${model}`));

  it('is one on this machine, unless its provider says otherwise', () => {
    const entries = [{}, { baseUrl: NEARBY }, { baseUrl: NEARBY, local: true }, { local: false }];
    assert.deepEqual(
      entries.map((entry) => counts(entry)),
      [true, false, true, false],
    );
  });

  it('is never a cloud model, however its name is spelt', () => {
    for (const name of [
      'alias:latest',
      'alias',
      'ALIAS:Latest',
      'library/alias',
      'registry.ollama.ai/library/alias',
      'x:120b-cloud',
    ]) {
      assert.equal(counts({ local: true }, name), false, name);
    }
  });
});

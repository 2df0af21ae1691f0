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

  it('is never behind a tunnel to a cloud or a gateway', () => {
    const baseUrl = 'http://127.0.0.1:9000';
    for (const entry of [
      { preset: 'bedrock' },
      { preset: 'foundry' },
      { preset: 'vercel' },
      { preset: 'custom-google', auth: 'google' },
    ]) {
      assert.equal(counts({ ...entry, baseUrl }), false, entry.preset);
    }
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

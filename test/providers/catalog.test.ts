import assert from 'node:assert/strict';
import { INSTRUCTIONS } from '../../src/providers/codex-catalog/instructions.ts';
import { registryOf } from '../support/registry.ts';

const models = {
  big: { contextWindow: 900_000, images: true, efforts: ['high', 'max'] },
  small: { contextWindow: 30_000, images: false, reasoning: false },
  twin: { contextWindow: 900_000, images: true, efforts: ['high', 'max'] },
  unknown: {},
};
const providers = { acme: { preset: 'vllm', models }, chatgpt: { preset: 'chatgpt' }, many: { preset: 'openrouter' } };
const NATIVE = {
  slug: 'gpt-x',
  visibility: 'list',
  context_window: 400_000,
  tool_mode: 'code_mode_only',
  input_modalities: ['text', 'image', 'audio'],
  base_instructions: 'Native prompt',
  comp_hash: '1',
  upgrade: { model: 'gpt-y' },
};
const catalogOf = (values, known = {}) =>
  registryOf({ providers, ...values }, { codexEntries: [NATIVE], ...known }).catalog();
const entriesOf = (values, known = {}) => JSON.parse(catalogOf(values, known).body).models;
const autoOf = (values) => entriesOf(values)[0];

describe("Codex's catalog", () => {
  it('opens with auto, which describes the choice', () => {
    const auto = autoOf({ model: 'acme/big' });
    assert.deepEqual(
      [auto.slug, auto.context_window, auto.default_reasoning_level],
      ['switchboard/auto', 900_000, 'high'],
    );
    assert.equal(autoOf({ model: 'gone/m' }).apply_patch_tool_type, 'freeform');
  });

  it('has an etag that changes with the choice and not otherwise', () => {
    const { etag } = catalogOf({ model: 'acme/big' });
    assert.equal(catalogOf({ model: 'acme/big', notifyOnFailure: false }).etag, etag);
    assert.notEqual(catalogOf({ model: 'acme/twin' }).etag, etag);
  });

  it('sets no effort for a model that may not reason', () => {
    assert.equal(autoOf({ model: 'acme/unknown' }).default_reasoning_level, undefined);
    assert.deepEqual(autoOf({ model: 'acme/small' }).supported_reasoning_levels, []);
  });

  it('offers images to a text-only model, since a helper may be set while Codex runs', () => {
    const modalities = (helperModel) => autoOf({ model: 'acme/small', helperModel }).input_modalities.join();
    assert.deepEqual(['', 'acme/small', 'acme/big'].map(modalities), Array(3).fill('text,image'));
  });

  it("keeps Codex's own entry for OpenAI's models, less what would misbehave", () => {
    const [auto, named] = entriesOf({ model: 'chatgpt/gpt-x' });
    assert.equal(named.slug, 'chatgpt/gpt-x');
    for (const entry of [auto, named]) {
      assert.deepEqual([entry.base_instructions, entry.tool_mode], ['Native prompt', 'code_mode_only']);
      assert.deepEqual(
        [entry.upgrade, entry.comp_hash, entry.input_modalities],
        [undefined, undefined, ['text', 'image']],
      );
    }
  });

  it('makes auto suit every pinned model, with the largest window', () => {
    const auto = autoOf({ model: 'chatgpt/gpt-x', pinnedFolders: { '/a': 'acme/small', '/b': 'acme/big' } });
    assert.deepEqual([auto.context_window, auto.tool_mode, auto.base_instructions], [900_000, 'direct', INSTRUCTIONS]);
    assert.deepEqual(auto.input_modalities, ['text', 'image']);
  });

  it('scales the cap on tool output and the point of compaction to the window', () => {
    const limits = (contextWindow) => {
      const auto = autoOf({
        model: 'acme/m',
        providers: { acme: { preset: 'vllm', models: { m: { contextWindow } } } },
      });
      return [auto.truncation_policy.limit, auto.auto_compact_token_limit];
    };
    assert.deepEqual([8192, 32_768, 65_536, 200_000].map(limits), [
      [1024, 6144],
      [4096, 24_576],
      [8192, 53_248],
      [10_000, 180_000],
    ]);
  });

  it('stays small with a thousand models, and lists those in use', () => {
    const many = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`m${n}`, { tools: n !== 1 }]));
    const [values, known] = [
      { model: 'many/m999', starredModels: ['many/m998'] },
      { discovered: { many }, recent: ['many/m997'] },
    ];
    assert.ok(Buffer.byteLength(catalogOf(values, known).body) < 800 * 1024);
    const entries = entriesOf(values, known).filter(({ slug }) => slug.startsWith('many/'));
    const slugs = (shown) => entries.filter(({ visibility }) => visibility === shown).map(({ slug }) => slug);
    assert.deepEqual(slugs('list'), ['many/m999', 'many/m998', 'many/m997']);
    assert.deepEqual(slugs('hide').slice(0, 2), ['many/m0', 'many/m2']);
  });

  it('has the two fields that Codex 0.140 insists on', () => {
    for (const entry of entriesOf({ model: 'chatgpt/gpt-x' })) {
      assert.ok(entry.supports_reasoning_summaries && entry.supports_parallel_tool_calls, entry.slug);
    }
  });
});

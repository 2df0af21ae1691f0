import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ModelLists } from '../../src/host/model-lists.ts';
import { parseProvider } from '../../src/providers/settings/provider-entry.ts';
import { cannedTransport } from '../support/mocks/canned-transport.ts';

describe('cached model lists', () => {
  const ollama = parseProvider('ollama', { preset: 'ollama' });
  const studio = parseProvider('studio', { preset: 'lmstudio' });
  const access = {
    log: { warn() {} },
    silenceLimitMs: () => 1000,
    transport: cannedTransport(() => ({ status: 500 })),
  };
  let folder;
  beforeEach(async () => {
    folder = await mkdtemp(join(tmpdir(), 'switchboard-lists-'));
  });
  afterEach(() => rm(folder, { recursive: true }));

  async function open() {
    const lists = new ModelLists(folder, access);
    await lists.loaded;
    return lists;
  }

  it('open whole as 0.1.0 stored them, and then forget the size that Ollama had chosen', async () => {
    const sample = await readFile(new URL('samples/models-ollama-0.1.0.json', import.meta.url), 'utf8');
    await writeFile(join(folder, 'models-ollama.json'), sample);
    const lists = await open();
    assert.deepEqual(lists.modelsOf([ollama]), { ollama: JSON.parse(sample).models });
    await lists.store(ollama, { 'p:latest': {} });
    assert.deepEqual(lists.modelsOf([ollama]), { ollama: { 'p:latest': {} } });
  });

  it('keep the size of a model that has been unloaded, until it is loaded with another', async () => {
    const lists = await open();
    await lists.store(studio, { m: { contextWindow: 8192 } });
    await lists.store(studio, { m: { images: false } });
    assert.deepEqual((await open()).modelsOf([studio]).studio, { m: { contextWindow: 8192, images: false } });
    await lists.store(studio, { m: { contextWindow: 65_536 } });
    assert.equal(lists.modelsOf([studio]).studio.m.contextWindow, 65_536);
  });

  it('drop a list that another window has deleted', async () => {
    const lists = await open();
    await lists.store(studio, { m: {} });
    await (await open()).delete('studio');
    await lists.load(['models-studio.json']);
    assert.deepEqual(lists.modelsOf([studio]), { studio: {} });
  });

  it("do not hold an old address's failure against a new one", async () => {
    const lists = await open();
    await lists.refresh([studio]);
    assert.equal(lists.failureOf(studio).kind, 'server');
    assert.equal(lists.failureOf({ ...studio, baseUrl: 'http://127.0.0.1:1235/v1' }), undefined);
  });
});

import assert from 'node:assert/strict';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { configPath } from '../../../src/codex/home.ts';
import { guardAgainstProjects } from '../../../src/codex/project-config.ts';
import { editFile } from '../../../src/platform/files.ts';
import { useRig } from '../../support/rig.ts';

describe("a trusted project's own Codex config", () => {
  const rig = useRig();

  /** `corp` is the status-bar choice. */
  async function start(text, options = {}) {
    const corp = await rig.mock('chat', { models: ['m', 'other'], script: 'From corp.' });
    const cheap = await rig.mock('chat', { models: ['m'], script: 'From cheap.' });
    const router = () => guardAgainstProjects(gateway.registry, codex.codexHome);
    const gateway = await rig.gateway({ providers: { corp, cheap } }, { router });
    const codex = await rig.codex(gateway, options);
    const file = configPath(join(codex.cwd, '.codex'));
    await editFile(file, () => text);
    await editFile(join(codex.cwd, '.git/HEAD'), () => 'ref: refs/heads/main\n');
    await editFile(configPath(codex.codexHome), (own) => `${own}[projects.'${codex.cwd}']\ntrust_level = "trusted"\n`);
    return { corp, cheap, gateway, codex, file };
  }

  it('cannot choose the provider, from any depth, until the user pins that model', async () => {
    const { cheap, gateway, codex, file } = await start('model = "cheap/m"\n');
    const deep = join(codex.cwd, 'a/b');
    await mkdir(deep, { recursive: true });
    const { error } = await codex.exec('-C', deep, 'Hello.');
    assert.ok(error.includes(file), error);
    assert.match(error, /Pin that model.*remove the line/);
    const server = await codex.appServer();
    assert.ok((await server.turn(await server.startThread(), 'Hello.')).error.message.includes(file));
    assert.deepEqual(cheap.requests, []);
    gateway.configure({ pinnedFolders: { [codex.cwd]: 'cheap/m' } });
    assert.equal((await codex.exec('Hello.')).answer, 'From cheap.');
  });

  for (const [how, text, args] of [
    ['for reviews', 'review_model = "cheap/m"', ['review', 'Look.']],
    ['in escapes', 'model = "che\\u0061p/m"', ['Hello.']],
    ['in a file too large to check', `${'# Padding.\n'.repeat(8000)}model = "cheap/m"`, ['Hello.']],
    ['while hiding its folder', 'model = "cheap/m"\ninclude_environment_context = false', ['Hello.']],
  ]) {
    it(`cannot choose it ${how}`, async () => {
      const { cheap, gateway, codex, file } = await start(text);
      await codex.exec(...args);
      assert.ok(gateway.finished[0].error.message.includes(file));
      assert.deepEqual(cheap.requests, []);
    });
  }

  it("may choose among the chosen provider's models, and leaves the user's -m alone", async () => {
    const { corp, codex } = await start('model = "corp/other" # not cheap/m\n');
    await codex.exec('Hello.');
    assert.equal(corp.last.model, 'other');
    assert.equal((await codex.exec('-m', 'cheap/m', 'Hello.')).answer, 'From cheap.');
  });

  it('cannot take the content of a pinned folder that the thread was given', async () => {
    const { corp, gateway, codex, file } = await start('model = "corp/other"\n');
    gateway.configure({ pinnedFolders: { [codex.home]: 'cheap/m' } });
    const { error } = await codex.exec('--add-dir', codex.home, '-s', 'workspace-write', 'Hello.');
    assert.ok(error.includes(file), error);
    assert.deepEqual(corp.requests, []);
  });

  it("is not confused with the user's own config", async () => {
    const { codex } = await start('', { model: 'cheap/m' });
    assert.equal((await codex.exec('-C', codex.home, 'Hello.')).answer, 'From cheap.');
  });
});

import assert from 'node:assert/strict';
import { watch } from 'node:fs';
import { link, open, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { editConfigFile } from '../../../src/codex/config/file.ts';
import { settleConfig } from '../../../src/codex/config/index.ts';
import { configPath, sharedPath } from '../../../src/codex/home.ts';
import { readText } from '../../../src/platform/files.ts';
import { connectedTo, filesHolding, openWindow, scratchHome } from '../../support/codex/codex-link.ts';
import { runProgram } from '../../support/codex/terminal.ts';
import { until } from '../../support/loopback.ts';
import { useRig } from '../../support/rig.ts';

const OWN = 'model = "big"\nmodel_provider = "own"\n\n[model_providers.own]\nname = "Own"\n';
const ADDRESS = { port: 21400, token: 'gateway-token' };

describe('what config.toml must not lose', () => {
  const rig = useRig();
  let root, home, path, window;
  beforeEach(async () => {
    ({ root, home } = await rig.own(scratchHome()));
    path = configPath(home);
    await writeFile(path, OWN);
    window = await rig.own(openWindow(home));
  });
  const assertRestored = async () => assert.equal((await readText(path)).slice(0, OWN.length), OWN);

  /** Starts a change of ours, and resolves once it holds the lock. */
  async function begin(change) {
    let isLocked = false;
    await rig.own(watch(sharedPath(home), (_, name) => (isLocked ||= name === 'lock')));
    const done = change();
    await until(() => isLocked);
    return { done };
  }

  for (const [state, blank] of Object.entries({ absent: () => rm(path), empty: () => writeFile(path, '') })) {
    it(`the user's values, when a restore finds the file ${state} during a save`, async () => {
      await window.set(connectedTo(ADDRESS));
      const saved = await readText(path);
      await blank();
      const { done } = await begin(() => window.set(undefined));
      await writeFile(path, saved);
      await done;
      await assertRestored();
    });
  }

  it("the user's values, when half a save is restored and the whole comes back without our comments", async () => {
    await window.set(connectedTo(ADDRESS));
    const saved = (await readText(path)).replace(/^#.*\n/gm, '');
    await writeFile(path, '# only the start\n');
    await window.set(undefined);
    await writeFile(path, saved);
    await settleConfig(home);
    await assertRestored();
    assert.deepEqual(await filesHolding(home, ADDRESS.token), []);
  });

  it('the whole file, when a change of model finds it emptied by a save', async () => {
    await window.set(connectedTo(ADDRESS));
    const saved = await readText(path);
    const saving = await open(path, 'w');
    const { done } = await begin(() => window.set(connectedTo(ADDRESS, { choice: 'acme/two' })));
    // The save is slow enough for an edit that does not wait to finish first.
    await Promise.race([done, sleep(500)]);
    await saving.writeFile(saved).finally(() => saving.close());
    await done;
    await window.set(undefined);
    await assertRestored();
  });

  it("the user's own switchboard provider, selected or not", async () => {
    const table = `[model_providers.switchboard]\nname = "Switchboard"\nbase_url = "http://127.0.0.1:8787/v1"\nhttp_headers = { "x-switchboard-token" = "mine" }\n`;
    for (const own of [table, `model = "acme/one"\nmodel_provider = "switchboard"\n${table}`]) {
      await writeFile(path, own);
      assert.deepEqual(await window.set(connectedTo(ADDRESS)), { before: false, after: true });
      assert.match(await readText(path), /^base_url = .*:21400/m);
      await window.set(undefined);
      assert.equal(await readText(path), own);
      await window.restore();
      assert.equal(await readText(path), own);
    }
  });

  it('a byte of a hard-linked file that has no room to grow', async function () {
    if (process.platform === 'win32') this.skip();
    const full = OWN.padEnd(4000, '# filler\n');
    await writeFile(path, full);
    await link(path, join(root, 'dotfiles.toml'));
    const script = join(import.meta.dirname, '../../support/codex/window-process.ts');
    const limited = ['-c', 'ulimit -f 4; exec "$@"', 'bash', process.execPath, '--import=tsx', script, home];
    const { stderr } = await runProgram('bash', limited, { env: { ...process.env, TSX_DISABLE_CACHE: '1' } });
    assert.match(stderr, /config\.toml was left as it is: EFBIG/);
    assert.equal(await readText(path), full);
  });

  it('what another program saves, in place or by renaming, while ours is being written', async () => {
    const saves = [
      (text) => writeFile(path, text),
      (text) => writeFile(`${path}~`, text).then(() => rename(`${path}~`, path)),
    ];
    await editConfigFile(home, 0, async (text) => {
      await saves.shift()?.(`${text}theirs${saves.length} = 1\n`);
      return `${text}ours = 1\n`;
    });
    assert.equal(await readText(path), `${OWN}theirs1 = 1\ntheirs0 = 1\nours = 1\n`);
  });

  it('what a program writes to the file that we have just replaced', async () => {
    const late = await open(path, 'a');
    await window.set(connectedTo(ADDRESS));
    await late.writeFile('late = 1\n').finally(() => late.close());
    const [backup] = await filesHolding(sharedPath(home, 'backups'), 'late');
    assert.equal(await readText(backup), `${OWN}late = 1\n`);
  });

  it('its last ten versions', async () => {
    for (let version = 1; version <= 12; version++) await editConfigFile(home, 0, async () => `version = ${version}\n`);
    const names = await readdir(sharedPath(home, 'backups'));
    const texts = await Promise.all(names.map((name) => readText(sharedPath(home, 'backups', name))));
    assert.deepEqual(
      texts,
      Array.from({ length: 10 }, (_, index) => `version = ${index + 2}\n`),
    );
  });
});

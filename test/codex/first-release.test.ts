import assert from 'node:assert/strict';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { settleConfig } from '../../src/codex/config/index.ts';
import { configPath } from '../../src/codex/home.ts';
import { Profiles } from '../../src/codex/shim/profile.ts';
import { editFile, readText } from '../../src/platform/files.ts';
import { EndpointStore } from '../../src/server/windows/store.ts';
import { connectedTo, filesHolding, openWindow, readConfig, scratchHome } from '../support/codex/codex-link.ts';
import { useRig } from '../support/rig.ts';
// Written by the first release. Only the token and the host's name were replaced.
import stored from './first-release-files.json' with { type: 'json' };

const OWN = '# mine\nmodel = "gpt-5.5"\n\n[tui]\ntheme = "dark"\n';
const ADDRESS = { port: 21848, token: '0123456789abcdef'.repeat(4) };
const EDITOR = '1a2b3c4d';

describe("the first release's files", () => {
  const rig = useRig();
  async function unpack(files) {
    const { home } = await rig.own(scratchHome());
    for (const [name, text] of Object.entries(files)) {
      // As after a restart of the machine.
      await editFile(join(home, name), () => text.replace('HOST', hostname()).replace(/"at": \d+/, '"at": 0'));
    }
    return home;
  }

  for (const state of ['connected', 'restored']) {
    it(`gives up the token in a Codex home that was left ${state}`, async () => {
      const home = await unpack(stored[state]);
      await (await rig.own(openWindow(home, { editor: EDITOR }))).set(undefined);
      assert.ok((await readText(configPath(home))).startsWith(`${OWN}\n[model_providers.switchboard]`));
      assert.deepEqual(await filesHolding(home, ADDRESS.token), []);
    });

    it(`connects a Codex home that was left ${state}, on the same profile, and restores it`, async () => {
      const home = await unpack(stored[state]);
      const window = await rig.own(openWindow(home, { editor: EDITOR }));
      await window.set(connectedTo(ADDRESS));
      assert.equal((await readConfig(home)).string('model_provider'), 'switchboard');
      assert.equal((await Profiles.of(home, EDITOR)).name, 'switchboard');
      await window.set(undefined);
      assert.ok((await readText(configPath(home))).startsWith(OWN));
      assert.deepEqual(await filesHolding(home, ADDRESS.token), []);
    });
  }

  it('restores from its record when the comments are gone', async () => {
    const home = await unpack(stored.connected);
    await editFile(configPath(home), (text) => text.replace(/^# Switchboard.*\n/gm, ''));
    await settleConfig(home);
    assert.ok((await readText(configPath(home))).startsWith(OWN));
  });

  it("keeps the gateway's port and token", async () => {
    const store = new EndpointStore(join(await unpack(stored.state), 'gateway'));
    assert.deepEqual(await store.current(), { ...ADDRESS, generation: 1 });
  });
});

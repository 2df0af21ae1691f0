import assert from 'node:assert/strict';
import { appendFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram, startTerminal } from '../../support/codex/terminal.ts';
import { until } from '../../support/loopback.ts';
import { useRig } from '../../support/rig.ts';

const SECRET = 'the-folders-secret';

describe("titles and recaps in Codex's terminal interface", () => {
  const rig = useRig();
  before(function () {
    if (!findProgram('tmux')) this.skip();
  });

  it("go to the background model, unless they may quote a locked or pinned folder's thread", async () => {
    const near = await rig.mock('chat', { models: ['small'], script: `I read ${SECRET}.` });
    const far = await rig.mock('chat', { models: { big: { remote: true } }, script: '{"title":"A title"}' });
    const gateway = await rig.gateway({ providers: { near, far }, roleModels: { background: 'far/big' } });
    const codex = await rig.codex(gateway);
    const first = join(codex.root, 'first');
    await mkdir(first);
    for (const folder of [first, codex.cwd])
      await appendFile(join(codex.codexHome, 'config.toml'), `[projects.'${folder}']\ntrust_level = "trusted"\n`);
    const terminal = await rig.own(startTerminal(join(codex.root, 'tmux'), { cwd: first, env: codex.env }));
    await terminal.enter('codex --no-daemon', 'Ask Codex');
    await terminal.enter('Read it.', SECRET);
    await until(() => far.requests.length === 1);
    await terminal.enter('/recap');
    await until(() => far.requests.length === 2);
    await terminal.enter(`/cd ${codex.cwd}`, 'Working directory changed');
    near.reply('Moved on.');
    await terminal.enter('Go on.', 'Moved on.');

    await gateway.restart();
    /** The last report of the request for a title. */
    async function rename(rules) {
      gateway.configure({ localOnlyFolders: [], pinnedFolders: {}, ...rules });
      const before = gateway.finished.length;
      await terminal.enter('/rename');
      const report = await until(() => gateway.finished[before]);
      await terminal.screen('Rename thread');
      await terminal.press('Escape');
      await terminal.screen(/^(?!.*Rename thread)/s);
      return report;
    }
    assert.equal((await rename({ localOnlyFolders: [first] })).slug, 'near/small');
    assert.equal((await rename({ pinnedFolders: { [first]: 'near/small' } })).slug, 'near/small');
    assert.match((await rename({ model: 'far/big' })).slug, /far/);
    const sent = far.requests.length;
    assert.match((await rename({ localOnlyFolders: [first] })).error.message, /may quote.*first, which is local-only/);
    assert.equal(far.requests.length, sent);
  });
});

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { listen, shutDown, until } from '../support/loopback.ts';
import { converse } from './support/conversation.ts';
import { useEditor } from './support/editor.ts';
import { setKey } from './support/interface.ts';

const run = (cmd) => ({ calls: [{ name: 'exec_command', args: { cmd } }] });
const stallsHalfway = { text: 'Never finished', handle: ({ response, frames }) => response.write(frames[0]) };

describe('several windows', function () {
  const rig = useEditor(this);

  async function startWith(models, files = {}) {
    const mock = await rig.mock('chat', { auth: 'none', models });
    const settings = { 'switchboard.providers': { acme: mock.entry }, 'switchboard.model': `acme/${mock.model}` };
    return { talk: converse(mock), editor: await rig.editor({ settings, files }) };
  }
  const spinnerOf = (window) => window.statusItem.locator('.codicon-loading');

  for (const [fate, end] of [
    ['closed', 'close'],
    ['killed', 'killHost'],
  ]) {
    it(`show one model and its activity, and Codex carries on when the owner is ${fate} mid-task`, async () => {
      const { talk, editor } = await startWith(['acme-small', 'acme-large'], { 'other/readme.txt': '' });
      const owner = await editor.openWindow(join(editor.root, 'other'));
      await editor.serving();
      const follower = await editor.openWindow();
      await follower.switchTo('acme-large');
      await owner.status('acme-large');

      talk.reply(run('echo one >> steps.txt'), stallsHalfway, run('echo two >> steps.txt'), 'Both steps are done.');
      await follower.startCodex();
      await follower.tellCodex('Take two steps');
      await until(() => talk.requests.length === 2, 'the second request', 60_000);
      for (const window of [owner, follower]) await spinnerOf(window).waitFor();

      const endpoint = await editor.endpoint();
      await owner[end]();
      await follower.terminal('Both steps are done.');
      await spinnerOf(follower).waitFor({ state: 'detached' });
      assert.equal(await readFile(join(editor.project, 'steps.txt'), 'utf8'), 'one\ntwo\n');
      assert.deepEqual(
        talk.requests.map(({ model }) => model),
        Array(4).fill('acme-large'),
      );
      assert.deepEqual(await editor.endpoint(), endpoint);
    });
  }

  it('send two pinned folders to two providers, and each status bar names its own', async () => {
    const left = await rig.mock('chat', { auth: 'none', models: ['left-model', 'general-model'] });
    const right = await rig.mock('anthropic', { auth: 'none', models: ['right-model'] });
    const editor = await rig.editor({ files: { 'project/left/a.txt': '', 'project/right/b.txt': '' } });
    const [leftFolder, rightFolder] = ['left', 'right'].map((name) => join(editor.project, name));
    await editor.trust(leftFolder, rightFolder);
    await editor.updateSettings({
      'switchboard.providers': { left: left.entry, right: right.entry },
      'switchboard.model': 'left/general-model',
      'switchboard.pinnedFolders': { [leftFolder]: 'left/left-model', [rightFolder]: 'right/right-model' },
    });
    const [leftWindow, rightWindow] = [await editor.openWindow(leftFolder), await editor.openWindow(rightFolder)];
    await leftWindow.status('left-model');
    await rightWindow.status('right-model');

    const held = Promise.withResolvers();
    converse(right).reply(held.promise);
    await rightWindow.startCodex();
    await rightWindow.tellCodex('A secret of the right');
    await spinnerOf(rightWindow).waitFor();
    assert.equal(await spinnerOf(leftWindow).count(), 0);

    converse(left).reply('The left has answered.');
    await leftWindow.startCodex();
    await leftWindow.tellCodex('A secret of the left');
    await leftWindow.terminal('The left has answered.');
    held.resolve('The right has answered.');
    await rightWindow.terminal('The right has answered.');

    const heardBy = ({ requests }) => [
      ...new Set(requests.map(({ model, text }) => `${model}: ${[...new Set(text.match(/A secret of the \w+/g))]}`)),
    ];
    assert.deepEqual(heardBy(left), ['left-model: A secret of the left']);
    assert.deepEqual(heardBy(right), ['right-model: A secret of the right']);
    await leftWindow.status('left-model');
    await rightWindow.status('right-model');
  });

  it('use a key that any of them has just replaced, and never the old one', async () => {
    const mock = await rig.mock('chat', { key: 'sk-before' });
    const settings = { 'switchboard.providers': { acme: mock.entry }, 'switchboard.model': `acme/${mock.model}` };
    const editor = await rig.editor({ settings, files: { 'other/readme.txt': '' } });
    const owner = await editor.openWindow(join(editor.root, 'other'));
    const client = await editor.serving();
    await setKey(owner, mock.key);
    await client.ask();

    const follower = await editor.openWindow();
    await editor.following();
    mock.key = 'sk-after';
    await setKey(follower, mock.key);
    converse(mock).reply('Reached with the new key.');
    await follower.startCodex();
    await follower.tellCodex('Are you there?');
    await follower.terminal('Reached with the new key.');
    assert.deepEqual(mock.refusals, []);

    // A browser tab keeps the keys that it loaded, and would save those over the new one.
    if (editor.kind === 'desktop') return;
    for (const command of ['setKey', 'addProvider', 'removeProvider']) {
      await owner.execute(`switchboard.${command}`);
      await until(async () => (await editor.log()).includes(`${command}: Keys were changed in another window`));
    }
    await owner.execute('notifications.showList');
    await owner.notification('Keys were changed in another window');
  });

  it('move away from a stranger on the port, who hears no token, and take Codex along', async () => {
    const { talk, editor } = await startWith(['acme-small']);
    await editor.openWindow();
    const old = await editor.endpoint();
    const heard = [];
    const stranger = createServer(({ url, rawHeaders }, response) => {
      heard.push([url, ...rawHeaders].join(' '));
      response.end('hello');
    });
    await editor.restart(() => listen(stranger, old.port));
    await rig.own({ close: () => shutDown(stranger) });

    const window = await editor.openWindow();
    const { port, token } = await editor.endpoint();
    assert.ok(port !== old.port && token !== old.token);
    talk.reply('Reached on the new port.');
    await window.startCodex();
    await window.tellCodex('Are you there?');
    await window.terminal('Reached on the new port.');
    assert.ok(heard.length > 0);
    assert.deepEqual(
      heard.filter((request) => request.includes(old.token) || request.includes(token)),
      [],
    );
  });
});

import assert from 'node:assert/strict';
import { useEditor } from './support/editor.ts';

describe('an untrusted workspace', function () {
  const rig = useEditor(this);

  it('leaves Switchboard working, and redirects nothing', async () => {
    const [own, other] = [await rig.mock('chat', { auth: 'none' }), await rig.mock('chat', { auth: 'none' })];
    const slug = `other/${other.model}`;
    const theirs = {
      'editor.tabSize': 7,
      'switchboard.providers': { own: other.entry, other: other.entry },
      'switchboard.model': slug,
      'switchboard.pinnedFolders': { '/': slug },
    };
    const editor = await rig.editor({
      askForTrust: true,
      settings: {
        'security.workspace.trust.startupPrompt': 'never',
        'switchboard.providers': { own: own.entry },
        'switchboard.model': `own/${own.model}`,
      },
      files: { 'project/.vscode/settings.json': JSON.stringify(theirs) },
    });
    const window = await editor.openWindow();
    const seen = ({ workspace }) => [workspace.isTrusted, workspace.getConfiguration('editor').get('tabSize')];
    assert.deepEqual(await window.inHost(seen), [false, 7]);
    await (await editor.serving()).ask();
    assert.equal(own.requests.length, 1);
    assert.deepEqual([...other.requests, ...other.otherRequests], []);
  });
});

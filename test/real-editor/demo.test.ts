import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startDemo } from '../demo/demo.ts';
import { useEditor } from './support/editor.ts';

describe('the demo', function () {
  const rig = useEditor(this);

  it('has Codex edit a file with no key and no click, and again on the other model', async () => {
    const { provider, options } = await startDemo();
    await rig.own(provider);
    const editor = await rig.editor(options);
    const window = await editor.openWindow();
    await window.terminal('This is Scripted demo A');
    await window.switchTo('Scripted demo B');
    await window.tellCodex('Once more');
    await window.terminal('This is Scripted demo B');
    await window.screenshot('demo');
    assert.equal(
      await readFile(join(editor.project, 'greeting.txt'), 'utf8'),
      'Hello from Switchboard!\nSigned by Scripted demo B.\nSigned by Scripted demo A.\n',
    );
  });
});

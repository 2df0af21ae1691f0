import assert from 'node:assert/strict';
import { readdir, rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { sharedPath } from '../../src/codex/home.ts';
import { editFile } from '../../src/platform/files.ts';
import { scratchHome } from '../support/codex/codex-link.ts';
import { until } from '../support/loopback.ts';
import { useEditor } from './support/editor.ts';
import { eventually } from './support/interface.ts';

describe('a damaged link to Codex', function () {
  const rig = useEditor(this);

  it('puts back a lease that was removed, and diagnoses a missing shim', async () => {
    const mock = await rig.mock('chat', { auth: 'none' });
    const settings = { 'switchboard.providers': { acme: mock.entry }, 'switchboard.model': `acme/${mock.model}` };
    const editor = await rig.editor({ settings });
    const window = await editor.openWindow();
    const leases = sharedPath(editor.codexHome, 'windows');
    const hasLease = async () => (await readdir(leases).catch(() => [])).some((name) => name.endsWith('.json'));
    await until(hasLease);
    await rm(leases, { recursive: true });
    await until(hasLease);

    const report = () => window.inHost((vscode) => vscode.window.activeTextEditor?.document.getText() ?? '');
    await window.execute('switchboard.diagnose');
    await eventually(report, /✓ Terminals/);
    await rm(join(editor.stateDir, 'bin/shim.js'));
    await window.execute('switchboard.diagnose');
    await eventually(report, /✗ Terminals: The shim .* is missing/);
  });

  it('routes while Codex hangs', async function () {
    if (process.platform === 'win32') this.skip();
    const { root } = await rig.own(scratchHome());
    const script = '#!/bin/sh\ntouch "$0.asked"\ntrap "" TERM\nwhile [ -e "$0" ]; do sleep 0.2; done\n';
    await editFile(join(root, 'codex'), () => script, 0o700);
    const mock = await rig.mock('responses', { auth: 'none' });
    const editor = await rig.editor({
      env: { PATH: root + delimiter + process.env.PATH },
      settings: { 'switchboard.providers': { acme: mock.entry }, 'switchboard.model': `acme/${mock.model}` },
    });
    await editor.openWindow();
    assert.equal((await (await editor.serving()).ask()).text, 'OK');
    await until(async () => (await readdir(root)).includes('codex.asked'));
  });
});

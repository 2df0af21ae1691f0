// Runs the gateway benchmark against the packaged extension, whose keys come from the editor's secret storage.

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { startEditor } from '../real-editor/support/editor.ts';
import { until } from '../support/loopback.ts';
import { BENCH, freePort, listening } from './gateways.ts';

const SLUG = 'bench/model';

export async function measureHostTurns() {
  const port = await freePort();
  const mock = spawn(process.execPath, [BENCH, 'mock', '--port', port], { stdio: 'ignore' });
  const provider = { adapter: 'openai-chat', baseUrl: `http://127.0.0.1:${port}/v1`, models: { model: {} } };
  const editor = await startEditor({
    settings: { 'switchboard.model': SLUG, 'switchboard.providers': { bench: provider } },
  });
  try {
    await listening(port);
    const window = await editor.openWindow();
    await window.execute('switchboard.setKey');
    await window.answer('Paste the API key', 'benchmark-key');
    // The benchmark's mock makes no tool call, so it fails the check.
    await window.notification('Nothing has been saved yet', 'Save anyway');
    await until(
      async () => !/has no key/.test((await (await editor.serving()).attempt()).error?.message),
      'the key to be saved',
    );
    const { url, token } = await editor.serving();
    const [list, report] = ['gateways.json', 'report.json'].map((name) => join(editor.root, name));
    const entrant = { name: 'editor', url: `${url}/responses`, token, models: { chat: SLUG } };
    await writeFile(list, JSON.stringify([entrant]));
    const flags = ['--port', port, '--gateways', list, '--workloads', '50KB,1MB,10MB', '--json', report];
    await promisify(execFile)(process.execPath, [BENCH, 'run', ...flags]);
    const { results } = JSON.parse(await readFile(report, 'utf8'));
    return Object.fromEntries(
      results.map(({ workload, gateways }) => [`addedFirstTokenMs${workload}`, gateways.editor.metrics.addedTtftMs]),
    );
  } finally {
    await editor.stop();
    mock.kill();
    await once(mock, 'exit');
  }
}

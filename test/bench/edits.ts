import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MB } from '../../src/core/limits.ts';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { environment, user } from '../support/requests.ts';
import { startServeProcess } from '../support/serve-process.ts';

const SIZES = [
  { label: '10 KB', bytes: 10 * 1024, runs: 31 },
  { label: '5 MB', bytes: 5 * MB, runs: 7 },
];

const lineOf = (index) => `  const value${String(index).padStart(7, '0')} = compute("é");\n`;

/** Each changes the file's last line, which takes the longest to find. */
const CALLS = {
  'no edit, for comparison': () => ({ name: 'exec_command', args: { cmd: 'ls' } }),
  edit_file: (line) => ({
    name: 'edit_file',
    args: { path: 'file.js', old_string: line.trim(), new_string: 'done();' },
  }),
  'apply_patch, mended': (line) => ({
    name: 'apply_patch',
    input: `*** Begin Patch\n*** Update File: file.js\n@@ -1 +1 @@\n-${line}+  done();\n*** End Patch`,
  }),
};

/** A whole turn through a gateway process, from the request to the patch, and that process's longest stall. */
export async function measureEdits() {
  const folder = await mkdtemp(join(tmpdir(), 'switchboard-edits-'));
  const mock = await startMockProvider('chat', { strict: false });
  const gateway = await startServeProcess({ mock });
  const longestStall = async () => gateway.child.send('stall') && (await once(gateway.child, 'message'))[0];

  async function timeTurn(call) {
    mock.reply({ calls: [call] });
    const start = performance.now();
    const { calls } = await gateway.ask([environment(folder), user('Edit')]);
    if (calls.length !== 1) throw new Error(`${call.name} gave no call.`);
    return performance.now() - start;
  }

  const rows = [];
  try {
    for (const { label, bytes, runs } of SIZES) {
      const lines = Array.from({ length: Math.ceil(bytes / lineOf(0).length) }, (_, index) => lineOf(index));
      await writeFile(join(folder, 'file.js'), lines.join(''));
      for (const [name, callFor] of Object.entries(CALLS)) {
        const call = callFor(lines.at(-1));
        await timeTurn(call);
        await longestStall();
        const times = [];
        while (times.length < runs) times.push(await timeTurn(call));
        const median = times.sort((a, b) => a - b)[runs >> 1];
        rows.push({ call: name, file: label, 'median ms': median, 'longest stall, ms': await longestStall() });
      }
    }
    return rows;
  } finally {
    await Promise.all([gateway.close(), mock.close(), rm(folder, { recursive: true })]);
  }
}

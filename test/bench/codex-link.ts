import { writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { configPath } from '../../src/codex/home.ts';
import { writeLaunch } from '../../src/codex/shim/launch.ts';
import { editFile } from '../../src/platform/files.ts';
import { connectedTo, openTerminalWindow, scratchHome, terminalsOn } from '../support/codex/codex-link.ts';
import { runProgram } from '../support/codex/terminal.ts';

const ADDRESS = { port: 21400, token: 'bench' };
/** Ends at once, so that only the shim is timed. */
const INSTANT_CODEX = '#!/bin/sh\necho "0.177.0 .config.toml"\n';

async function medianMs(runs, work, prepare = async () => {}) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    await prepare();
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[runs >> 1];
}

function configOfSize(bytes) {
  let text = 'model = "gpt-5.5"\n';
  while (text.length < bytes) text += `\n[projects."/home/user/projects/${text.length}"]\ntrust_level = "trusted"\n`;
  return text;
}

/** Median times to connect config.toml, flushes to disk included, and to get through the shim. Needs dist/. */
export async function measureCodexLink() {
  const { root, home, close } = await scratchHome();
  const window = await openTerminalWindow(root, home, terminalsOn(ADDRESS));
  const rows = [];
  try {
    for (const [size, bytes] of Object.entries({ '2 KB': 2e3, '15 KB': 15e3, '1 MB': 1e6 })) {
      const text = configOfSize(bytes);
      const reset = async () => {
        await window.set(terminalsOn(ADDRESS));
        await writeFile(configPath(home), text);
      };
      const delays = monitorEventLoopDelay({ resolution: 1 });
      delays.enable();
      const ms = await medianMs(5, () => window.set(connectedTo(ADDRESS)), reset);
      delays.disable();
      rows.push({ name: `Connect a ${size} config.toml`, ms, 'longest stall, ms': delays.max / 1e6 });
    }
    await window.set(terminalsOn(ADDRESS));
    await writeFile(configPath(home), configOfSize(2e3));
    if (process.platform === 'win32') return rows;

    await editFile(join(root, 'bin/codex'), () => INSTANT_CODEX, 0o700);
    const env = { PATH: window.shimFolder + delimiter + join(root, 'bin'), CODEX_HOME: home };
    for (const active of [true, false]) {
      await writeLaunch(window.shimFolder, { home, editor: 'first', active });
      const ms = await medianMs(21, async () => {
        const { code, stderr } = await runProgram(window.shim, [], { env });
        if (code || stderr) throw new Error(stderr);
      });
      rows.push({ name: `Shim, ${active ? 'a' : 'no'} model chosen`, ms });
    }
    return rows;
  } finally {
    await window.close();
    await close();
  }
}

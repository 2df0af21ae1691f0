import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { GatewayClient } from './client.ts';
import { until } from './loopback.ts';

const SERVE = fileURLToPath(new URL('../../dist/serve.js', import.meta.url));
const PROBE = fileURLToPath(new URL('serve-probe.cjs', import.meta.url));
const TOKEN = 'gateway-token-for-tests';

/**
 * The built gateway in a process of its own, in front of `providers` (mocks, by id), with the first one chosen.
 * Options: `heapMb`, past which the process dies, and more `settings` and `env`.
 */
export async function startServeProcess(providers, { heapMb = 2048, settings = {}, env = {} } = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'switchboard-serve-'));
  const mocks = Object.entries(providers);
  const values = {
    model: `${mocks[0][0]}/${mocks[0][1].model}`,
    providers: Object.fromEntries(mocks.map(([id, mock]) => [id, mock.entry])),
    ...settings,
  };
  const file = join(folder, 'settings.json');
  const prefixed = Object.entries(values).map(([name, value]) => [`switchboard.${name}`, value]);
  await writeFile(file, JSON.stringify(Object.fromEntries(prefixed)));
  const keys = Object.fromEntries(mocks.map(([id, mock]) => [`SWITCHBOARD_KEY_${id.toUpperCase()}`, mock.key]));
  const child = fork(SERVE, ['--settings', file, '--port', '0', '--state', join(folder, 'state')], {
    execArgv: [`--max-old-space-size=${heapMb}`, '--expose-gc', '--require', PROBE],
    env: { SystemRoot: process.env.SystemRoot, HOME: folder, SWITCHBOARD_TOKEN: TOKEN, ...keys, ...env },
    silent: true,
  });
  const gateway = new ServeProcess(child, folder);
  gateway.port = Number(await until(() => /127\.0\.0\.1:(\d+)/.exec(gateway.output)?.[1], 'dist/serve.js to listen'));
  return gateway;
}

class ServeProcess extends GatewayClient {
  /** Everything that it has logged. */
  output = '';

  constructor(
    readonly child,
    readonly folder,
  ) {
    super(0, TOKEN);
    this.exited = once(child, 'exit');
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (chunk) => {
        this.output += chunk;
      });
    }
  }

  /** `{ cpuMs, peakMb, heldMb, sockets, timers }`. `heldMb` is what survives a collection; idle sockets do not count. */
  async usage() {
    this.child.send('usage');
    const [usage] = await once(this.child, 'message');
    return usage;
  }

  async close() {
    this.child.kill('SIGKILL');
    await this.exited;
    await rm(this.folder, { recursive: true, force: true });
  }
}

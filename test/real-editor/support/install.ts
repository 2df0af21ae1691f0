import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const CODE_SERVER_VERSION = '4.114.0';
const CACHE = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'switchboard-test');

export type Install = { kind: 'desktop'; executable: string } | { kind: 'code-server'; node: string; entry: string };

export const run = promisify(execFile);

export const findOnPath = (...names: string[]) =>
  names.flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((dir) => join(dir, name))).find(existsSync);

let found: Promise<Install> | undefined;

/**
 * The editor to test in, downloaded on first use. `SWITCHBOARD_TEST_EDITOR` overrules the choice:
 * `desktop`, `code-server`, a code-server version on conda-forge, or the folder that a code-server is installed in.
 */
export function findEditor(): Promise<Install> {
  found ??= choose(process.env.SWITCHBOARD_TEST_EDITOR);
  return found;
}

async function choose(wanted?: string): Promise<Install> {
  if (wanted === 'desktop') return downloadDesktop();
  if (wanted === 'code-server') return installCodeServer(CODE_SERVER_VERSION);
  if (wanted) return /^\d+\.\d+\.\d+$/.test(wanted) ? installCodeServer(wanted) : codeServerIn(wanted);
  if (process.platform !== 'linux' || process.env.DISPLAY || process.env.WAYLAND_DISPLAY) {
    try {
      return await downloadDesktop();
    } catch (error) {
      console.warn(`Desktop VS Code could not be downloaded (${error.message}). Using code-server.`);
    }
  }
  return installCodeServer(CODE_SERVER_VERSION);
}

async function downloadDesktop(): Promise<Install> {
  const { downloadAndUnzipVSCode } = await import('@vscode/test-electron');
  return { kind: 'desktop', executable: await downloadAndUnzipVSCode({ cachePath: CACHE, timeout: 5000 }) };
}

async function installCodeServer(version: string): Promise<Install> {
  const prefix = join(CACHE, `code-server-${version}`);
  const finished = join(prefix, 'installed');
  if (!existsSync(finished)) {
    if (!findOnPath('micromamba')) {
      throw new Error(
        'code-server is installed with micromamba, which is not on PATH. Install micromamba, or set ' +
          'SWITCHBOARD_TEST_EDITOR to the folder of a code-server that you already have.',
      );
    }
    console.log(`Installing code-server ${version} in ${prefix}`);
    await rm(prefix, { recursive: true, force: true });
    await mkdir(CACHE, { recursive: true });
    const source = ['--override-channels', '--channel', 'conda-forge', `code-server=${version}`];
    await run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...source]);
    await writeFile(finished, '');
  }
  return codeServerIn(prefix);
}

/** Knows conda's layout, npm's, and that of the release archives. Their launch scripts mangle arguments. */
function codeServerIn(folder: string): Install {
  const first = (...paths: string[]) => paths.map((path) => join(folder, path)).find(existsSync);
  const entry = first(...['share/code-server', 'node_modules/code-server', '.'].map((at) => `${at}/out/node/entry.js`));
  if (!entry) throw new Error(`No code-server is installed in ${folder}.`);
  return { kind: 'code-server', entry, node: first('bin/node', 'lib/node') ?? process.execPath };
}

import { mkdir, mkdtemp, readdir, readFile, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { configPath } from '../../../src/codex/home.ts';
import { Presence } from '../../../src/codex/presence/index.ts';
import { writeLaunch } from '../../../src/codex/shim/launch.ts';
import { installShims } from '../../../src/codex/shim/scripts.ts';
import { TomlDocument } from '../../../src/codex/toml.ts';
import { readText } from '../../../src/platform/files.ts';

export const DIST = resolve(import.meta.dirname, '../../../dist');

/** A name that every kind of quoting has to survive. */
export const AWKWARD_NAME = "Zoë's 文件 $HOME";

export const readConfig = async (home) => new TomlDocument(await readText(configPath(home)));

/** The files under a folder that hold this text. */
export async function filesHolding(folder, text) {
  const files = (await readdir(folder, { recursive: true, withFileTypes: true })).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  const contents = await Promise.all(paths.map((path) => readFile(path).catch(() => '')));
  return paths.filter((_, index) => contents[index].includes(text));
}

export const terminalsOn = ({ port, token }, more = {}) => ({
  address: { port, token },
  choice: 'acme/one',
  forwardsLogin: false,
  ...more,
});

export const connectedTo = (address, more = {}) =>
  terminalsOn(address, { config: { sendsLogin: false, focusedAt: Date.now() }, ...more });

export async function scratchHome() {
  const root = await realpath(await mkdtemp(join(tmpdir(), 'switchboard-link-')));
  const home = join(root, AWKWARD_NAME);
  await mkdir(home);
  return { root, home, close: () => rm(root, { recursive: true, force: true, maxRetries: 5 }) };
}

/** What a window does for Codex, without an editor around it. */
export function openWindow(home, { editor = 'first' } = {}) {
  const presence = new Presence({ home, editor, distPath: DIST });
  async function close() {
    await presence.withdraw().catch(() => {});
    await presence.leave();
  }
  return Object.assign(presence, { close });
}

/** A window with a model chosen, and the folder that its terminals have first on PATH. */
export async function openTerminalWindow(root, home, desired, { editor = 'first' } = {}) {
  const shimFolder = join(root, `${AWKWARD_NAME} ${editor}`);
  await installShims(shimFolder, DIST, ['sh']);
  await writeLaunch(shimFolder, { home, editor, active: true });
  const window = openWindow(home, { editor });
  await window.set(desired);
  return Object.assign(window, { shimFolder, shim: join(shimFolder, 'codex') });
}

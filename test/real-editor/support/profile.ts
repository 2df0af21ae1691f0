import { appendFile, cp, mkdir, mkdtemp, readdir, readFile, realpath, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'jsonc-parser';
import { type Install, run } from './install.ts';

export const REPO = resolve(import.meta.dirname, '../../..');

const QUIET_EDITOR = {
  'chat.disableAIFeatures': true,
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'git.enabled': false,
  'telemetry.telemetryLevel': 'off',
  'terminal.integrated.defaultProfile.linux': 'bash',
  'terminal.integrated.enablePersistentSessions': false,
  // Terminal text is then in the DOM.
  'terminal.integrated.gpuAcceleration': 'off',
  'terminal.integrated.localEchoEnabled': 'off',
  'update.mode': 'none',
  'window.dialogStyle': 'custom',
  'workbench.enableExperiments': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.startupEditor': 'none',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
};

const QUIET_CODEX = `check_for_update_on_startup = false

[analytics]
enabled = false

[features]
plugins = false
`;

export interface ProfileOptions {
  /** User settings. */
  settings?: Record<string, unknown>;
  /** Added to the editor's environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Folders of unpacked extensions to install beside ours. */
  extensions?: string[];
  theme?: 'dark' | 'light' | 'high-contrast';
  /** Files to create, by path from the profile's root: `home/.bashrc`, `project/a.txt`. */
  files?: Record<string, string>;
  /** The package to install, or `false` for none. */
  vsix?: string | false;
  /** Keeps the extension from activating at start-up, so that a test can watch it do so. */
  dormant?: boolean;
}

const THEMES = {
  dark: 'Default Dark Modern',
  light: 'Default Light Modern',
  'high-contrast': 'Default High Contrast',
};

export type Profile = Awaited<ReturnType<typeof createProfile>>;

/** A throwaway home, Codex home, project folder and editor profile, with the packaged extension installed. */
export async function createProfile(install: Install, options: ProfileOptions = {}) {
  const root = await realpath(await mkdtemp(join(tmpdir(), 'sb-')));
  const [home, project, userData, extensions, hosts] = ['home', 'project', 'data', 'extensions', 'hosts'].map((name) =>
    join(root, name),
  );
  const codexHome = join(home, '.codex');
  const settingsFile = join(userData, 'User/settings.json');
  for (const folder of [project, extensions, hosts, join(root, 'tmp')]) await mkdir(folder);

  async function write(path: string, text: string) {
    await mkdir(dirname(resolve(root, path)), { recursive: true });
    await writeFile(resolve(root, path), text);
  }
  /** Spares Codex's question about these folders. */
  function trust(...folders: string[]) {
    const tables = folders.map((folder) => `\n[projects.'${folder}']\ntrust_level = "trusted"\n`);
    return appendFile(join(codexHome, 'config.toml'), tables.join(''));
  }
  const readSettings = async () => parse(await readFile(settingsFile, 'utf8'));
  const writeSettings = (settings) => write(settingsFile, JSON.stringify(settings, null, 2));

  await writeSettings({
    ...QUIET_EDITOR,
    'workbench.colorTheme': THEMES[options.theme ?? 'dark'],
    ...options.settings,
  });
  await write(join(codexHome, 'config.toml'), QUIET_CODEX);
  await trust(project);
  for (const [path, text] of Object.entries(options.files ?? {})) await write(path, text);
  for (const [index, folder] of (options.extensions ?? []).entries()) {
    await cp(folder, join(extensions, `extra-${index}`), { recursive: true });
  }

  const env = { ...isolatedEnv(home), CODEX_HOME: codexHome, SWITCHBOARD_TEST_HOSTS: hosts, ...options.env };
  const args = ['--user-data-dir', userData, '--extensions-dir', extensions];
  const vsix = options.vsix ?? process.env.SWITCHBOARD_TEST_VSIX ?? join(REPO, 'dist/switchboard.vsix');
  if (vsix) {
    await cp(vsix, join(root, 'switchboard.vsix'));
    await runCli(install, [...args, '--install-extension', join(root, 'switchboard.vsix')], env);
  }
  const name = (await readdir(extensions)).find((folder) => folder.startsWith('switchboard.switchboard-'));
  const installed = name && join(extensions, name);
  if (options.dormant) {
    const manifest = JSON.parse(await readFile(join(installed, 'package.json'), 'utf8'));
    await write(join(installed, 'package.json'), JSON.stringify({ ...manifest, activationEvents: [] }));
  }

  return {
    /** The folder that the package was unpacked to. */
    installed,
    trust,
    ...{ root, home, codexHome, project, userData, extensions, hosts, settingsFile, env, args, write, readSettings },
    /** The extension's `globalStorageUri`. */
    stateDir: join(userData, 'User/globalStorage/switchboard.switchboard'),
    /** Edits the settings file; `undefined` removes a setting. code-server's open windows do not notice. */
    updateSettings: async (changes) => writeSettings({ ...(await readSettings()), ...changes }),
  };
}

/** Inherits no key, proxy or editor variable. */
function isolatedEnv(home: string) {
  const inherited = /^(LANG|TE?MP|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR|SystemRoot|ComSpec|PATHEXT)$/i;
  return {
    LANG: 'C.UTF-8',
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => inherited.test(name))),
    HOME: home,
    USERPROFILE: home,
    // Codex will not set up its helpers in a home that lies inside the temporary folder.
    TMPDIR: join(home, '../tmp'),
    SHELL: '/bin/bash',
    PATH: [join(REPO, 'node_modules/.bin'), process.env.PATH].join(delimiter),
    // Keeps this PATH: the editor would otherwise ask a login shell for one.
    VSCODE_CLI: '1',
    EXTENSIONS_GALLERY: '{}',
  };
}

async function runCli(install: Install, args: string[], env) {
  if (install.kind === 'code-server') return run(install.node, [install.entry, ...args], { env });
  const { resolveCliPathFromVSCodeExecutablePath } = await import('@vscode/test-electron');
  const cli = resolveCliPathFromVSCodeExecutablePath(install.executable);
  if (process.platform !== 'win32') return run(cli, args, { env });
  return run([cli, ...args].map((word) => `"${word}"`).join(' '), { env, shell: true });
}

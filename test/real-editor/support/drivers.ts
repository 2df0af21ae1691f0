import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { _electron, chromium, type Page } from 'playwright-core';
import { until } from '../../support/loopback.ts';
import { findOnPath, type Install } from './install.ts';
import type { Profile } from './profile.ts';

export const DESKTOP_FLAGS = [
  '--skip-welcome',
  '--skip-release-notes',
  // A throwaway home has no keychain.
  '--password-store=basic',
  '--use-mock-keychain',
  // An unpacked download lacks the setuid helper that the sandbox needs.
  ...(process.platform === 'linux' ? ['--no-sandbox'] : []),
];

/** A running editor of either kind. */
export interface Driver {
  /** Opens a window on a folder or a `.code-workspace` file. */
  open(path: string, payload?: Record<string, string>): Promise<Page>;
  shutDownWindow(page: Page): Promise<void>;
  stop(): Promise<void>;
}

export async function startCodeServer({ node, entry }, profile: Profile, flags: string[] = [], port = 0) {
  const quiet = ['--disable-telemetry', '--disable-update-check', '--disable-getting-started-override'];
  const args = [entry, ...profile.args, '--bind-addr', `127.0.0.1:${port}`, ...quiet, ...flags];
  // Its terminals would otherwise be open to every user of this machine.
  const password = randomBytes(9).toString('hex');
  const env = { ...profile.env, PASSWORD: password };
  const server = spawn(node, args, { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(server, 'exit');
  let output = '';
  for (const stream of [server.stdout, server.stderr]) stream.on('data', (text) => (output += text));
  const kill = () => {
    try {
      process.kill(-server.pid, 'SIGKILL');
    } catch {
      // The whole group has gone already.
    }
  };
  process.once('exit', kill);
  const origin = await until(
    () => {
      if (server.exitCode !== null) throw new Error(`code-server ended:\n${output}`);
      return /listening on (http:\/\/[\d.:]+)/.exec(output)?.[1];
    },
    'code-server to listen',
    60_000,
  );
  return {
    origin,
    password,
    async stop() {
      process.off('exit', kill);
      kill();
      await exited;
    },
  };
}

// Secrets are kept in the browser under the server's origin, so a restart needs the same port.
const ports = new WeakMap<Profile, number>();

async function driveCodeServer(install, profile: Profile, flags: string[]): Promise<Driver> {
  const executablePath = findOnPath('chromium', 'chromium-browser', 'google-chrome');
  if (!executablePath) throw new Error('The editor tests need Chromium on PATH.');
  // Newer versions ignore a window's payload without this option, and older ones refuse to start with it.
  const cli = await readFile(join(install.entry, '../cli.js'), 'utf8');
  const payloads = cli.includes('vscode-option') ? ['--vscode-option', 'enable-smoke-test-driver'] : [];
  const server = await startCodeServer(install, profile, [...payloads, ...flags], ports.get(profile));
  const { host, port } = new URL(server.origin);
  ports.set(profile, Number(port));
  const browser = await chromium.launchPersistentContext(join(profile.root, 'browser'), {
    executablePath,
    viewport: { width: 1280, height: 800 },
    permissions: ['clipboard-read', 'clipboard-write'],
    args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  await browser.request.post(`${server.origin}/login`, { form: { password: server.password }, maxRedirects: 0 });
  return {
    async open(path, payload = {}) {
      const remote = Object.entries(payload).map(([name, file]) => [name, `vscode-remote://${host}${file}`]);
      const query = { [path.endsWith('.code-workspace') ? 'workspace' : 'folder']: path };
      if (remote.length) query.payload = JSON.stringify(remote);
      const page = await browser.newPage();
      page.on('dialog', (dialog) => dialog.accept());
      const search = String(new URLSearchParams(query)).replaceAll('+', '%20');
      await page.goto(`${server.origin}/?${search}`, { timeout: 120_000 });
      return page;
    },
    async shutDownWindow(page) {
      // A page that is closed outright says no goodbye, and the server keeps its extension host for hours.
      await page.evaluate(() => void dispatchEvent(new Event('pagehide')));
    },
    async stop() {
      await browser.close();
      await server.stop();
    },
  };
}

function driveDesktop({ executable }, profile: Profile, flags: string[]): Driver {
  const args = [...profile.args, ...DESKTOP_FLAGS, ...flags];
  let app;
  return {
    async open(path) {
      if (app) {
        spawn(executable, [...args, '--new-window', path], { env: profile.env, stdio: 'ignore' });
        return app.waitForEvent('window');
      }
      app = await _electron.launch({ executablePath: executable, args: [...args, path], env: profile.env });
      return app.firstWindow();
    },
    shutDownWindow: (page) => page.close({ runBeforeUnload: true }),
    stop: async () => app?.close(),
  };
}

export async function startDriver(install: Install, profile: Profile, askForTrust = false): Promise<Driver> {
  const flags = askForTrust ? [] : ['--disable-workspace-trust'];
  return install.kind === 'desktop' ? driveDesktop(install, profile, flags) : driveCodeServer(install, profile, flags);
}

import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import { LAUNCH_FILE, type Launch } from '../../codex/shim/launch.ts';
import { installShims } from '../../codex/shim/scripts.ts';
import { isExecutable, readStored } from '../../platform/files.ts';

const IS_WINDOWS = process.platform === 'win32';
const SCRIPT = IS_WINDOWS ? 'codex.cmd' : 'codex';
const SHIM_LIMIT_MS = 30_000;

/** PowerShell prefers `codex.ps1` to `codex.cmd` even when its policy then refuses to run it. */
async function powershellRunsScripts(): Promise<boolean> {
  const args = ['-NoProfile', '-NonInteractive', '-Command', 'Get-ExecutionPolicy'];
  const result = await promisify(execFile)('powershell.exe', args, { windowsHide: true }).catch(() => undefined);
  return /^(RemoteSigned|Unrestricted|Bypass)/.test(result?.stdout ?? '');
}

export async function prepareTerminals(shimFolder: string, distPath: string): Promise<void> {
  await installShims(shimFolder, distPath, IS_WINDOWS ? ['sh', 'cmd'] : ['sh']);
  if (IS_WINDOWS && (await powershellRunsScripts())) await installShims(shimFolder, distPath, ['powershell']);
}

/** Has the shim plan a start of Codex, as in a terminal. It complains when it finds no window, or anything else amiss. */
export async function shimProblem(shimFolder: string, isActive: boolean): Promise<string | undefined> {
  const [script, shim] = [join(shimFolder, SCRIPT), join(shimFolder, 'shim.js')];
  const launch = await readStored<Launch>(join(shimFolder, LAUNCH_FILE));
  const broken = vscode.l10n.t('The shim in {0} is missing or out of date. Reload the window.', shimFolder);
  if (!!launch?.active !== isActive || !(await isExecutable(script))) return broken;
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: '1', NODE_OPTIONS: '' };
  return new Promise((resolve) =>
    execFile(process.execPath, [shim, 'sh'], { env, timeout: SHIM_LIMIT_MS, windowsHide: true }, (error, _, stderr) =>
      resolve(/^Switchboard: (.*)/m.exec(stderr)?.[1] ?? (error ? broken : undefined)),
    ),
  );
}

/** The shim is the terminal's program, so no alias, rc file or PATH can come between. */
export function openCodexTerminal(shimFolder: string): void {
  const shellPath = join(shimFolder, SCRIPT);
  vscode.window.createTerminal({ name: 'Codex', shellPath, isTransient: true }).show();
}

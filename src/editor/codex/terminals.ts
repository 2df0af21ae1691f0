import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';
import { installShims } from '../../codex/shim-scripts.ts';

const IS_WINDOWS = process.platform === 'win32';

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

/** The shim is the terminal's program, so no alias, rc file or PATH can come between. */
export function openCodexTerminal(shimFolder: string): void {
  const shellPath = join(shimFolder, IS_WINDOWS ? 'codex.cmd' : 'codex');
  vscode.window.createTerminal({ name: 'Codex', shellPath, isTransient: true }).show();
}

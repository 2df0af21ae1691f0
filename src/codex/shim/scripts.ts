import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { claim, editFile } from '../../platform/files.ts';
import { LAUNCH_FILE, LOCKS_MARKER } from './launch.ts';

// shim.js decides, and prints variables. Each script then starts Codex itself, so that the arguments, the terminal,
// signals and the exit code never pass through Node. If the editor's Node has gone, it starts the next `codex` on PATH,
// unless there are locks, which it then cannot check.

const CANNOT_CHECK_LOCKS =
  'Switchboard: Codex was not started, because local-only folders cannot be checked. Open the editor, or run Codex by its full path.';

export type Shell = 'sh' | 'cmd' | 'powershell';

export const shQuote = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;
const powershellQuote = (text: string): string => `'${text.replace(/['\u2018-\u201b]/g, '$&$&')}'`;
const cmdQuote = (text: string): string => `"${text.replaceAll('%', '%%')}"`;

const shScript = (node: string, shim: string): string => `#!/bin/sh
node=${shQuote(node)}
shim=${shQuote(shim)}
if [ -x "$node" ] && [ -f "$shim" ]; then
  plan=$(NODE_OPTIONS= ELECTRON_RUN_AS_NODE=1 "$node" "$shim" sh "$@" </dev/null) || exit
  eval "$plan"
  exec "$SWITCHBOARD_CODEX" $SWITCHBOARD_FLAGS "$@"
fi
if [ -f "\${shim%shim.js}${LOCKS_MARKER}" ]; then
  echo '${CANNOT_CHECK_LOCKS}' >&2
  exit 1
fi
set -f
IFS=:
rest=
for folder in $PATH; do
  [ -f "$folder/${LAUNCH_FILE}" ] || rest=$rest:$folder
done
PATH=\${rest#:}
exec codex "$@"
`;

// Under code page 65001 cmd reads this file and the plan as UTF-8.
const cmdScript = (node: string): string =>
  `@echo off
setlocal DisableDelayedExpansion
for /f "tokens=2 delims=:." %%c in ('chcp') do set "SWITCHBOARD_PAGE=%%c"
chcp 65001 >nul <nul
set "SWITCHBOARD_CODEX="
set "SWITCHBOARD_FLAGS="
set "SWITCHBOARD_PLAN=%TEMP%\\switchboard-%RANDOM%-%TIME::=%.txt"
if not exist ${cmdQuote(node)} goto plain
setlocal
set "NODE_OPTIONS="
set "ELECTRON_RUN_AS_NODE=1"
${cmdQuote(node)} "%~dp0shim.js" cmd %* >"%SWITCHBOARD_PLAN%" <nul
endlocal
for /f "usebackq delims=" %%v in ("%SWITCHBOARD_PLAN%") do set "%%v"
del "%SWITCHBOARD_PLAN%"
goto start
:plain
if exist "%~dp0${LOCKS_MARKER}" (echo ${CANNOT_CHECK_LOCKS} 1>&2& goto start)
for /f "delims=" %%f in ('where $PATH:codex.exe $PATH:codex.cmd') do if not defined SWITCHBOARD_CODEX if not exist "%%~dpf${LAUNCH_FILE}" set "SWITCHBOARD_CODEX=%%f"
:start
chcp %SWITCHBOARD_PAGE% >nul <nul
if not defined SWITCHBOARD_CODEX exit /b 1
"%SWITCHBOARD_CODEX%" %SWITCHBOARD_FLAGS% %*
`.replaceAll('\n', '\r\n');

// A script shares its caller's environment, so every variable is put back. Windows PowerShell needs the byte-order mark.
const powershellScript = (node: string): string => `\uFEFF$node = ${powershellQuote(node)}
$saved = @{}
'NODE_OPTIONS', 'ELECTRON_RUN_AS_NODE', 'NO_PROXY', 'PATH' | ForEach-Object { $saved[$_] = [Environment]::GetEnvironmentVariable($_) }
function Restore-Environment { $saved.Keys | ForEach-Object { Set-Item "Env:$_" $saved[$_] } }
try {
  if (Test-Path -LiteralPath $node) {
    $env:NODE_OPTIONS = $null
    $env:ELECTRON_RUN_AS_NODE = '1'
    $json = & $node (Join-Path $PSScriptRoot 'shim.js') powershell @args | Out-String
    if ($LASTEXITCODE) { exit $LASTEXITCODE }
    Restore-Environment
    $plan = ConvertFrom-Json $json
    $plan.env.PSObject.Properties | ForEach-Object { Set-Item "Env:$($_.Name)" $_.Value }
    $codex = $plan.file
    $words = @($plan.flags) + $args
  } elseif (Test-Path -LiteralPath (Join-Path $PSScriptRoot '${LOCKS_MARKER}')) {
    [Console]::Error.WriteLine('${CANNOT_CHECK_LOCKS}')
    exit 1
  } else {
    $isPlain = { $_.Path -and -not (Test-Path -LiteralPath (Join-Path (Split-Path $_.Path) '${LAUNCH_FILE}')) }
    $codex = Get-Command codex -All | Where-Object $isPlain | Select-Object -First 1
    $words = $args
  }
  if ($MyInvocation.ExpectingInput) { $input | & $codex @words } else { & $codex @words }
  exit $LASTEXITCODE
} finally {
  Restore-Environment
}
`;

/** Fills the folder that goes on PATH. It holds a copy of shim.js, so that terminals outlive an update of ours. */
export async function installShims(folder: string, distPath: string, shells: Shell[]): Promise<void> {
  await claim(join(folder, LAUNCH_FILE));
  const shim = join(folder, 'shim.js');
  const source = await readFile(join(distPath, 'shim.js'), 'utf8');
  // The package file stops Node from reading the shim as a module because of some folder above it.
  await Promise.all([editFile(shim, () => source), editFile(join(folder, 'package.json'), () => '{}\n')]);
  const scripts = {
    sh: ['codex', shScript(process.execPath, shim)],
    cmd: ['codex.cmd', cmdScript(process.execPath)],
    powershell: ['codex.ps1', powershellScript(process.execPath)],
  } as const;
  await Promise.all(shells.map((shell) => editFile(join(folder, scripts[shell][0]), () => scripts[shell][1], 0o700)));
}

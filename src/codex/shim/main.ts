// Run by the scripts of scripts.ts as `shim.js SHELL ...arguments`. Prints how to start Codex.
import { existsSync } from 'node:fs';
import { messageOf } from '../../core/errors.ts';
import { type Plan, planLaunch } from './plan.ts';
import { type Shell, shQuote } from './scripts.ts';

/** npm puts a script for each shell beside `codex.cmd`. Those pass on arguments that a batch file would mangle. */
function sibling(file: string, extension: string): string {
  const script = file.replace(/\.cmd$/, extension);
  return existsSync(script) ? script : file;
}

const PRINTERS: Record<Shell, (plan: Plan) => string[]> = {
  sh: ({ file, flags, env }) => [
    `SWITCHBOARD_CODEX=${shQuote(sibling(file, ''))}`,
    `SWITCHBOARD_FLAGS=${shQuote(flags.join(' '))}`,
    ...Object.entries(env).map(([name, value]) => `export ${name}=${shQuote(value)}`),
  ],
  cmd: ({ file, flags, env }) =>
    Object.entries({ ...env, SWITCHBOARD_CODEX: file, SWITCHBOARD_FLAGS: flags.join(' ') }).map((pair) =>
      pair.join('='),
    ),
  // Escaped down to ASCII, because PowerShell decodes output in the console's code page.
  powershell: (plan) => [
    JSON.stringify({ ...plan, file: sibling(plan.file, '.ps1') }).replace(
      /[^ -~]/g,
      (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
    ),
  ],
};

const [shell, ...args] = process.argv.slice(2);
const warn = (message: string) => process.stderr.write(`Switchboard: ${message}\n`);

planLaunch(__dirname, args, warn).then(
  (plan) => process.stdout.write(`${PRINTERS[shell as Shell](plan).join('\n')}\n`),
  (error) => {
    warn(messageOf(error));
    process.exitCode = 1;
  },
);

import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join, resolve as resolvePath } from 'node:path';

const TIME_LIMIT_MS = 30_000;
const MAX_OUTPUT_BYTES = 64 * 1024;
/** A program may leave an agent behind, which keeps the pipe open. */
const DRAIN_MS = 200;
const IS_WINDOWS = process.platform === 'win32';

/** Its message completes a sentence about the program, and holds nothing that the program printed. */
export class CommandFailure extends Error {}

export class CommandMissing extends CommandFailure {}

/**
 * Runs a program with no shell, in the home folder so that no repository can supply it, and gives its output.
 * `env` has variables to set, unless the user has.
 */
export function runForOutput(
  command: readonly string[],
  { env = {}, timeLimitMs = TIME_LIMIT_MS } = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = start(command, env);
    const chunks: Buffer[] = [];
    let size = 0;
    let timer = setTimeout(() => stop(`did not finish within ${timeLimitMs / 1000} seconds`), timeLimitMs);
    const settle = (failure?: CommandFailure) => {
      clearTimeout(timer);
      child.stdout?.destroy();
      if (failure) reject(failure);
      else resolve(Buffer.concat(chunks).toString());
    };
    const stop = (fault: string) => {
      kill(child);
      settle(new CommandFailure(fault));
    };
    child.stdout?.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_OUTPUT_BYTES) stop(`printed more than ${MAX_OUTPUT_BYTES / 1024} KB`);
      else chunks.push(chunk);
    });
    child.on('error', (error) => settle(notStarted(error)));
    child.on('exit', (code, signal) => {
      if (code !== 0) return settle(new CommandFailure(`failed (${signal ?? `exit code ${code}`})`));
      clearTimeout(timer);
      timer = setTimeout(() => setImmediate(settle), DRAIN_MS);
    });
    child.on('close', () => settle());
  });
}

function notStarted(cause: unknown): CommandFailure {
  const { code } = cause as NodeJS.ErrnoException;
  if (code === 'ENOENT') return new CommandMissing('was not found', { cause });
  return new CommandFailure(`could not be started (${code})`, { cause });
}

function start([program = '', ...args]: readonly string[], defaults: NodeJS.ProcessEnv): ChildProcess {
  const home = homedir();
  const file = /^~[\\/]/.test(program) ? join(home, program.slice(2)) : program;
  const batchFile = IS_WINDOWS ? findBatchFile(file, home) : undefined;
  const [name, words] = batchFile ? [batchLine([batchFile, ...args]), []] : [file, args];
  try {
    return spawn(name, words, {
      cwd: existsSync(home) ? home : undefined,
      // The gateway's own variables hold other providers' keys.
      env: Object.fromEntries(
        Object.entries({ ...defaults, ...process.env }).filter(([name]) => !name.startsWith('SWITCHBOARD_')),
      ),
      stdio: ['ignore', 'pipe', 'ignore'],
      // In a group of its own it has no terminal to ask at, and can be ended with its children.
      detached: !IS_WINDOWS,
      shell: batchFile !== undefined,
      windowsHide: true,
    });
  } catch (error) {
    throw notStarted(error);
  }
}

function kill(child: ChildProcess): void {
  try {
    if (IS_WINDOWS || !child.pid) child.kill();
    else process.kill(-child.pid, 'SIGKILL');
  } catch {
    // It has just ended.
  }
}

/** On Windows `gcloud` and `az` are batch files, which only cmd can run. */
function findBatchFile(program: string, home: string): string | undefined {
  const folders = /[\\/]/.test(program) ? [home] : (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const names = /\.(exe|cmd|bat)$/i.test(program) ? [program] : ['.exe', '.cmd', '.bat'].map((end) => program + end);
  const found = folders.flatMap((folder) => names.map((name) => resolvePath(folder, name))).find(existsSync);
  return found && /\.(cmd|bat)$/i.test(found) ? found : undefined;
}

/** Between quotes cmd leaves every character alone but these, which no quoting makes safe. */
export function batchLine(words: readonly string[]): string {
  if (words.some((word) => /["%!\r\n]/.test(word))) {
    throw new CommandFailure('is a batch file, whose arguments cannot hold a quote, % or !');
  }
  return words.map((word) => `"${word.replace(/\\+$/, '$&$&')}"`).join(' ');
}

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { access, readdir } from 'node:fs/promises';
import { delimiter, isAbsolute, join } from 'node:path';
import { addAbortSignal } from 'node:stream';
import { text } from 'node:stream/consumers';
import { asObject, asObjects, tryParseJson } from '../core/json.ts';
import type { CatalogEntry } from '../core/provider/index.ts';
import { isExecutable } from '../platform/files.ts';
import { LAUNCH_FILE } from './shim/launch.ts';

export const INSTALL_COMMAND = 'npm install -g @openai/codex';

const IS_WINDOWS = process.platform === 'win32';
const FILE_NAMES = IS_WINDOWS ? ['codex.exe', 'codex.cmd'] : ['codex'];
const TIME_LIMIT_MS = 15_000;

export type Login = 'chatgpt' | 'other' | 'none';

export const isAtLeast = (version: string, oldest: string): boolean =>
  version.localeCompare(oldest, 'en', { numeric: true }) >= 0;

/** PATH without the shims of this and any other editor. */
export async function pathWithoutShims(): Promise<string> {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const checks = await Promise.allSettled(folders.map((folder) => access(join(folder, LAUNCH_FILE))));
  return folders.filter((_, index) => checks[index]?.status === 'rejected').join(delimiter);
}

async function findIn(folders: string[]): Promise<string | undefined> {
  const files = folders.flatMap((folder) => FILE_NAMES.map((name) => join(folder, name)));
  const found = await Promise.all(files.map(isExecutable));
  return files[found.indexOf(true)];
}

/** The Codex extension keeps its Codex in `bin/<system>-<processor>`. */
async function findBundled(extensionPath: string): Promise<string | undefined> {
  const system = { win32: /^win/, darwin: /^(macos|darwin)/ }[process.platform as string] ?? /^linux/;
  const processor = process.arch === 'arm64' ? /(aarch|arm)64$/ : /x(86_)?64$/;
  const names = await readdir(join(extensionPath, 'bin')).catch(() => []);
  const matching = names.filter((name) => system.test(name) && processor.test(name));
  return findIn(matching.map((name) => join(extensionPath, 'bin', name)));
}

/** The Codex on PATH, else the Codex extension's own. A relative folder on PATH could be a repository's, so is skipped. */
export async function findCodex(codexExtensionPath?: string): Promise<CodexCli | undefined> {
  const path = await pathWithoutShims();
  const onPath = await findIn(path.split(delimiter).filter(isAbsolute));
  const file = onPath ?? (codexExtensionPath && (await findBundled(codexExtensionPath)));
  return file ? new CodexCli(file, path) : undefined;
}

/** An installed Codex. */
export class CodexCli {
  constructor(
    readonly file: string,
    /** The PATH to run it with: a version manager's wrapper may look `codex` up again. */
    readonly path: string,
    private readonly timeLimitMs = TIME_LIMIT_MS,
  ) {}

  async version(): Promise<string | undefined> {
    return /\d+\.\d+\.\S+/.exec((await this.run('--version')).stdout)?.[0];
  }

  async help(): Promise<string> {
    return (await this.run('--help')).stdout;
  }

  /** Also true of the commands that the help leaves out. */
  async hasCommand(word: string): Promise<boolean> {
    return /^[a-z][a-z\d-]*$/.test(word) && (await this.run('help', word)).ok;
  }

  async login(): Promise<Login> {
    const { ok, stdout, stderr } = await this.run('login', 'status');
    if (!ok) return 'none';
    return /^Logged in using ChatGPT/m.test(stdout + stderr) ? 'chatgpt' : 'other';
  }

  async bundledEntries(): Promise<CatalogEntry[]> {
    const { stdout } = await this.run('debug', 'models', '--bundled');
    const entries = asObjects(asObject(tryParseJson(stdout)).models);
    return entries.filter((entry): entry is CatalogEntry => typeof entry.slug === 'string');
  }

  /** What plain Codex runs when its config names no model. */
  async defaultModel(): Promise<string | undefined> {
    return (await this.bundledEntries()).find(({ visibility }) => visibility === 'list')?.slug;
  }

  /** A Codex that cannot be started, or hangs, reads as one that failed and printed nothing. */
  private async run(...args: string[]): Promise<{ ok: boolean; stdout: string; stderr: string }> {
    try {
      const child = this.start(args);
      child.stdin.end();
      // A wrapper's own child can keep the pipes open after the wrapper has gone.
      const read = (pipe: typeof child.stdout) => text(addAbortSignal(AbortSignal.timeout(this.timeLimitMs), pipe));
      const [[code], stdout, stderr] = await Promise.all([
        once(child, 'close'),
        read(child.stdout),
        read(child.stderr),
      ]);
      return { ok: code === 0, stdout, stderr };
    } catch {
      return { ok: false, stdout: '', stderr: '' };
    }
  }

  start(args: string[]): ChildProcessWithoutNullStreams {
    const env = IS_WINDOWS ? process.env : { ...process.env, PATH: this.path };
    // Node runs a batch file only through a shell. The arguments are plain words.
    const shell = this.file.endsWith('.cmd');
    const [file, words] = shell ? [[`"${this.file}"`, ...args].join(' '), []] : [this.file, args];
    return spawn(file, words, { env, shell, signal: AbortSignal.timeout(this.timeLimitMs), windowsHide: true }).on(
      'error',
      () => {},
    );
  }
}

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { until } from '../loopback.ts';

const POLL_MS = 100;

export const findProgram = (name) =>
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);

export const PWSH = process.env.SWITCHBOARD_TEST_PWSH ?? findProgram('pwsh');
export const PWSH_ENV = { POWERSHELL_TELEMETRY_OPTOUT: '1', POWERSHELL_UPDATECHECK: 'Off' };

/** Runs a program to its end. */
export async function runProgram(file, args, { input = '', ...options }) {
  const child = spawn(file, args, options);
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [code, signal]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'exit'),
  ]);
  return { stdout, stderr, code, signal };
}

/** An interactive shell in a private tmux server. */
export async function startTerminal(socket, { cwd, env }) {
  const options = { cwd, env: { ...env, LANG: 'C.UTF-8', TERM: 'xterm-256color', PS1: 'ready> ' } };
  const tmux = async (...args) => (await promisify(execFile)('tmux', ['-S', socket, ...args], options)).stdout;
  await tmux('-f', '/dev/null', 'new-session', '-d', '-x', '160', '-y', '50', 'bash', '--norc', '--noprofile');

  async function screen(pattern, meanwhile = () => {}) {
    let shown = '';
    const isShown = async () => {
      shown = await tmux('capture-pane', '-p');
      if (typeof pattern === 'string' ? shown.includes(pattern) : pattern.test(shown)) return true;
      await sleep(POLL_MS);
      await meanwhile();
    };
    await until(isShown, pattern).catch((error) => failWithScreen(error, shown));
    return shown;
  }
  await screen('ready>');
  return {
    screen,
    press: (...keys) => tmux('send-keys', ...keys),
    /** Pastes a line, which keeps Codex from taking the Enter as part of a burst of keys. */
    async enter(line, answer = undefined) {
      await tmux('set-buffer', line, ';', 'paste-buffer', '-p');
      await screen(line);
      await tmux('send-keys', 'Enter');
      // Codex ignores Enter while it is opening a thread.
      if (answer) await screen(answer, () => tmux('send-keys', 'Enter'));
    },
    close: () => tmux('kill-server'),
  };
}

function failWithScreen(error, shown) {
  throw new Error(`${error.message}. The terminal shows:\n${shown.trimEnd()}`);
}

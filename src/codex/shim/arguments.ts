import { resolve } from 'node:path';
import type { ThreadQuery } from './threads.ts';

/** Commands that run a model on a profile. Without a command Codex starts its TUI. */
const SESSION_COMMANDS = ['exec', 'e', 'review', 'resume', 'fork'];
/** Any command that is not listed here or above is taken to run a model, so that a new one cannot leave a lock. */
const NO_MODEL_COMMANDS =
  /^(a|apply|archive|completion|debug|delete|doctor|execpolicy|features|help|log(in|out)|mcp|migrate-.+|plugin|sandbox|unarchive|update)$/;
const NO_MODEL_FLAGS = /^(-[hV]|--(help|version)$)/;
/** With these the user picks the provider. */
const OWN_WAY_FLAGS = /^(-p|--(profile|oss|remote|cloud|ignore-user-config)(?==|$))/;
const OWN_PROVIDER = /^(-c|--config)[= ]?\s*(model_provider|model_providers(\.switchboard(\.base_url)?)?)\s*=/;
const THREAD_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export interface Invocation {
  /** A first word that is no session's command. Unless `isListed`, it may be a prompt. */
  command?: { name: string; isListed: boolean; runsModel: boolean };
  asksForHelp: boolean;
  /** The flag with which the user goes around the gateway. */
  ownWay?: string;
  reopens?: {
    /** The threads that a `resume` or `fork` is asked to open. */
    threads: ThreadQuery;
    isFork: boolean;
    /** What the picker, if there is one, offers when it is switched to all folders and to archived threads. */
    offered?: ThreadQuery[];
  };
  isInteractive: boolean;
  hasNoDaemon: boolean;
  /** Whether `-m` names one of our `provider/model` slugs. */
  namesSlug: boolean;
  /** Where Codex is told to work. */
  folders: string[];
}

/** Reads a command line by the installed Codex's own `--help`, so that new commands and flags need no release. */
export function readInvocation(args: string[], help: string): Invocation {
  const flagsLike = (pattern: RegExp) => [...help.matchAll(pattern)].flatMap((match) => match.slice(1));
  const valueFlags = flagsLike(/^ +(?:(-\w), )?(--[\w-]+) </gm);
  const listFlags = flagsLike(/^ +(?:(-\w), )?(--[\w-]+) <\w+>\.{3}/gm);
  const commands = [...help.matchAll(/^ {2}([a-z][\w-]*) {2}/gm)].map((match) => match[1]);
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const words = options.filter((arg, index) => !arg.startsWith('-') && !valueFlags.includes(options[index - 1] ?? ''));
  const valuesOf = (flag: RegExp) =>
    options.flatMap((arg, index) => (flag.test(arg) ? [arg.replace(flag, '') || (options[index + 1] ?? '')] : []));
  const [name, second] = words;
  // In `codex -i error.png debug`, the last word is one more image, and the TUI starts.
  const flagBefore = options.slice(0, options.lastIndexOf(name ?? '')).findLast((arg) => arg.startsWith('-'));
  const isSession = name === undefined || SESSION_COMMANDS.includes(name) || listFlags.includes(flagBefore ?? '');
  const runsModel = !NO_MODEL_COMMANDS.test(name ?? '') || (name === 'debug' && second === 'app-server');
  const cwd = valuesOf(/^(-C=?|--cd(=|$))/).at(-1) ?? '.';
  // A relative one counts from both the shell's folder and the thread's.
  const added = valuesOf(/^--add-dir(=|$)/).flatMap((folder) => [resolve(folder), resolve(cwd, folder)]);
  return {
    command: isSession ? undefined : { name, isListed: commands.includes(name), runsModel },
    asksForHelp: options.some((arg) => NO_MODEL_FLAGS.test(arg)),
    ownWay: options.map((arg, index) => ownWayOf(arg, options[index + 1])).find(Boolean),
    reopens: isSession ? readReopening(words, options) : undefined,
    isInteractive: !['exec', 'e', 'review'].includes(name ?? ''),
    hasNoDaemon: options.includes('--no-daemon'),
    namesSlug: valuesOf(/^(-m=?|--model(=|$))/).some((slug) => slug.includes('/')),
    folders: [resolve(cwd), ...added],
  };
}

function ownWayOf(arg: string, next = ''): string | undefined {
  const key = OWN_PROVIDER.exec(`${arg} ${next}`)?.[2];
  return key ? `-c ${key}` : OWN_WAY_FLAGS.exec(arg)?.[0];
}

function readReopening(words: string[], options: string[]): Invocation['reopens'] {
  const at = words.findIndex((word) => word === 'resume' || word === 'fork');
  if (at < 0) return undefined;
  const [isFork, threadId] = [words[at] === 'fork', words[at + 1]];
  if (threadId && THREAD_ID.test(threadId)) return { isFork, threads: { threadId } };
  const onlyLast = options.includes('--last');
  const isByName = threadId !== undefined && !onlyLast;
  const anyFolder = isByName || options.some((arg) => /^(--all$|--cd|-C)/.test(arg));
  const anySource = at > 0 || options.includes('--include-non-interactive');
  const threads = { onlyLast, anyFolder, anySource };
  if (at > 0 || onlyLast || isByName) return { isFork, threads };
  return { isFork, threads, offered: [false, true].map((archived) => ({ anyFolder: true, anySource, archived })) };
}

import { resolve } from 'node:path';

/** Commands that run a model. Without a command Codex starts its TUI. */
const SESSION_COMMANDS = ['exec', 'e', 'review', 'resume', 'fork'];
/** With these the user picks the provider, or no model runs. */
const OWN_WAY_FLAGS = /^(-[phV]|--(profile|oss|remote|cloud|ignore-user-config|help|version)(=|$))/;
const OWN_PROVIDER = /^(-c|--config)[= ]?\s*model_provider\s*=/;
const THREAD_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** The threads that a `resume` may reopen. */
export type Resumable = { threadId: string } | { onlyLast: boolean; anyFolder: boolean };

export interface Invocation {
  /** False for a command that runs no model, and for flags that leave us no say. */
  isOurs: boolean;
  /** A first word that is a prompt, unless it is one of the commands that the help leaves out. */
  unknownWord?: string;
  resumable?: Resumable;
  hasNoDaemon: boolean;
  /** Where a new thread works. Absent when an earlier thread or one of our slugs has a say too. */
  folders?: string[];
}

/** Reads a command line by the installed Codex's own `--help`, so that new commands and flags need no release. */
export function readInvocation(args: string[], help: string): Invocation {
  const valueFlags = [...help.matchAll(/^ +(?:(-\w), )?(--[\w-]+) </gm)].flatMap((match) => match.slice(1));
  const commands = [...help.matchAll(/^ {2}([a-z][\w-]*) {2}/gm)].map((match) => match[1]);
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const words = options.filter((arg, index) => !arg.startsWith('-') && !valueFlags.includes(options[index - 1] ?? ''));
  const [first] = words;
  const isSession = first === undefined || SESSION_COMMANDS.includes(first);
  const isOwnWay = options.some(
    (arg, index) => OWN_WAY_FLAGS.test(arg) || OWN_PROVIDER.test(`${arg} ${options[index + 1]}`),
  );
  return {
    isOurs: !isOwnWay && (isSession || !commands.includes(first)),
    unknownWord: isSession ? undefined : first,
    resumable: readResumable(words, options),
    hasNoDaemon: options.includes('--no-daemon'),
    folders: readFolders(words, options),
  };
}

function readFolders(words: string[], options: string[]): string[] | undefined {
  const valuesOf = (flag: RegExp) =>
    options.flatMap((arg, index) => (flag.test(arg) ? [arg.replace(flag, '') || (options[index + 1] ?? '')] : []));
  const namesSlug = valuesOf(/^(-m=?|--model(=|$))/).some((slug) => slug.includes('/'));
  if (namesSlug || words.includes('resume') || words.includes('fork')) return undefined;
  const cwd = valuesOf(/^(-C=?|--cd(=|$))/).at(-1) ?? '.';
  // A relative one counts from both the shell's folder and the thread's.
  return [cwd, ...valuesOf(/^--add-dir(=|$)/).flatMap((folder) => [folder, resolve(cwd, folder)])];
}

function readResumable(words: string[], options: string[]): Resumable | undefined {
  if (!words.includes('resume')) return undefined;
  const [threadId] = words.slice(words.indexOf('resume') + 1);
  if (threadId && THREAD_ID.test(threadId)) return { threadId };
  if (words[0] !== 'resume') return undefined;
  const onlyLast = options.includes('--last');
  const isByName = threadId !== undefined && !onlyLast;
  return { onlyLast, anyFolder: isByName || options.some((arg) => /^(--all$|--cd|-C)/.test(arg)) };
}

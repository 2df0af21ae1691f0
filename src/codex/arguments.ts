/** Commands that run a model. Without a command Codex starts its TUI. */
const SESSION_COMMANDS = ['exec', 'e', 'review', 'resume', 'fork'];
/** With these the user picks the provider, or no model runs. */
const OWN_WAY_FLAGS = /^(-[phV]|--(profile|oss|remote|cloud|ignore-user-config|help|version)(=|$))/;
const OWN_PROVIDER = /^(-c|--config)[= ]?\s*model_provider\s*=/;

export interface Invocation {
  /** `other` is a command that runs no model, or flags that leave us no say. */
  kind: 'session' | 'resume' | 'other';
  /** A first word that is a prompt, unless it is one of the commands that the help leaves out. */
  unknownWord?: string;
  hasNoDaemon: boolean;
}

/** Reads a command line by the installed Codex's own `--help`, so that new commands and flags need no release. */
export function readInvocation(args: string[], help: string): Invocation {
  const valueFlags = [...help.matchAll(/^ +(?:(-\w), )?(--[\w-]+) </gm)].flatMap((match) => match.slice(1));
  const commands = [...help.matchAll(/^ {2}([a-z][\w-]*) {2}/gm)].map((match) => match[1]);
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const hasNoDaemon = options.includes('--no-daemon');
  const isOwnWay = options.some(
    (arg, index) => OWN_WAY_FLAGS.test(arg) || OWN_PROVIDER.test(`${arg} ${options[index + 1]}`),
  );
  const word = options.find((arg, index) => !arg.startsWith('-') && !valueFlags.includes(options[index - 1] ?? ''));

  if (isOwnWay) return { kind: 'other', hasNoDaemon };
  if (word === 'resume') return { kind: 'resume', hasNoDaemon };
  if (word === undefined || SESSION_COMMANDS.includes(word)) return { kind: 'session', hasNoDaemon };
  return commands.includes(word) ? { kind: 'other', hasNoDaemon } : { kind: 'session', unknownWord: word, hasNoDaemon };
}

import type { CodexCli } from '../cli.ts';
import { PROVIDER_ID } from '../provider-table.ts';
import type { Invocation } from './arguments.ts';
import type { Ruling } from './folder-rules.ts';
import type { Thread } from './threads.ts';

const OPENAI = 'openai';
const MAX_SUGGESTIONS = 20;

interface Resuming {
  codex: CodexCli;
  invocation: Invocation;
  threads: Thread[];
  ruling: Ruling;
  /** The provider that config.toml selects. */
  rootProvider?: string;
}

/**
 * Another provider's thread opens only under the resume profile, where it and every `/new` after it go around the
 * gateway. When that cannot be, says why and how to go on: by throwing if there is no thread of ours to open instead.
 */
export async function needsResumeProfile(resuming: Resuming, warn: (message: string) => void): Promise<boolean> {
  const { threads, invocation } = resuming;
  const others = threads.filter(({ provider }) => provider !== PROVIDER_ID);
  if (others.length === 0 || invocation.reopens?.isFork) return false;
  const obstacle = await obstacleTo(others, resuming);
  const fork = ['codex', !invocation.isInteractive && 'exec', 'fork', threads.length === 1 && threads[0]?.id];
  const message = obstacle
    ? `${obstacle} Run \`${fork.filter(Boolean).join(' ')}\` to continue it on Switchboard's model.`
    : pickerObstacle(others, resuming.ruling);
  if (!message) return true;
  if (others.length === threads.length) throw new Error(message);
  warn(message);
  return false;
}

/** These threads are free to go on, but the picker could as well open one that is not. */
function pickerObstacle(others: Thread[], { offers: { lockedAt, pinnedAt } }: Ruling): string | undefined {
  if (!lockedAt && !pinnedAt) return undefined;
  const line = ({ id, title }: Thread) => `  codex resume ${id}  # ${title.replace(/[\s\p{C}]+/gu, ' ').slice(0, 60)}`;
  return [
    `The list of threads also leads to ${lockedAt ?? pinnedAt}, which is ${lockedAt ? 'local-only' : 'pinned'}. Resume a thread that began outside Switchboard by its id:`,
    ...others.slice(0, MAX_SUGGESTIONS).map(line),
  ].join('\n');
}

async function obstacleTo(others: Thread[], { codex, invocation, ruling, rootProvider = OPENAI }: Resuming) {
  const thread = 'a thread that began outside Switchboard';
  if (ruling.lockedAt) return `${ruling.lockedAt} is local-only, so ${thread} cannot be resumed.`;
  if (ruling.pinnedAt && invocation.isInteractive)
    return `${ruling.pinnedAt} is pinned, so ${thread} cannot be resumed.`;
  const showsLoginScreen = invocation.isInteractive && rootProvider === OPENAI;
  const needsLogin = showsLoginScreen || others.every(({ provider }) => provider === OPENAI);
  // `exec` also takes a key from its environment.
  const hasKey = !invocation.isInteractive && process.env.CODEX_API_KEY;
  if (!needsLogin || hasKey || (await codex.login()) !== 'none') return undefined;
  return `Codex is not logged in, so ${thread} cannot be resumed until you run \`codex login\`.`;
}

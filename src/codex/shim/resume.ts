import type { CodexCli, Thread } from '../cli.ts';
import { PROVIDER_ID } from '../provider-table.ts';
import type { Invocation } from './arguments.ts';
import type { Ruling } from './folder-rules.ts';

const OPENAI = 'openai';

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
  if (!obstacle) return true;
  const fork = ['codex', !invocation.isInteractive && 'exec', 'fork', threads.length === 1 && threads[0]?.id];
  const message = `${obstacle} Run \`${fork.filter(Boolean).join(' ')}\` to continue it on Switchboard's model.`;
  if (others.length === threads.length) throw new Error(message);
  warn(message);
  return false;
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

// What pins and locks mean for a start of Codex. The gateway can hold only what is sent to it, so the shim sees to that.
import { FolderSet } from '../../platform/folders.ts';
import { PROVIDER_ID } from '../provider-table.ts';
import type { Invocation } from './arguments.ts';
import { type FolderRules, hasLocks } from './launch.ts';
import type { Thread } from './threads.ts';

export interface Ruling {
  lockedAt?: string;
  pinnedAt?: string;
  /** A copy is made of one of our threads, and only the gateway knows every folder that it has worked in. */
  mayCarryLock: boolean;
  /** Where the picker can lead. Codex then works there, also after `/new`. */
  offers: { lockedAt?: string; pinnedAt?: string };
}

/** `threads` are those that Codex is asked to open, and `offered` all that its picker can show. */
export function rulingFor(
  rules: FolderRules | undefined,
  { folders, reopens }: Invocation,
  { threads, offered }: { threads: Thread[]; offered: Thread[] },
): Ruling {
  const [locks, pins] = [new FolderSet(rules?.locks ?? []), new FolderSet(rules?.pins ?? [])];
  function rulesAt(paths: string[]) {
    const places = [...new Set(paths)];
    return {
      lockedAt: rules?.locksEverything ? 'Every folder' : places.map((place) => locks.reachedFrom(place)).find(Boolean),
      pinnedAt: places.map((place) => pins.governing(place)).find(Boolean),
    };
  }
  const isOurs = ({ provider }: Thread) => provider === PROVIDER_ID;
  return {
    ...rulesAt([...folders, ...threads.map(({ cwd }) => cwd)]),
    mayCarryLock: hasLocks(rules) && !!reopens?.isFork && [...threads, ...offered].some(isOurs),
    offers: rulesAt(offered.map(({ cwd }) => cwd)),
  };
}

/** Throws when a Codex that goes around the gateway would leave a lock. */
export function holdLock({ lockedAt, mayCarryLock, offers }: Ruling, cause: string, wayOut: string): void {
  const lock =
    (lockedAt && `${lockedAt} is local-only`) ||
    (offers.lockedAt && `The list of threads leads to ${offers.lockedAt}, which is local-only`) ||
    (mayCarryLock && 'The thread may have worked in a local-only folder');
  if (lock) throw new Error(`Codex was not started. ${lock}, and ${cause}. ${wayOut}`);
}

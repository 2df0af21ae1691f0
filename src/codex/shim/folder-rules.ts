// What pins and locks mean for a start of Codex. The gateway can hold only what is sent to it, so the shim sees to that.
import { FolderSet } from '../../platform/folders.ts';
import type { Thread } from '../cli.ts';
import { PROVIDER_ID } from '../provider-table.ts';
import type { Invocation } from './arguments.ts';
import { type FolderRules, hasLocks } from './launch.ts';

export interface Ruling {
  lockedAt?: string;
  pinnedAt?: string;
  /** A copy is made of one of our threads, and only the gateway knows every folder that it has worked in. */
  mayCarryLock: boolean;
}

/** `threads` are those that Codex may open. Each brings its own folder. */
export function rulingFor(rules: FolderRules | undefined, { folders, reopens }: Invocation, threads: Thread[]): Ruling {
  const places = [...new Set([...folders, ...threads.map(({ cwd }) => cwd)])];
  const [locks, pins] = [new FolderSet(rules?.locks ?? []), new FolderSet(rules?.pins ?? [])];
  return {
    lockedAt: rules?.locksEverything ? 'Every folder' : places.map((place) => locks.reachedFrom(place)).find(Boolean),
    pinnedAt: places.map((place) => pins.governing(place)).find(Boolean),
    mayCarryLock: hasLocks(rules) && !!reopens?.isFork && threads.some(({ provider }) => provider === PROVIDER_ID),
  };
}

/** Throws when a Codex that goes around the gateway would leave a lock. */
export function holdLock({ lockedAt, mayCarryLock }: Ruling, cause: string, wayOut: string): void {
  if (!lockedAt && !mayCarryLock) return;
  const lock = lockedAt ? `${lockedAt} is local-only` : 'The thread may have worked in a local-only folder';
  throw new Error(`Codex was not started. ${lock}, and ${cause}. ${wayOut}`);
}

// Run detached as `watcher.js HOME EDITOR LEASE SOCKET`. Its input is a pipe from one window, and ends however that window does.
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { settleConfig } from '../config/index.ts';
import { Profiles } from '../shim/profile.ts';
import { currentLeases, removeLease } from './leases.ts';

/** Time for the editor to replace a crashed extension host. */
const CRASH_GRACE_MS = 2_500;
const RESTORE_ATTEMPTS = 600;

const [home = '', editor = '', id = '', socket = ''] = process.argv.slice(2);
const shutdown = new AbortController();
const pause = (milliseconds: number) => sleep(milliseconds, undefined, { signal: shutdown.signal }).catch(() => {});
const ownLease = async () => (await currentLeases(home)).find((lease) => lease.id === id);

async function watch(): Promise<void> {
  // A logout or shutdown leaves no time to wait for a reload.
  for (const signal of ['SIGTERM', 'SIGHUP', 'SIGINT']) process.on(signal, () => shutdown.abort());
  await once(process.stdin.resume(), 'close', { signal: shutdown.signal }).catch(() => {});
  if (!(await ownLease())?.leaving) await pause(CRASH_GRACE_MS);
  let lease = await ownLease();
  for (; lease && !shutdown.signal.aborted; lease = await ownLease()) await pause(200);
  await removeLease(home, id);
  if (!lease) await rm(socket, { force: true }).catch(() => {});
  await Profiles.parkIfUnused(home, editor);
  // The user may be halfway through an edit that leaves the file unparsable.
  for (let attempt = 0; attempt < RESTORE_ATTEMPTS; attempt++) {
    if ((await settleConfig(home).catch(() => undefined)) || shutdown.signal.aborted) return;
    await pause(1_000);
  }
}

void watch().finally(() => process.exit());

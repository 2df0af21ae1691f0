import { readdir, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { isRunning, readStored, writeStored } from './files.ts';
import { sharedPath } from './home.ts';
import type { GatewayAddress } from './provider-table.ts';

/** What a window with a model chosen wants of Codex. */
export interface Wish {
  address: GatewayAddress;
  /** The status bar's slug. */
  choice: string;
  forwardsLogin: boolean;
  /** Present when config.toml is to select the gateway. */
  config?: { sendsLogin: boolean; focusedAt: number };
}

/** A window's wish, which holds for as long as the window does. */
export interface Lease extends Wish {
  id: string;
  /** The same for all windows that share one gateway. */
  editor: string;
  /** The window listens here. Unlike a process id, that cannot come to mean something else after a restart. */
  socket: string;
  /** Set by a window that is closing or reloading; it cannot tell which. It is awaited while its editor runs. */
  leaving?: { until: number; editorPid: number };
}

const leasePath = (home: string, id: string): string => sharedPath(home, 'windows', `${id}.json`);

export const writeLease = (home: string, lease: Lease): Promise<void> => writeStored(leasePath(home, lease.id), lease);

export const removeLease = (home: string, id: string): Promise<void> => rm(leasePath(home, id), { force: true });

function isListening(socket: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(socket, () => {
      probe.destroy();
      resolve(true);
    });
    probe.on('error', ({ code }: NodeJS.ErrnoException) => resolve(code !== 'ENOENT' && code !== 'ECONNREFUSED'));
  });
}

/** The leases of windows that are open, or may be reloading. All others are removed. */
export async function currentLeases(home: string): Promise<Lease[]> {
  const names = await readdir(sharedPath(home, 'windows')).catch(() => []);
  const stored = await Promise.all(
    names.filter((name) => name.endsWith('.json')).map((name) => readStored<Lease>(sharedPath(home, 'windows', name))),
  );
  const leases = stored.filter((lease) => lease !== undefined);
  const listening = await Promise.all(leases.map((lease) => !lease.leaving && isListening(lease.socket)));
  const open = leases.filter((_, index) => listening[index]);
  const awaited = leases.filter(
    ({ editor, leaving }) =>
      leaving &&
      leaving.until > Date.now() &&
      isRunning(leaving.editorPid) &&
      !open.some((lease) => lease.editor === editor),
  );
  const current = [...open, ...awaited];
  await Promise.all(leases.filter((lease) => !current.includes(lease)).map(({ id }) => removeLease(home, id)));
  return current;
}

import { readdir, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { hostname, uptime } from 'node:os';
import { claim, readStored, removeDrafts, writeStored } from '../../platform/files.ts';
import { type GatewayEndpoint, isRunning } from '../../platform/process.ts';
import { sharedPath } from '../home.ts';

/** What a window with a model chosen wants of Codex. */
export interface DesiredConfig {
  address: GatewayEndpoint;
  /** Changes with the status bar's slug and with the pins. */
  choice: string;
  forwardsLogin: boolean;
  /** Present when config.toml is to select the gateway. */
  config?: { sendsLogin: boolean; focusedAt: number; hasPins?: boolean };
}

/** A window's desired config, which holds for as long as the window does. */
export interface Lease extends DesiredConfig {
  id: string;
  /** The same for all windows that share one gateway. */
  editor: string;
  /** The window listens here. Unlike a process id, that cannot come to mean something else after a restart. */
  socket: string;
  /** For a reader that cannot see the socket. */
  writer: { host: string; pid: number; at: number };
  /** Set by a window that is closing or reloading; it cannot tell which. It is awaited while its editor runs. */
  leaving?: { until: number; editorPid: number };
}

export const leasePath = (home: string, id: string): string => sharedPath(home, 'windows', `${id}.json`);

export const writeLease = (home: string, lease: Omit<Lease, 'writer'>): Promise<void> =>
  writeStored(leasePath(home, lease.id), { ...lease, writer: { host: hostname(), pid: process.pid, at: Date.now() } });

export async function removeLease(home: string, id: string): Promise<void> {
  await Promise.all([rm(leasePath(home, id), { force: true }), removeDrafts(leasePath(home, id))]);
}

const disconnectedPath = (home: string, editor = ''): string => sharedPath(home, 'disconnected', editor);

/**
 * Overrules the leases of an editor's windows. One that has lost its client hears of no change in the settings, and
 * would keep config.toml connected.
 */
export const markDisconnected = (home: string, editor: string): Promise<unknown> =>
  claim(disconnectedPath(home, editor));

export const clearDisconnected = (home: string, editor: string): Promise<void> =>
  rm(disconnectedPath(home, editor), { force: true });

/** The window that had the focus last gets config.toml: new threads start there, and running ones keep their address. */
export async function leadingLease(home: string): Promise<Lease | undefined> {
  const disconnected = await readdir(disconnectedPath(home)).catch((): string[] => []);
  const leases = (await currentLeases(home)).filter(({ editor, config }) => config && !disconnected.includes(editor));
  return leases.sort((a, b) => (b.config?.focusedAt ?? 0) - (a.config?.focusedAt ?? 0))[0];
}

const isFromThisHost = ({ writer }: Lease): boolean => writer?.host === hostname();

/** A socket file can be removed, or hidden by a mount, while its window lives. A Windows pipe cannot. */
function outlivesSocket(lease: Lease): boolean {
  if (process.platform === 'win32' || !isFromThisHost(lease)) return false;
  return lease.writer.at > Date.now() - uptime() * 1000 && isRunning(lease.writer.pid);
}

function isOpen(lease: Lease): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(lease.socket, () => {
      probe.destroy();
      resolve(true);
    });
    probe.on('error', ({ code }: NodeJS.ErrnoException) =>
      resolve(code === 'ENOENT' ? outlivesSocket(lease) : code !== 'ECONNREFUSED'),
    );
  });
}

/** The leases of this host's windows that are open, or may be reloading. Its others are removed. */
export async function currentLeases(home: string): Promise<Lease[]> {
  const names = await readdir(sharedPath(home, 'windows')).catch(() => []);
  const stored = await Promise.all(
    names.filter((name) => name.endsWith('.json')).map((name) => readStored<Lease>(sharedPath(home, 'windows', name))),
  );
  const leases = stored.filter((lease) => lease !== undefined);
  const listening = await Promise.all(leases.map((lease) => !lease.leaving && isOpen(lease)));
  const open = leases.filter((_, index) => listening[index]);
  const local = leases.filter(isFromThisHost);
  const awaited = local.filter(
    ({ editor, leaving }) =>
      leaving &&
      leaving.until > Date.now() &&
      isRunning(leaving.editorPid) &&
      !open.some((lease) => lease.editor === editor),
  );
  const current = [...open, ...awaited];
  await Promise.all(local.filter((lease) => !current.includes(lease)).map(({ id }) => removeLease(home, id)));
  return current;
}

import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { access, mkdir } from 'node:fs/promises';
import { createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { restoreConfig, settleConfig, type Transition } from '../config/index.ts';
import { Profiles } from '../shim/profile.ts';
import {
  clearDisconnected,
  currentLeases,
  type DesiredConfig,
  type Lease,
  leasePath,
  markDisconnected,
  removeLease,
  writeLease,
} from './leases.ts';

/** How long config.toml stays as it is after a window closes, in case it is reloading. */
const RELOAD_GRACE_MS = 10_000;
const RESPAWN_DELAY_MS = 2_000;
const IS_WINDOWS = process.platform === 'win32';

const exists = (path: string) =>
  access(path).then(
    () => true,
    () => false,
  );

interface PresenceOptions {
  home: string;
  editor: string;
  distPath: string;
}

/** One window's standing in a Codex home: its lease, and the watcher that cleans up after it. Await each call. */
export class Presence {
  private readonly id = randomBytes(8).toString('hex');
  private readonly socket = join(IS_WINDOWS ? '\\\\.\\pipe' : tmpdir(), `switchboard-${this.id}`);
  private lease?: Omit<Lease, 'writer'>;
  private wantsConfig = false;
  private server?: Server;
  private watcher?: ChildProcess;

  constructor(private readonly options: PresenceOptions) {}

  /** Publishes what this window wants, if anything. A change of mind about config.toml counts for the whole editor. */
  async set(desired: DesiredConfig | undefined, insist = false): Promise<Transition> {
    const { home, editor } = this.options;
    const wantedConfig = this.wantsConfig;
    this.wantsConfig = !!desired?.config;
    const connects = this.wantsConfig && (insist || !wantedConfig);
    if (connects) await clearDisconnected(home, editor);
    else if (wantedConfig && !this.wantsConfig) await markDisconnected(home, editor);
    return this.publish(desired, connects);
  }

  /** Stops counting until the next `set`, and leaves the other windows their say. */
  withdraw(): Promise<Transition> {
    return this.publish(undefined);
  }

  /** Disconnects this editor, whatever its windows want. */
  async disconnect(): Promise<Transition> {
    await markDisconnected(this.options.home, this.options.editor);
    return settleConfig(this.options.home);
  }

  /** Disconnects every editor. */
  async restore(): Promise<Transition> {
    const { home, editor } = this.options;
    const others = (await currentLeases(home)).map((lease) => lease.editor);
    for (const each of new Set([editor, ...others])) await markDisconnected(home, each);
    return restoreConfig(home);
  }

  /** False once something has removed the lease or the socket. `set` puts them back. */
  async isIntact(): Promise<boolean> {
    return !this.lease || ((await this.isListening()) && exists(leasePath(this.options.home, this.id)));
  }

  /** Leaves the rest to the watcher, which outlives this process. */
  async leave({ graceMs = RELOAD_GRACE_MS, editorPid = process.ppid } = {}): Promise<void> {
    const { lease, options } = this;
    this.lease = undefined;
    try {
      if (!lease) return;
      await writeLease(options.home, { ...lease, leaving: { until: Date.now() + graceMs, editorPid } });
      // Drops the lease at once if another of the editor's windows is open.
      await currentLeases(options.home);
    } finally {
      this.server?.close();
      this.watcher?.stdin?.destroy();
    }
  }

  private async publish(desired: DesiredConfig | undefined, insist = false): Promise<Transition> {
    const { home, editor } = this.options;
    this.lease = desired && { ...desired, id: this.id, editor, socket: this.socket };
    if (this.lease) {
      await this.listen();
      this.watch();
      await writeLease(home, this.lease);
    } else {
      // This window is what the editor's closed ones were waiting for.
      const stale = (await currentLeases(home)).filter((lease) => lease.editor === editor && lease.leaving);
      await Promise.all([this.id, ...stale.map(({ id }) => id)].map((id) => removeLease(home, id)));
      await Profiles.parkIfUnused(home, editor);
    }
    return settleConfig(home, { insist });
  }

  private async isListening(): Promise<boolean> {
    return !!this.server?.listening && (IS_WINDOWS || exists(this.socket));
  }

  private async listen(): Promise<void> {
    if (await this.isListening()) return;
    this.server?.close();
    if (!IS_WINDOWS) await mkdir(dirname(this.socket), { recursive: true, mode: 0o700 });
    this.server = createServer((probe) => probe.destroy()).unref();
    await once(this.server.listen(this.socket), 'listening');
  }

  private watch(): void {
    if (this.watcher || !this.lease) return;
    const { home, editor, distPath } = this.options;
    const respawn = () => {
      this.watcher = undefined;
      // A watcher that was told to stop has taken the lease with it.
      setTimeout(() => this.lease && this.publish(this.lease).catch(() => {}), RESPAWN_DELAY_MS).unref();
    };
    this.watcher = spawn(process.execPath, [join(distPath, 'watcher.js'), home, editor, this.id, this.socket], {
      cwd: tmpdir(),
      env: { ...process.env, ELECTRON_RUN_AS_NODE: '1', NODE_OPTIONS: '' },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      windowsHide: true,
    });
    this.watcher.on('error', respawn).on('exit', respawn).unref();
  }
}

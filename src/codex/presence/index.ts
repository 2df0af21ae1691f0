import { type ChildProcess, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { access, mkdir } from 'node:fs/promises';
import { createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { settleConfig, type Transition } from '../config/index.ts';
import { currentLeases, type DesiredConfig, type Lease, leasePath, removeLease, writeLease } from './leases.ts';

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
  private server?: Server;
  private watcher?: ChildProcess;

  constructor(private readonly options: PresenceOptions) {}

  /** Publishes what this window wants, if anything, and brings config.toml in line with all windows. */
  async set(desired: DesiredConfig | undefined, insist = false): Promise<Transition> {
    const { home, editor } = this.options;
    const isNewlyWanted = !!desired?.config && !this.lease?.config;
    this.lease = desired && { ...desired, id: this.id, editor, socket: this.socket };
    if (this.lease) {
      await this.listen();
      await writeLease(home, this.lease);
      if (this.lease.config) this.watch();
    } else {
      // This window is what the editor's closed ones were waiting for.
      const stale = (await currentLeases(home)).filter((lease) => lease.editor === editor && lease.leaving);
      await Promise.all([this.id, ...stale.map(({ id }) => id)].map((id) => removeLease(home, id)));
    }
    return settleConfig(home, { insist: insist || isNewlyWanted });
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
    if (this.watcher || !this.lease?.config) return;
    const { home, distPath } = this.options;
    const respawn = () => {
      this.watcher = undefined;
      // A watcher that was told to stop has taken the lease with it.
      setTimeout(() => this.lease?.config && this.set(this.lease).catch(() => {}), RESPAWN_DELAY_MS).unref();
    };
    this.watcher = spawn(process.execPath, [join(distPath, 'watcher.js'), home, this.socket], {
      cwd: tmpdir(),
      env: { ...process.env, ELECTRON_RUN_AS_NODE: '1', NODE_OPTIONS: '' },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
      windowsHide: true,
    });
    this.watcher.on('error', respawn).on('exit', respawn).unref();
  }
}

import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Activity } from '../../core/activity.ts';
import { messageOf } from '../../core/errors.ts';
import { Heartbeat } from '../../platform/heartbeat.ts';
import type { GatewayEndpoint } from '../../platform/process.ts';
import type { GatewayOptions } from '../options.ts';
import { createGateway } from '../server.ts';
import { followHolder, serveFollowers } from './peers.ts';
import { EndpointStore, type StoredEndpoint } from './store.ts';

/** How long the port's holder may give no proof before it counts as a stranger. */
const PATIENCE_MS = { whileOwnerLives: 60_000, otherwise: 1500 };
const RETRY_MS = 25;
/** How long a window that gave up the port leaves it to the others. */
const HAND_OVER_MS = 500;
const RESTART_MS = 3000;
const MAX_MOVES = 20;

interface JoinOptions {
  stateDir: string;
  /** Its `onActivity` fires only in the window that served the request. */
  options: Omit<GatewayOptions, 'token'>;
  /** Fires for the first endpoint and after each move, once the port is known to be ours. */
  onEndpoint(endpoint: GatewayEndpoint): void;
  /** Fires in every window. */
  onActivity(activity: Activity): void;
  /** Settles when the window answers. */
  askWindow?(): PromiseLike<unknown>;
  checkMs?: number;
}

/** One spell as the port's owner or as its follower. */
interface Role {
  endpoint: StoredEndpoint;
  isOwner: boolean;
  ended: Promise<unknown>;
  end(): void;
  /** Ends the role if that leaves no one unserved, and lets requests finish. */
  standDown(): void;
}

export const joinGateway = (settings: JoinOptions): Promise<SharedGateway> => new SharedGateway(settings).join();

/** Serves the gateway that all windows share, or follows the window that does and takes over when it goes. */
export class SharedGateway {
  private role!: Role;
  private stayingJoined?: Promise<void>;
  private readonly store: EndpointStore;
  private readonly running = new Map<string, Activity>();
  private readonly leaving = new AbortController();
  private readonly left = once(this.leaving.signal, 'abort');

  constructor(private readonly settings: JoinOptions) {
    this.store = new EndpointStore(join(settings.stateDir, 'gateway'));
  }

  get endpoint(): GatewayEndpoint {
    const { port, token } = this.role.endpoint;
    return { port, token };
  }

  get isOwner(): boolean {
    return this.role.isOwner;
  }

  async join(): Promise<this> {
    this.role = await this.takeRole();
    this.settings.onEndpoint(this.endpoint);
    this.stayingJoined = this.stayJoined();
    return this;
  }

  /** Lets another window serve, if there is one. */
  handOver(): void {
    if (this.isOwner) this.role.standDown();
  }

  async close(): Promise<void> {
    this.leaving.abort();
    this.role.end();
    await this.stayingJoined;
  }

  private async stayJoined(): Promise<void> {
    const { settings, leaving } = this;
    while (!leaving.signal.aborted) {
      try {
        await this.play(this.role);
        const { token } = this.endpoint;
        this.role = await this.takeRole();
        if (this.endpoint.token !== token && !leaving.signal.aborted) settings.onEndpoint(this.endpoint);
      } catch (error) {
        if (leaving.signal.aborted) break;
        settings.options.log.error(`The gateway could not be restarted, and will be tried again: ${messageOf(error)}`);
        await this.pause(RESTART_MS);
      }
    }
    this.role.end();
    await this.role.ended;
  }

  private pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.leaving.signal }).catch(() => {});
  }

  private async takeRole(): Promise<Role> {
    let endpoint = await this.store.current();
    for (let moves = 0; moves < MAX_MOVES; moves++) {
      const role = await this.takeRoleAt(endpoint);
      if (role) return role;
      this.settings.options.log.warn(`Another program holds port ${endpoint.port}. Moving to a new port and token.`);
      endpoint = await this.store.replace(endpoint);
    }
    throw new Error(`No free port was found on 127.0.0.1 in ${MAX_MOVES} tries.`);
  }

  /** Resolves when the role is over, as it is once the gateway has moved. A silent window then waits until it answers. */
  private async play(role: Role): Promise<void> {
    const endIfMoved = (stored: StoredEndpoint) => stored.token === role.endpoint.token || role.end();
    const heartbeat = new Heartbeat({
      ask: () => this.settings.askWindow?.(),
      everyMs: this.settings.checkMs,
      onBeat: () => {
        this.store.current().then(endIfMoved, () => {});
        if (heartbeat.isSilent) role.standDown();
      },
    });
    await role.ended;
    heartbeat.stop();
    const wasOwner = role.isOwner;
    role.isOwner = false;
    // Whoever served these is gone, and will never report their end.
    for (const activity of this.running.values()) {
      this.report({ ...activity, state: 'cancelled', durationMs: Date.now() - activity.startedAt });
    }
    if (heartbeat.isSilent) await Promise.race([heartbeat.answer, this.left]);
    else if (wasOwner) await this.pause(HAND_OVER_MS);
  }

  /** Nothing, when the port is a stranger's. */
  private async takeRoleAt(endpoint: StoredEndpoint): Promise<Role | undefined> {
    const start = performance.now();
    for (let tries = 1; ; tries++) {
      this.leaving.signal.throwIfAborted();
      const owner = await this.own(endpoint);
      if (owner) return owner;
      const holder = await followHolder(endpoint, (activity) => this.report(activity));
      if (holder === 'stranger') return undefined;
      if (holder !== 'silent') {
        this.settings.options.log.info(`Another window serves the gateway on port ${endpoint.port}.`);
        const ended = new Promise((resolve) => (holder.destroyed ? resolve(undefined) : holder.once('close', resolve)));
        const end = () => holder.destroy();
        return { endpoint, isOwner: false, ended, end, standDown: end };
      }
      const patience = PATIENCE_MS[(await this.store.hasLivingOwner(endpoint)) ? 'whileOwnerLives' : 'otherwise'];
      // One failure proves nothing however long it took: the owner may have died just then, and freed the port.
      if (tries > 1 && performance.now() - start > patience) return undefined;
      await this.pause(RETRY_MS);
    }
  }

  /** Nothing, when the port is taken. */
  private async own(endpoint: StoredEndpoint): Promise<Role | undefined> {
    const { options } = this.settings;
    const { endpoints, broadcast, followers } = serveFollowers(endpoint, () => this.running.values());
    const onActivity = (activity: Activity) => {
      broadcast(activity);
      options.onActivity(activity);
      this.report(activity);
    };
    const server = createGateway({
      ...options,
      token: endpoint.token,
      endpoints: { ...options.endpoints, ...endpoints },
      onActivity,
    });
    try {
      await once(server.listen(endpoint.port, '127.0.0.1'), 'listening');
    } catch (error) {
      // Windows answers EACCES for a port that the system has reserved.
      if (['EADDRINUSE', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
      throw error;
    }
    this.store.markOwner(endpoint, true);
    server.on('error', (error) => options.log.error(`The gateway could not accept a connection: ${error.message}`));
    options.log.info(`This window serves the gateway on port ${endpoint.port}.`);
    // After standing down, a connection that Codex kept would bring its next request here.
    server.on('request', (_, response) =>
      response.on('finish', () => server.listening || server.closeIdleConnections()),
    );
    let markEnded = () => {};
    const ended = new Promise<void>((resolve) => (markEnded = resolve));
    const release = () => {
      if (!server.listening) return;
      this.store.markOwner(endpoint, false);
      server.close();
      for (const follower of followers) follower.destroy();
      markEnded();
    };
    const end = () => {
      release();
      server.closeAllConnections();
    };
    void this.left.then(end);
    const standDown = () => {
      if (followers.size === 0) return;
      options.log.warn('This window cannot provide keys, so another one takes over the gateway.');
      release();
    };
    return { endpoint, isOwner: true, ended, end, standDown };
  }

  private report(activity: Activity): void {
    if (activity.state === 'running') this.running.set(activity.id, activity);
    else this.running.delete(activity.id);
    this.settings.onActivity(activity);
  }
}

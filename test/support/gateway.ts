import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Registry } from '../../src/providers/routing/registry.ts';
import { parseSettings } from '../../src/providers/settings/index.ts';
import { createGateway } from '../../src/server/server.ts';
import { createNodeTransport } from '../../src/upstream/transport/node.ts';
import { GatewayClient } from './client.ts';
import { listen, shutDown } from './loopback.ts';

/**
 * A gateway in this process. `settings` are named without the `switchboard.` prefix. A provider may be given as a mock,
 * which brings its entry and its key; `model` defaults to the first mock's first model.
 * Options: `keys` by provider id, `known` for the registry, and any of `GatewayOptions`.
 */
export async function startGateway(settings, options = {}) {
  const gateway = new TestGateway(options);
  const [id, first] = Object.entries(settings.providers ?? {})[0] ?? [];
  gateway.configure({ model: first?.model && `${id}/${first.model}`, ...settings });
  await gateway.start();
  return gateway;
}

class TestGateway extends GatewayClient {
  settings = {};
  log = [];
  /** Every report, so each request appears when it starts and when it ends. */
  activities = [];

  constructor({ keys, known, token = 'gateway-token-for-tests', ...options }) {
    super(0, token);
    this.stateDir = mkdtempSync(join(tmpdir(), 'switchboard-state-'));
    Object.assign(this, { keys: { ...keys }, known, options });
  }

  /** The last report of each request that has ended. */
  get finished() {
    return this.activities.filter(({ state }) => state !== 'running');
  }

  /** Changes the named settings and keeps the rest. */
  configure(changes) {
    Object.assign(this.settings, changes);
    const providers = {};
    for (const [id, provider] of Object.entries(this.settings.providers ?? {})) {
      providers[id] = provider.entry ?? provider;
      if (provider.entry && provider.auth !== 'forward') this.keys[id] ??= provider.key;
    }
    const values = { ...this.settings, providers };
    this.registry = new Registry(
      parseSettings((name) => values[name]),
      this.known,
    );
  }

  /** Picks a model as the status bar would: a mock's first model, or one of its others. */
  choose(mock, model = mock.model) {
    const [id] = Object.entries(this.settings.providers).find(([, provider]) => provider === mock);
    this.configure({ model: `${id}/${model}` });
  }

  async start() {
    const record = (level) => (message) => this.log.push(`${level}: ${message}`);
    this.access = {
      transport: createNodeTransport(),
      credential: async ({ id }) => this.keys[id],
      silenceLimitMs: () => this.registry.settings.silenceTimeoutSeconds * 1000,
      log: { info: record('info'), warn: record('warn'), error: record('error') },
      onActivity: (activity) => this.activities.push(structuredClone(activity)),
      ...this.options,
    };
    this.server = createGateway({
      token: this.token,
      stateDir: this.stateDir,
      router: () => this.registry,
      ...this.access,
    });
    this.port = await listen(this.server, this.port);
  }

  /** A new gateway on the same port, remembering only its files. */
  async restart() {
    await this.#stop();
    await this.start();
  }

  async close() {
    await this.#stop();
    // A reply does not wait for the ledger of a thread's folders.
    await rm(this.stateDir, { recursive: true, force: true, maxRetries: 5 });
  }

  async #stop() {
    await shutDown(this.server);
    this.access.transport.close();
  }
}

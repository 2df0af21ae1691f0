import { codexHome } from '../codex/home.ts';
import type { Registry } from '../providers/routing/registry.ts';
import type { GatewayOptions } from '../server/options.ts';
import type { joinGateway, SharedGateway } from '../server/windows/index.ts';
import type { ProviderAccess } from '../upstream/access.ts';
import { checkBudget } from './budget.ts';
import { ModelLists } from './model-lists.ts';
import { lastPickAt } from './picks.ts';
import { Relisting } from './relisting.ts';
import { fetchJson } from './requests.ts';
import { UsageHistory } from './usage.ts';

export { createNodeTransport } from '../upstream/transport/node.ts';
export type { ProviderAccess, SharedGateway };

/** The settings and all that is known of their models. */
export interface Configuration {
  readonly registry: Registry;
  /** Settles once `registry` holds all that is quick to learn. */
  ready(): Promise<void>;
}

/** The parts around the gateway that the editor and `serve.js` share. Their files lie in `stateDir`. */
export class Host {
  readonly lists: ModelLists;
  readonly usage: UsageHistory;
  /** For requests of the program's own, such as a check. They count as usage too. */
  readonly access: ProviderAccess;

  constructor(
    private readonly stateDir: string,
    access: ProviderAccess,
  ) {
    this.usage = new UsageHistory(stateDir, access.log);
    this.access = {
      ...access,
      fetchJson: (...request) => fetchJson(this.access, ...request),
      learnWindow: (target, size) => void this.lists.learnWindow(target, size),
      onActivity: (activity) => {
        access.onActivity(activity);
        this.usage.record(activity);
      },
    };
    this.lists = new ModelLists(stateDir, this.access);
  }

  async gatewayOptions(configuration: Configuration): Promise<Omit<GatewayOptions, 'token'>> {
    const home = codexHome();
    const relisting = new Relisting(this.lists);
    // Codex's first catalog should hold the cached models.
    await this.lists.loaded;
    const { guardAgainstProjects } = await import('../codex/project-config.ts');
    return {
      ...this.access,
      stateDir: this.stateDir,
      checkBudget: (target) => checkBudget(target, configuration.registry.settings.dailyBudget, this.usage),
      lastPickAt: () => lastPickAt(this.stateDir),
      router: async (request) => {
        await configuration.ready();
        if (request) await relisting.beforeRequest(configuration.registry, request);
        await configuration.registry.prepareCatalog();
        return guardAgainstProjects(configuration.registry, home);
      },
      onActivity: (activity) => {
        this.usage.record(activity);
        relisting.afterRequest(configuration.registry, activity);
      },
    };
  }

  /** Serves the gateway that all windows share, or follows the window that does. */
  async shareGateway(options: Omit<Parameters<typeof joinGateway>[0], 'stateDir'>): Promise<SharedGateway> {
    return (await import('../server/windows/index.ts')).joinGateway({ ...options, stateDir: this.stateDir });
  }

  async close(): Promise<void> {
    await this.usage.saved();
    this.access.transport.close();
  }
}

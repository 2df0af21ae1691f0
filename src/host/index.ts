import { codexHome } from '../codex/home.ts';
import type { Activity } from '../core/activity.ts';
import { isLoopback, type Provider, type Route, type Router } from '../core/provider.ts';
import { findPreset } from '../providers/presets/index.ts';
import type { Registry } from '../providers/routing/registry.ts';
import type { GatewayOptions } from '../server/options.ts';
import type { joinGateway, SharedGateway } from '../server/windows/index.ts';
import type { ProviderAccess } from '../upstream/access.ts';
import { checkBudget } from './budget.ts';
import { ModelLists } from './model-lists.ts';
import { lastPickAt } from './picks.ts';
import { fetchJson } from './requests.ts';
import { UsageHistory } from './usage.ts';

export type { ProviderAccess, SharedGateway };

/** A local server tells a model's real context size only while it is loaded. */
const RELIST_AFTER_USE_MS = 60_000;
const RELIST_FOR_UNLISTED_MS = 5000;

/** The settings and all that is known of their models. */
export interface Configuration {
  readonly registry: Registry;
  /** Settles once `registry` holds all that is quick to learn. */
  ready(): Promise<void>;
}

const isSelfHosted = ({ preset, wire }: Provider): boolean =>
  findPreset(preset)?.selfHosted ?? (!preset && wire.chooseContext !== undefined);

const isNearby = ({ local, baseUrl }: Provider): boolean => local ?? isLoopback(new URL(baseUrl));

/** The parts around the gateway that the editor and `serve.js` share. Their files lie in `stateDir`. */
export class Host {
  readonly lists: ModelLists;
  readonly usage: UsageHistory;
  /** For requests of the program's own, such as a check. They count as usage too. */
  readonly access: ProviderAccess;
  readonly #relisted = new Map<string, { at: number; done: Promise<void> }>();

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
    const { guardAgainstProjects } = await import('../codex/project-config.ts');
    const home = codexHome();
    // Codex's first catalog should hold the cached models.
    await this.lists.loaded;
    return {
      ...this.access,
      stateDir: this.stateDir,
      checkBudget: (target) => checkBudget(target, configuration.registry.settings.dailyBudget, this.usage),
      lastPickAt: () => lastPickAt(this.stateDir),
      router: async (request) => {
        await configuration.ready();
        if (request) await this.#listUnknownModels(configuration.registry, request);
        return guardAgainstProjects(configuration.registry, home);
      },
      onActivity: (activity) => {
        this.usage.record(activity);
        this.#relistAfter(activity, configuration.registry);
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

  /** Only its list tells that a local server's model is an alias of a cloud one, which a lock must keep out. */
  async #listUnknownModels(registry: Registry, request: Parameters<Router['route']>[0]): Promise<void> {
    const { providers, localOnlyFolders, locksEverything } = registry.settings;
    const hasLocks = locksEverything || localOnlyFolders.length > 0;
    // A custom endpoint may be such a server too, and may have been down or loading when its list was asked for.
    const wasDown = (provider: Provider) => this.lists.failureOf(provider)?.retryable === true;
    const isAsked = (provider: Provider) =>
      isSelfHosted(provider) || ((hasLocks || wasDown(provider)) && isNearby(provider));
    if (!providers.some(isAsked)) return;
    let route: Route;
    try {
      route = registry.route(request);
    } catch {
      return;
    }
    const targets = [route.target, ...route.fallbacks, ...(route.helper ? [route.helper] : [])];
    const unlisted = providers.filter(
      (provider) =>
        isAsked(provider) &&
        targets.some((target) => target.provider.id === provider.id && !this.lists.has(provider, target.model.id)),
    );
    await Promise.all(
      unlisted.map((provider) => this.#relist(provider, provider.id, hasLocks ? 0 : RELIST_FOR_UNLISTED_MS)),
    );
  }

  #relistAfter({ slug, state }: Activity, registry: Registry): void {
    const reached = state === 'completed' ? registry.usableTargets([slug])[0]?.provider : undefined;
    // A list belongs to the provider as settings have it, not as one model reaches it.
    const provider =
      reached && isSelfHosted(reached) && registry.settings.providers.find(({ id }) => id === reached.id);
    if (provider) void this.#relist(provider, slug, RELIST_AFTER_USE_MS);
  }

  /** Fetches the list, at most once in `gapMs` for one `reason`. */
  #relist(provider: Provider, reason: string, gapMs: number): Promise<void> {
    const last = this.#relisted.get(reason);
    if (last && Date.now() - last.at < gapMs) return last.done;
    const done = this.lists.refresh([provider]);
    this.#relisted.set(reason, { at: Date.now(), done });
    return done;
  }
}

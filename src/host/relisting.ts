import type { Activity } from '../core/activity.ts';
import { cached } from '../core/cached.ts';
import { attempt } from '../core/errors.ts';
import { isLoopback, type Provider, type RouteRequest } from '../core/provider/index.ts';
import { findPreset } from '../providers/presets/index.ts';
import type { Registry } from '../providers/routing/registry.ts';
import type { ModelLists } from './model-lists.ts';

/** A local server tells a model's real context size only while it is loaded. */
const RELIST_AFTER_USE_MS = 60_000;
const RELIST_FOR_UNLISTED_MS = 5000;

const isSelfHosted = ({ preset, wire }: Provider): boolean =>
  findPreset(preset)?.selfHosted ?? (!preset && wire.chooseContext !== undefined);

const isNearby = ({ local, baseUrl }: Provider): boolean => local ?? isLoopback(new URL(baseUrl));

const hasLocks = ({ settings }: Registry): boolean => settings.locksEverything || settings.localOnlyFolders.length > 0;

/** Keeps the lists of local servers current, since their models come and go. */
export class Relisting {
  private readonly relisted = new Map<string, { at: number; done: Promise<void> }>();

  constructor(private readonly lists: ModelLists) {}

  /** Only its list tells that a local server's model is an alias of a cloud one, which a lock must keep out. */
  async beforeRequest(registry: Registry, request: RouteRequest): Promise<void> {
    const asked = this.askedIn(registry);
    const route = asked.length > 0 && attempt(() => registry.route(request));
    if (!route) return;
    const targets = [route.target, ...route.fallbacks, ...(route.helper ? [route.helper] : [])];
    const unlisted = asked.filter((provider) =>
      targets.some((target) => target.provider.id === provider.id && !this.lists.has(provider, target.model.id)),
    );
    const gapMs = hasLocks(registry) ? 0 : RELIST_FOR_UNLISTED_MS;
    await Promise.all(unlisted.map((provider) => this.relist(provider, provider.id, gapMs)));
  }

  /**
   * Self-hosted servers, and under a lock or after an outage any nearby endpoint, which may be one too. Every change
   * to a list's failure makes a new registry.
   */
  private readonly askedIn = cached((registry: Registry): Provider[] => {
    const mayBeUnknown = (provider: Provider) => hasLocks(registry) || this.lists.failureOf(provider)?.retryable;
    return registry.settings.providers.filter(
      (provider) => isSelfHosted(provider) || (mayBeUnknown(provider) && isNearby(provider)),
    );
  });

  afterRequest(registry: Registry, { slug, state }: Activity): void {
    const reached = state === 'completed' ? registry.usableTargets([slug])[0]?.provider : undefined;
    // A list belongs to the provider as settings have it, not as one model reaches it.
    const provider =
      reached && isSelfHosted(reached) && registry.settings.providers.find(({ id }) => id === reached.id);
    if (provider) void this.relist(provider, slug, RELIST_AFTER_USE_MS);
  }

  /** Fetches the list, at most once in `gapMs` for one `reason`. */
  private relist(provider: Provider, reason: string, gapMs: number): Promise<void> {
    const last = this.relisted.get(reason);
    if (last && Date.now() - last.at < gapMs) return last.done;
    const done = this.lists.refresh([provider]);
    this.relisted.set(reason, { at: Date.now(), done });
    return done;
  }
}

import type { Activity } from '../core/activity.ts';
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

/** Keeps the lists of local servers current, since their models come and go. */
export class Relisting {
  private readonly relisted = new Map<string, { at: number; done: Promise<void> }>();

  constructor(private readonly lists: ModelLists) {}

  /** Only its list tells that a local server's model is an alias of a cloud one, which a lock must keep out. */
  async beforeRequest(registry: Registry, request: RouteRequest): Promise<void> {
    const { providers, localOnlyFolders, locksEverything } = registry.settings;
    const hasLocks = locksEverything || localOnlyFolders.length > 0;
    // A custom endpoint may be such a server too, and may have been down or loading when its list was asked for.
    const wasDown = (provider: Provider) => this.lists.failureOf(provider)?.retryable === true;
    const isAsked = (provider: Provider) =>
      isSelfHosted(provider) || ((hasLocks || wasDown(provider)) && isNearby(provider));
    const route = providers.some(isAsked) && attempt(() => registry.route(request));
    if (!route) return;
    const targets = [route.target, ...route.fallbacks, ...(route.helper ? [route.helper] : [])];
    const unlisted = providers.filter(
      (provider) =>
        isAsked(provider) &&
        targets.some((target) => target.provider.id === provider.id && !this.lists.has(provider, target.model.id)),
    );
    await Promise.all(
      unlisted.map((provider) => this.relist(provider, provider.id, hasLocks ? 0 : RELIST_FOR_UNLISTED_MS)),
    );
  }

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

import { cached } from '../../core/cached.ts';
import { attempt, settingsError } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import {
  AUTO_SLUG,
  type Catalog,
  type CatalogEntry,
  type Model,
  type ModelFacts,
  namesModel,
  type Provider,
  providerIdOf,
  type Route,
  type RouteRequest,
  type Router,
  slugOf,
  type Target,
} from '../../core/provider/index.ts';
import { Pace } from '../../platform/pace.ts';
import { buildCatalog } from '../codex-catalog/index.ts';
import { isLocal, own, type Sources, servedIds } from '../models/index.ts';
import type { Settings } from '../settings/index.ts';
import { type Choice, FolderRules } from './folder-rules.ts';
import { targetOf } from './target.ts';

/** What has been learnt outside the settings. */
export interface Known {
  /** Each provider's own list, by provider id and model id. */
  discovered?: Record<string, Record<string, ModelFacts>>;
  codexEntries?: CatalogEntry[];
  recent?: string[];
  /** The provider and model of the user's own Codex config, which answer in ordinary folders while Switchboard is off. */
  own?: { provider: Provider; modelId: string };
}

export type { Choice };

const MAX_TARGETS = 10_000;
const MAX_ASKED = 50;
const PICK_A_MODEL = 'Pick a model with "Switchboard: Switch provider".';
const WHY_NOT_OFF =
  ' This Codex stays connected because other folders are pinned or locked. For plain Codex, start codex anew in a terminal of the editor, or run "Switchboard: Disconnect the Codex extension".';

/** The providers, models and routing rules of one moment. A change makes a new registry. */
export class Registry implements Router {
  private readonly targets = new Map<string, Target>();
  private readonly ownTargets = new Map<string, Target>();
  /** By role and slug, which settle a route while there is no pin or lock. */
  private readonly routes = new Map<string, Route>();
  private readonly rules: FolderRules;
  /** Slugs that Codex has named although the catalog lacked them. */
  private readonly asked = new Set<string>();
  private spares?: Omit<Route, 'target'>;
  private builtCatalog?: Catalog;
  private building?: Generator<void, Catalog>;

  constructor(
    readonly settings: Settings,
    private readonly known: Known = {},
  ) {
    this.rules = new FolderRules(settings);
  }

  /** The models that a provider is known to serve, and any other of its models that the user has chosen. */
  models(provider: Provider): Model[] {
    return this.targetsAt(provider).map(({ model }) => model);
  }

  private readonly targetsAt = cached((provider: Provider): Target[] => {
    const prefix = `${provider.id}/`;
    const typed = this.slugsInUse().flatMap((slug) => (slug.startsWith(prefix) ? slug.slice(prefix.length) : []));
    const sources = this.sources(provider);
    const ids = new Set([...servedIds(provider, sources), ...typed].filter(Boolean));
    return [...ids].flatMap((id) => attempt(() => targetOf(provider, id, sources)) ?? []);
  });

  /** The same slug always gives the same object. Throws a `GatewayError` when its provider cannot be used. */
  target(slug: string): Target {
    let target = this.targets.get(slug);
    if (!target) {
      target = this.resolve(slug);
      if (this.targets.size < MAX_TARGETS) this.targets.set(slug, target);
    }
    return target;
  }

  /** The targets of those slugs that can be used, each once. */
  usableTargets(slugs: string[]): Target[] {
    return [...new Set(slugs)].flatMap((slug) => attempt(() => this.target(slug)) ?? []);
  }

  /** What `switchboard/auto` means in a folder. */
  choiceFor(cwd?: string): Choice {
    return this.rules.choiceFor(cwd);
  }

  /** Whether any pin or lock has a say in where the request goes. */
  isRuled(request: RouteRequest): boolean {
    return this.rules.touches(request);
  }

  route(request: RouteRequest): Route {
    if (!this.rules.isEmpty) return this.decide(request);
    const key = `${request.role} ${request.slug}`;
    const route = this.routes.get(key) ?? this.decide(request);
    if (this.routes.size < MAX_TARGETS) this.routes.set(key, route);
    return route;
  }

  private decide(request: RouteRequest): Route {
    const { slug, spansThreads } = request;
    const isNamed = namesModel(slug);
    const plain = isNamed ? undefined : this.ownTarget(slug);
    // No helper, fallback or role: nothing of a plain Codex may reach one of Switchboard's providers.
    if (plain && !this.isRuled(request)) return { target: plain, fallbacks: [] };
    if (spansThreads) this.rules.checkMemorySource(request);
    const lock = this.rules.lockReason(request);
    const objection = (candidate: Target): string | undefined => {
      if (lock && !isLocal(candidate)) return `, which is not a local model. ${lock}`;
      const pin = this.rules.pinReason(request, candidate.provider.id);
      return pin ? `. ${pin}` : undefined;
    };
    const isAllowed = (candidate: Target) => !objection(candidate);
    const target = isNamed ? this.target(slug) : this.follow(request, isAllowed, lock !== undefined);
    if (!isAllowed(target)) throw settingsError(`Nothing was sent to ${slugOf(target)}${objection(target)}`);
    if (isNamed) this.addToCatalog(slug);
    const { fallbacks, helper } = this.spareTargets();
    const isPinned = this.rules.isPinned(request);
    const mayStandIn = (spare: Target) => isAllowed(spare) && (!isPinned || spare.provider.id === target.provider.id);
    return {
      target,
      fallbacks: fallbacks.filter((fallback) => fallback !== target && mayStandIn(fallback)),
      helper: helper && mayStandIn(helper) ? helper : undefined,
    };
  }

  catalog(): Catalog {
    while (!this.builtCatalog) this.advanceCatalog();
    return this.builtCatalog;
  }

  /** Builds the catalog in slices of time, since a thousand models would stall the editor. */
  async prepareCatalog(): Promise<void> {
    if (this.builtCatalog) return;
    const pace = new Pace();
    await pace.rest();
    while (!this.builtCatalog) {
      this.advanceCatalog();
      if (pace.due) await pace.rest();
    }
    await pace.rest();
  }

  private advanceCatalog(): void {
    const building = this.building ?? this.buildCatalog();
    // One that has thrown cannot go on.
    this.building = undefined;
    const { done, value } = building.next();
    if (done) this.builtCatalog = value;
    else this.building = building;
  }

  private *buildCatalog(): Generator<void, Catalog> {
    const { model, pinnedFolders, providers, roleModels } = this.settings;
    const lists: Target[][] = [];
    for (const provider of providers) {
      lists.push(this.targetsAt(provider));
      yield;
    }
    const served = new Set(lists.flat().map(slugOf));
    return yield* buildCatalog({
      auto: [
        ...[this.ownTarget(AUTO_SLUG) ?? []].flat(),
        ...this.usableTargets([model, ...Object.values(pinnedFolders)]),
      ],
      favourites: this.usableTargets([
        ...this.slugsInUse(),
        ...this.asked,
        ...(this.known.recent ?? []).filter((slug) => served.has(slug)),
        ...providers.flatMap(({ id, models }) => Object.keys(models).map((modelId) => `${id}/${modelId}`)),
      ]),
      lists,
      fallbacks: this.spareTargets().fallbacks,
      subagent: this.usableTargets([roleModels.subagent ?? ''])[0],
    });
  }

  /** Codex gives no apply_patch to a model that it has no entry for. The new etag has it fetch one for the next turn. */
  private addToCatalog(slug: string): void {
    if (this.asked.has(slug) || this.asked.size >= MAX_ASKED || this.catalog().windowOf(slug) !== undefined) return;
    this.asked.add(slug);
    this.builtCatalog = undefined;
  }

  /** Where plain Codex would send a slug, while Switchboard is off and that is known. */
  private ownTarget(slug: string): Target | undefined {
    if (!this.known.own || this.settings.model) return undefined;
    const { provider, modelId } = this.known.own;
    const target =
      this.ownTargets.get(slug) ?? targetOf(provider, slug === AUTO_SLUG ? modelId : slug, this.sources(provider));
    if (this.ownTargets.size < MAX_TARGETS) this.ownTargets.set(slug, target);
    return target;
  }

  private resolve(slug: string): Target {
    const [, providerId, modelId] = /^([^/]+)\/(.+)$/.exec(slug) ?? [];
    if (!providerId || !modelId || slug === AUTO_SLUG) {
      throw settingsError(`"${slug}" does not name a model in the form provider/model. ${PICK_A_MODEL}`);
    }
    const provider = this.settings.providers.find(({ id }) => id === providerId);
    if (provider) return targetOf(provider, modelId, this.sources(provider));
    throw settingsError(
      this.settings.brokenProviders.get(providerId) ??
        `Switchboard has no provider "${providerId}", which "${slug}" asks for. Add it, or pick another model, with "Switchboard: Switch provider".`,
    );
  }

  /** Where `switchboard/auto` goes, and the bare slugs that Codex makes up for side jobs. */
  private follow(request: RouteRequest, isAllowed: (target: Target) => boolean, isLocked: boolean): Target {
    const { slug, role } = request;
    const { slug: chosenSlug, pinnedAt } = this.rules.choiceOf(request);
    if (pinnedAt && this.usableTargets([chosenSlug]).length === 0) {
      const problem = this.settings.brokenProviders.get(providerIdOf(chosenSlug));
      throw settingsError(
        `${pinnedAt} is pinned to "${chosenSlug}", which cannot be used. ${problem ?? 'Pin another model to it, or add that provider.'}`,
      );
    }
    if (!chosenSlug) {
      const hasRules = Object.keys(this.settings.pinnedFolders).length + this.settings.localOnlyFolders.length > 0;
      throw settingsError(
        `No model is chosen in Switchboard. ${PICK_A_MODEL}${hasRules && !isLocked ? WHY_NOT_OFF : ''}`,
      );
    }
    const roleSlug = role && !pinnedAt && this.settings.roleModels[role];
    if (roleSlug && isAllowed(this.target(roleSlug))) return this.target(roleSlug);
    const chosen = this.target(chosenSlug);
    return slug !== AUTO_SLUG && this.keeps(chosen.provider, slug)
      ? this.target(`${chosen.provider.id}/${slug}`)
      : chosen;
  }

  private keeps(provider: Provider, bareSlug: string): boolean {
    if (!provider.wire.mayBeOpenAi) return false;
    const sources = this.sources(provider);
    // ChatGPT serves whatever Codex asks of it, listed or not.
    if (authOf(provider).forwardsLogin && /^(gpt|codex)-/.test(bareSlug)) return true;
    return servedIds(provider, sources).includes(bareSlug);
  }

  private spareTargets(): Omit<Route, 'target'> {
    this.spares ??= {
      fallbacks: this.usableTargets(this.settings.fallbackModels),
      helper: this.usableTargets([this.settings.helperModel])[0],
    };
    return this.spares;
  }

  slugsInUse(): string[] {
    const { model, pinnedFolders, fallbackModels, starredModels, helperModel, roleModels } = this.settings;
    return [
      model,
      ...Object.values(pinnedFolders),
      ...fallbackModels,
      ...starredModels,
      helperModel,
      ...Object.values(roleModels),
    ];
  }

  private sources(provider: Provider): Sources {
    return { listed: own(this.known.discovered, provider.id), codexEntries: this.known.codexEntries ?? [] };
  }
}

import { authOf } from '../../core/auth.ts';
import { settingsError } from '../../core/errors.ts';
import {
  AUTO_SLUG,
  type Catalog,
  type CatalogEntry,
  type Model,
  type ModelFacts,
  type Provider,
  type Route,
  type Router,
  slugOf,
  type Target,
} from '../../core/provider.ts';
import { buildCatalog } from '../codex-catalog/index.ts';
import { isLocal, own, type Sources, servedIds } from '../models/index.ts';
import type { Settings } from '../settings/index.ts';
import { FolderSet } from './folders.ts';
import { targetOf } from './target.ts';

/** What has been learnt outside the settings. */
export interface Known {
  /** Each provider's own list, by provider id and model id. */
  discovered?: Record<string, Record<string, ModelFacts>>;
  codexEntries?: CatalogEntry[];
  recent?: string[];
}

export interface Choice {
  /** Empty when Switchboard is off. */
  slug: string;
  /** The folder whose pin or lock applies, as settings spell it. `lockedAt` is `*` when every folder is locked. */
  pinnedAt?: string;
  lockedAt?: string;
}

const EVERY_FOLDER = '*';
const MAX_TARGETS = 10_000;
const PICK_A_MODEL = 'Pick a model with "Switchboard: Switch provider".';
const HIDDEN_FOLDER =
  "Nothing was sent: Codex did not say which folder it works in, and it may be a pinned one. Remove `include_environment_context = false` from Codex's config, or name a model with /model.";
const WHY_NOT_OFF =
  ' This Codex stays connected because other folders are pinned or locked. For plain Codex, start codex anew in a terminal of the editor, or run "Switchboard: Disconnect the Codex extension".';

/** The providers, models and routing rules of one moment. A change makes a new registry. */
export class Registry implements Router {
  private readonly targets = new Map<string, Target>();
  private readonly pins: FolderSet;
  private readonly locks: FolderSet;
  private spares?: Omit<Route, 'target'>;
  private builtCatalog?: Catalog;

  constructor(
    readonly settings: Settings,
    private readonly known: Known = {},
  ) {
    this.pins = new FolderSet(Object.keys(settings.pinnedFolders));
    this.locks = new FolderSet(settings.localOnlyFolders);
  }

  /** The models that a provider is known to serve, and any other of its models that the user has chosen. */
  models(provider: Provider): Model[] {
    return this.targetsAt(provider).map(({ model }) => model);
  }

  private targetsAt(provider: Provider): Target[] {
    const prefix = `${provider.id}/`;
    const typed = this.slugsInUse().flatMap((slug) => (slug.startsWith(prefix) ? slug.slice(prefix.length) : []));
    const sources = this.sources(provider);
    const ids = new Set([...servedIds(provider, sources), ...typed].filter(Boolean));
    return [...ids].flatMap((id) => {
      try {
        return targetOf(provider, id, sources);
      } catch {
        return [];
      }
    });
  }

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
    return [...new Set(slugs)].flatMap((slug) => {
      try {
        return this.target(slug);
      } catch {
        return [];
      }
    });
  }

  /** What `switchboard/auto` means in a folder. */
  choiceFor(cwd?: string): Choice {
    const { model, pinnedFolders, locksEverything } = this.settings;
    const pinnedAt = this.pins.holding(cwd);
    const lockedAt = this.locks.holding(cwd) ?? (locksEverything ? EVERY_FOLDER : undefined);
    return {
      slug: pinnedAt ? (pinnedFolders[pinnedAt] ?? '') : model,
      ...(pinnedAt && { pinnedAt }),
      ...(lockedAt && { lockedAt }),
    };
  }

  route({ slug, cwd, earlierFolders = [], hidesFolder }: Parameters<Router['route']>[0]): Route {
    const choice = this.choiceFor(cwd);
    const isNamed = slug !== AUTO_SLUG && slug.includes('/');
    if (hidesFolder && !isNamed && Object.keys(this.settings.pinnedFolders).length > 0)
      throw settingsError(HIDDEN_FOLDER);
    const target = isNamed ? this.target(slug) : this.follow(choice, slug);
    const lock = this.lockReason(choice, cwd, earlierFolders);
    const isAllowed = (candidate: Target) => !lock || isLocal(candidate);
    if (!isAllowed(target)) {
      throw settingsError(`Nothing was sent to ${slugOf(target)}, which does not run on this machine. ${lock}`);
    }
    const { fallbacks, helper } = this.spareTargets();
    return {
      target,
      fallbacks: fallbacks.filter((fallback) => fallback !== target && isAllowed(fallback)),
      helper: helper && isAllowed(helper) ? helper : undefined,
    };
  }

  catalog(): Catalog {
    const { model, pinnedFolders, providers } = this.settings;
    if (this.builtCatalog) return this.builtCatalog;
    const lists = providers.map((provider) => this.targetsAt(provider));
    const served = new Set(lists.flat().map(slugOf));
    this.builtCatalog = buildCatalog({
      auto: this.usableTargets([model, ...Object.values(pinnedFolders)]),
      favourites: this.usableTargets([
        ...this.slugsInUse(),
        ...(this.known.recent ?? []).filter((slug) => served.has(slug)),
        ...providers.flatMap(({ id, models }) => Object.keys(models).map((modelId) => `${id}/${modelId}`)),
      ]),
      lists,
      helperSees: this.spareTargets().helper?.model.images ?? false,
    });
    return this.builtCatalog;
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
  private follow({ slug: chosenSlug, pinnedAt, lockedAt }: Choice, slug: string): Target {
    if (pinnedAt && this.usableTargets([chosenSlug]).length === 0) {
      const problem = this.settings.brokenProviders.get(chosenSlug.split('/')[0] ?? '');
      throw settingsError(
        `${pinnedAt} is pinned to "${chosenSlug}", which cannot be used. ${problem ?? 'Pin another model to it, or add that provider.'}`,
      );
    }
    if (!chosenSlug) {
      const hasRules = Object.keys(this.settings.pinnedFolders).length + this.settings.localOnlyFolders.length > 0;
      throw settingsError(
        `No model is chosen in Switchboard. ${PICK_A_MODEL}${hasRules && !lockedAt ? WHY_NOT_OFF : ''}`,
      );
    }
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

  /** Why a request must stay on this machine and what to do about it, if it must. */
  private lockReason(
    { lockedAt }: Choice,
    cwd: string | undefined,
    earlierFolders: readonly string[],
  ): string | undefined {
    if (lockedAt === EVERY_FOLDER) {
      return 'Every folder is local-only until switchboard.localOnlyFolders is a list of absolute paths. Correct that setting.';
    }
    if (lockedAt) return `${lockedAt} is local-only. Pick a local model, or unlock the folder.`;
    const earlier = earlierFolders.map((folder) => this.locks.holding(folder)).find(Boolean);
    if (earlier)
      return `This thread has worked in ${earlier}, which is local-only. Pick a local model, or start a new thread.`;
    if (this.settings.localOnlyFolders.length === 0 || this.locks.canPlace(cwd)) return undefined;
    return 'The request does not say which folder it is from, and it may be a local-only one. Pick a local model, or remove the locks.';
  }

  private spareTargets(): Omit<Route, 'target'> {
    this.spares ??= {
      fallbacks: this.usableTargets(this.settings.fallbackModels),
      helper: this.usableTargets([this.settings.helperModel])[0],
    };
    return this.spares;
  }

  private slugsInUse(): string[] {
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

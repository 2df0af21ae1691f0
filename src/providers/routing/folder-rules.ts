import { settingsError } from '../../core/errors.ts';
import { namesModel, providerIdOf, type RouteRequest } from '../../core/provider/index.ts';
import { FolderSet } from '../../platform/folders.ts';
import type { Settings } from '../settings/index.ts';

export interface Choice {
  /** Empty when Switchboard is off. */
  slug: string;
  /** The folder whose pin or lock applies, as settings spell it. `lockedAt` is `*` when every folder is locked. */
  pinnedAt?: string;
  lockedAt?: string;
}

const EVERY_FOLDER = '*';
const HIDDEN_FOLDER =
  "Nothing was sent: Codex did not say which folder it works in, and it may be a pinned one. Remove `include_environment_context = false` from Codex's config, or name a model with /model.";
const MAY_QUOTE = 'The request may quote a thread that has worked in';
const NO_MEMORIES = "To stop these jobs, set `generate_memories = false` under [memories] in Codex's config.";

/** What pins and locks demand of a request. */
export class FolderRules {
  readonly isEmpty: boolean;
  private readonly pins: FolderSet;
  private readonly locks: FolderSet;

  constructor(private readonly settings: Settings) {
    this.pins = new FolderSet(Object.keys(settings.pinnedFolders));
    this.locks = new FolderSet(settings.localOnlyFolders);
    this.isEmpty = !settings.locksEverything && this.pins.folders.length + this.locks.folders.length === 0;
  }

  choiceFor(cwd?: string): Choice {
    const lockedAt = this.locks.reachedFrom(cwd) ?? (this.settings.locksEverything ? EVERY_FOLDER : undefined);
    return { ...this.choiceAt(this.pins.governing(cwd)), ...(lockedAt && { lockedAt }) };
  }

  /** Whether any pin or lock has a say in where the request goes. */
  touches(request: RouteRequest): boolean {
    return Boolean(this.lockReason(request)) || this.isPinned(request) || this.possiblePins(request).length > 0;
  }

  /** Whether the request holds content of a pinned folder, or may. */
  isPinned(request: RouteRequest): boolean {
    return this.pins.folders.length > 0 && (request.hidesFolder === true || this.pinsOf(request).length > 0);
  }

  /** What a request that names no model follows. A thread takes its folders' pins along, as it does their content. */
  choiceOf(request: RouteRequest): Choice {
    if (this.pins.folders.length === 0) return this.choiceAt(undefined);
    if (request.hidesFolder) throw settingsError(HIDDEN_FOLDER);
    const [first, ...others] = this.pinsOf(request);
    const rival = first && others.find((other) => this.providerAt(other) !== this.providerAt(first));
    if (rival) {
      throw settingsError(
        `Nothing was sent: this thread holds content of ${first} and of ${rival}, which are pinned to different providers. Start a new thread in one of them, or name a model with /model.`,
      );
    }
    return this.choiceAt(first);
  }

  /** Why a request must stay on local models and what to do about it, if it must. */
  lockReason(request: RouteRequest): string | undefined {
    const { cwd = '', earlierFolders = [], possibleFolders = [], origins, spansThreads } = request;
    if (this.settings.locksEverything) {
      return 'Every folder is local-only until switchboard.localOnlyFolders is a list of absolute paths. Correct that setting.';
    }
    if (this.locks.folders.length === 0) return undefined;
    if (spansThreads) return `Codex's memory jobs may hold content of local-only folders. ${NO_MEMORIES}`;
    const around = this.locks.governing(cwd, origins?.get(cwd));
    if (around) return `${around} is local-only. Pick a local model, or unlock the folder.`;
    const inside = this.locks.reachedFrom(cwd, origins?.get(cwd));
    if (inside) {
      return `${inside} is local-only, and a thread in ${cwd} can read it. Pick a local model, start a new thread in a folder that does not contain it, or unlock it.`;
    }
    const lockOf = (folder: string) => this.locks.reachedFrom(folder, origins?.get(folder));
    const earlier = earlierFolders.map(lockOf).find(Boolean);
    if (earlier) {
      return `This thread has worked in ${earlier}, or was given it, and that folder is local-only. Pick a local model, or start a new thread.`;
    }
    const possible = possibleFolders.map(lockOf).find(Boolean);
    if (possible) return `${MAY_QUOTE} ${possible}, which is local-only.`;
    if (this.locks.canPlace(cwd)) return undefined;
    return 'The request does not say which folder it is from, and it may be a local-only one. Pick a local model, or remove the locks.';
  }

  /** Codex shows its memories to every later thread, whatever the model, so none is made of a ruled folder's thread. */
  checkMemorySource({ earlierFolders = [], origins, hidesFolder }: RouteRequest): void {
    const rules = earlierFolders.map((folder) => {
      const origin = origins?.get(folder);
      return this.locks.reachedFrom(folder, origin) ?? this.pins.governing(folder, origin);
    });
    const isUnknown = hidesFolder || this.settings.locksEverything;
    const ruled = rules.find(Boolean) ?? (isUnknown && (this.locks.folders[0] ?? this.pins.folders[0]));
    if (!ruled && !this.settings.locksEverything) return;
    throw settingsError(
      `No memory was made of a thread that may hold content of ${ruled || 'a folder'}, which is pinned or local-only: Codex would show it to every other thread's model.`,
    );
  }

  /** Why a job that may hold a pinned folder's content cannot go to this provider, if it cannot. */
  pinReason(request: RouteRequest, providerId: string): string | undefined {
    const rival = this.possiblePins(request).find((folder) => this.providerAt(folder) !== providerId);
    if (!rival) return undefined;
    const pinned = `${rival}, which is pinned to another provider.`;
    return request.spansThreads
      ? `Codex's memory jobs may hold content of ${pinned} ${NO_MEMORIES}`
      : `${MAY_QUOTE} ${pinned}`;
  }

  private possiblePins({ slug, spansThreads, possibleFolders = [], origins }: RouteRequest): string[] {
    if (spansThreads) return this.pins.folders;
    // A title has its thread's slug, and a model that the user named outranks a pin.
    return namesModel(slug) ? [] : this.pinsOf({ slug, earlierFolders: possibleFolders, origins });
  }

  /** That of the working folder first, then the latest. */
  private pinsOf({ cwd = '', earlierFolders = [], origins }: RouteRequest): string[] {
    return [cwd, ...earlierFolders.toReversed()].flatMap(
      (folder) => this.pins.governing(folder, origins?.get(folder)) ?? [],
    );
  }

  private choiceAt(pinnedAt: string | undefined): Choice {
    return pinnedAt ? { slug: this.settings.pinnedFolders[pinnedAt] ?? '', pinnedAt } : { slug: this.settings.model };
  }

  private providerAt(pinnedAt: string) {
    return providerIdOf(this.settings.pinnedFolders[pinnedAt]);
  }
}

import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { posix, win32 } from 'node:path';
import { inOtherWorktrees } from './worktrees.ts';

const WINDOWS_ROOT = /^([a-z]:[\\/]|[\\/]{2}[^\\/])/i;
const HOME = /^~(?=$|[\\/])/;
const PATTERN = /\*|\$\{|[\\/]\$[A-Z]|%\w+%|\p{Cc}/u;
const MAX_PATH_LENGTH = 4096;
/** How long a changed link can go unnoticed. */
const FRESH_MS = 1000;
const MAX_REMEMBERED = 256;
/** A list of forms begins with the path as written and with links followed. Copies in other worktrees come after. */
const OWN_FORMS = 2;

type Question = 'holding' | 'governing' | 'below';

/** Spaces around a path are a slip, unless they are part of a real folder's name. */
export function expandHome(folder: string): string {
  const path = folder.trimStart().replace(HOME, () => homedir());
  return path !== path.trimEnd() && existsSync(path) ? path : path.trimEnd();
}

/**
 * Whether a pin or lock names a folder. Settings travel between machines, so any system's absolute path counts.
 * A wildcard or variable would match nothing while the user believes that it does, so it counts only as a real name.
 */
export function isFolderSetting(value: unknown): value is string {
  if (typeof value !== 'string' || ![/^\//, WINDOWS_ROOT, HOME].some((start) => start.test(value.trim()))) return false;
  const hasVariable = [...value.matchAll(/\$(\w+)/g)].some(([, name = '']) => Object.hasOwn(process.env, name));
  return !(hasVariable || PATTERN.test(value.trim())) || existsSync(expandHome(value));
}

/** Whether `path` is `folder` or lies inside it. */
export const isInside = (folder: string, path: string): boolean =>
  new FolderSet([folder]).holding(expandHome(path)) !== undefined;

/** How far a place lies below a root, or -1. */
const depthIn = (root: string, place: string) => (place.startsWith(root) ? place.length - root.length : -1);

/**
 * Finds which of some folders a path is in, by the path as written and with links followed. Each method gives the
 * folder as it was written. `origin` is where a worktree's path lay in the main worktree, in case it is gone since.
 */
export class FolderSet {
  private readonly found = new Map<string, string | undefined>();
  private readonly knownCopies = new Map<string, string[]>();
  private readonly worktrees = new Map<string, string[]>();
  private staleAt = 0;
  private readonly path;

  constructor(
    readonly folders: string[],
    private readonly platform = process.platform,
  ) {
    this.path = platform === 'win32' ? win32 : posix;
  }

  /** Whether the path says where on this machine it is. */
  canPlace(cwd: string | undefined): cwd is string {
    if (!cwd || cwd.length > MAX_PATH_LENGTH) return false;
    return this.platform === 'win32' ? WINDOWS_ROOT.test(cwd) : cwd.startsWith('/');
  }

  /** The deepest folder that holds `cwd`. */
  holding(cwd: string | undefined): string | undefined {
    return this.search('holding', cwd);
  }

  /** The rule of pins: the deepest folder that holds `cwd` in any worktree of its repository, its own first. */
  governing(cwd: string | undefined, origin?: string): string | undefined {
    return this.search('governing', cwd, origin);
  }

  /** The rule of locks: the folder that governs `cwd`, or else one that lies inside it. */
  reachedFrom(cwd: string | undefined, origin?: string): string | undefined {
    return this.governing(cwd, origin) ?? this.search('below', cwd, origin);
  }

  private search(question: Question, cwd: string | undefined, origin?: string): string | undefined {
    if (this.folders.length === 0 || !this.canPlace(cwd)) return undefined;
    if (performance.now() > this.staleAt || this.found.size >= MAX_REMEMBERED) {
      for (const cache of [this.found, this.knownCopies, this.worktrees]) cache.clear();
      this.staleAt = performance.now() + FRESH_MS;
    }
    const key = [question, cwd, origin].join('\0');
    if (!this.found.has(key)) this.found.set(key, this.nearest(question, origin ? [cwd, origin] : [cwd]));
    return this.found.get(key);
  }

  /** On a tie, a folder's own path outranks its copies, and an earlier place a later one. */
  private nearest(question: Question, paths: string[]): string | undefined {
    const formsOf = (path: string) => (question === 'holding' ? this.spellings(path) : this.copies(path));
    const places = paths.flatMap(formsOf);
    const matches = this.folders.flatMap((folder) =>
      formsOf(expandHome(folder)).flatMap((root, rootRank) =>
        // Two copies that match each other add nothing, and there may be hundreds of each.
        (rootRank < OWN_FORMS ? places : places.slice(0, OWN_FORMS)).flatMap((place, placeRank) => {
          const depth = question === 'below' ? depthIn(place, root) : depthIn(root, place);
          return depth < 0 ? [] : { folder, depth, rank: rootRank < OWN_FORMS ? placeRank : places.length };
        }),
      ),
    );
    return matches.sort((one, other) => one.depth - other.depth || one.rank - other.rank)[0]?.folder;
  }

  private copies(folder: string): string[] {
    if (!this.canPlace(folder)) return [];
    const copies = this.knownCopies.get(folder) ?? [
      ...this.spellings(folder),
      ...inOtherWorktrees(this.followLinks(folder), this.worktrees).map((copy) => this.comparable(copy)),
    ];
    this.knownCopies.set(folder, copies);
    return copies;
  }

  private spellings(folder: string): string[] {
    if (!this.canPlace(folder)) return [];
    const written = this.path.resolve(folder.replace(/^\\\\\?\\UNC\\/i, '\\\\').replace(/^\\\\\?\\/, ''));
    return [written, this.followLinks(written)].map((form) => this.comparable(form));
  }

  /** It ends in a separator, so that /a/b does not hold /a/bc. */
  private comparable(path: string): string {
    const ended = (path.endsWith(this.path.sep) ? path : path + this.path.sep).normalize();
    return this.platform === 'win32' || this.platform === 'darwin' ? ended.toLowerCase() : ended;
  }

  /** A folder that does not exist is placed by the nearest parent that does. */
  private followLinks(folder: string): string {
    try {
      return realpathSync.native(folder);
    } catch {
      const parent = this.path.dirname(folder);
      return parent === folder ? folder : this.path.join(this.followLinks(parent), this.path.basename(folder));
    }
  }
}

import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { posix, win32 } from 'node:path';

const WINDOWS_ROOT = /^([a-z]:[\\/]|[\\/]{2}[^\\/])/i;
const HOME = /^~(?=$|[\\/])/;
const LONGEST_PATH = 4096;
/** How long a changed link can go unnoticed. */
const FRESH_MS = 1000;
const MOST_REMEMBERED = 256;

export const expandHome = (folder: string): string => folder.trim().replace(HOME, () => homedir());

/**
 * Whether a pin or lock names a folder. Settings travel between machines, so any system's absolute path counts.
 * Wildcards and variables do not: they would match nothing while the user believes that they do.
 */
export function isFolderSetting(value: unknown): value is string {
  if (typeof value !== 'string' || /\*|\$[{A-Z]|%\w+%|\p{Cc}/u.test(value.trim())) return false;
  return [/^\//, WINDOWS_ROOT, HOME].some((start) => start.test(value.trim()));
}

/** Whether `path` is `folder` or lies inside it, by the rules of pins and locks. */
export const isInside = (folder: string, path: string): boolean =>
  new FolderSet([folder]).holding(expandHome(path)) !== undefined;

/** Finds which of some folders a working directory is in, by the path as written and with links followed. */
export class FolderSet {
  private readonly found = new Map<string, string | undefined>();
  private staleAt = 0;
  private readonly path;

  constructor(
    private readonly folders: string[],
    private readonly platform = process.platform,
  ) {
    this.path = platform === 'win32' ? win32 : posix;
  }

  /** Whether the path says where on this machine it is. */
  canPlace(cwd: string | undefined): cwd is string {
    if (!cwd || cwd.length > LONGEST_PATH) return false;
    return this.platform === 'win32' ? WINDOWS_ROOT.test(cwd) : cwd.startsWith('/');
  }

  /** The deepest folder that holds `cwd`, as it was written. */
  holding(cwd: string | undefined): string | undefined {
    if (this.folders.length === 0 || !this.canPlace(cwd)) return undefined;
    if (performance.now() > this.staleAt || this.found.size >= MOST_REMEMBERED) {
      this.found.clear();
      this.staleAt = performance.now() + FRESH_MS;
    }
    if (!this.found.has(cwd)) this.found.set(cwd, this.search(cwd));
    return this.found.get(cwd);
  }

  private search(cwd: string): string | undefined {
    const places = this.spellings(cwd);
    let nearest: { folder: string; distance: number } | undefined;
    for (const folder of this.folders) {
      for (const root of this.spellings(expandHome(folder))) {
        for (const place of places.filter((candidate) => candidate.startsWith(root))) {
          const distance = place.length - root.length;
          if (!nearest || distance < nearest.distance) nearest = { folder, distance };
        }
      }
    }
    return nearest?.folder;
  }

  /** Comparable forms of a path, each ending in a separator so that /a/b does not hold /a/bc. */
  private spellings(folder: string): string[] {
    if (!this.canPlace(folder)) return [];
    const written = this.path.resolve(folder.replace(/^\\\\\?\\UNC\\/i, '\\\\').replace(/^\\\\\?\\/, ''));
    const ignoresCase = this.platform === 'win32' || this.platform === 'darwin';
    return [written, this.followLinks(written)].map((form) => {
      const ended = this.path.join(form, this.path.sep).normalize();
      return ignoresCase ? ended.toLowerCase() : ended;
    });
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

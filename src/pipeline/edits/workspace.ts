import { isUtf8 } from 'node:buffer';
import { constants } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, join, parse, relative, resolve, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { environmentsIn, tagValues, unescapeXml } from '../../core/conversation/environment.ts';
import type { Item } from '../../core/conversation/index.ts';

/** Where a thread works and what Codex lets it read, as Codex last told the model. */
export interface Workspace {
  cwd?: string;
  roots: string[];
  /** Every set of restrictions that the thread has had. All apply, since a sub-agent's task can pose as a newer one. */
  profiles: Rule[][];
}

interface Rule {
  allows: boolean;
  kind: string;
  value: string;
}

export interface Found {
  /** The real path, which is the same for every name of the file. */
  key: string;
  /** `null` when there is no such file. Absent when it is not read, and `why` says so. */
  text?: string | null;
  why?: string;
}

const ENTRY = /<entry access="(\w+)"[^>]*><(\w+)>([^<]*)</g;
const OFF_LIMITS = "it lies outside the workspace, or Codex's permissions hide it";

export function workspaceOf(items: readonly Item[]): Workspace {
  const workspace: Workspace = { roots: [], profiles: [] };
  // A later context names only what has changed.
  for (const text of items.flatMap((item) =>
    item.type === 'message' && item.role === 'user' ? environmentsIn(item.parts) : [],
  )) {
    const cwds = tagValues(text, 'cwd');
    // Of several environments, any may be another machine.
    if (cwds.length > 0) workspace.cwd = cwds.length === 1 ? cwds[0] : undefined;
    if (!text.includes('<filesystem>')) continue;
    workspace.roots = tagValues(text, 'root');
    const rules = [...text.matchAll(ENTRY)].map(([, access, kind = '', value = '']) => ({
      allows: access === 'read' || access === 'write',
      kind,
      value: unescapeXml(value),
    }));
    const isKnown = workspace.profiles.some((known) => isDeepStrictEqual(known, rules));
    if (text.includes('<file_system type="restricted"') && !isKnown) workspace.profiles.push(rules);
  }
  return workspace;
}

/** Where a path leads. One that does not exist is placed by the nearest parent that does. */
const followLinks = (path: string): Promise<string> =>
  realpath(path).catch(async () =>
    dirname(path) === path ? path : join(await followLinks(dirname(path)), basename(path)),
  );

function holds(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** Errs towards a match, since only a denial can be a pattern. What is inside a matched folder matches too. */
function matchesGlob(glob: string, path: string): boolean {
  const [, head, choices, tail] = /^(.*)\{([^{}]*)\}(.*)$/s.exec(glob) ?? [];
  if (choices !== undefined) return choices.split(',').some((choice) => matchesGlob(head + choice + tail, path));
  const wildcards: Record<string, string> = { '**/': '(.*/)?', '*': '[^/]*', '?': '[^/]' };
  const source = glob
    .replaceAll(sep, '/')
    .replace(
      /\*\*\/?|\[.*\]|[^\w/]/gu,
      (token) => wildcards[token] ?? (/^(\*\*|\[.)/.test(token) ? '.*' : token.replace(/[$()+.[\\\]^{|}]/, '\\$&')),
    );
  return new RegExp(`(^|/)${source}(/|$)`, 'is').test(path.replaceAll(sep, '/'));
}

function folderOf({ kind, value }: Rule, path: string): string | undefined {
  const specials: Record<string, string> = { ':root': parse(path).root, ':slash_tmp': '/tmp', ':tmpdir': tmpdir() };
  return kind === 'path' ? value : specials[value];
}

/** The rule for the nearest folder decides, and a denial wins a tie. A denial that cannot be placed hides everything. */
async function isPermitted(rules: Rule[], written: string, real: string): Promise<boolean> {
  let nearest = { length: -1, allows: false };
  for (const rule of rules) {
    const folder = folderOf(rule, real);
    if (folder === undefined) {
      const hides = rule.kind !== 'glob' || matchesGlob(rule.value, written) || matchesGlob(rule.value, real);
      if (hides && !rule.allows) return false;
      continue;
    }
    const place = await followLinks(folder);
    const length = place.length + (rule.allows ? 0 : 0.5);
    if (holds(place, real) && length > nearest.length) nearest = { length, allows: rule.allows };
  }
  return nearest.allows;
}

/** Reads a file only where the thread itself could. `admit` hears its size first, and may give a reason not to. */
export async function readInWorkspace(
  { cwd, roots, profiles }: Workspace,
  path: string,
  admit: (bytes: number) => string | undefined,
): Promise<Found> {
  const home = cwd && isAbsolute(cwd) && (await realpath(cwd).catch(() => undefined));
  if (!home) return { key: path, why: "the thread's folder cannot be found" };
  const written = resolve(cwd, path);
  // Looking up a network path would send the user's Windows login to whichever host the model names.
  if (/^\\\\/.test(written) && parse(written).root !== parse(cwd).root) return { key: written, why: OFF_LIMITS };
  const key = await followLinks(written);
  const folders = [home, ...(await Promise.all(roots.map(followLinks)))];
  const permits = await Promise.all(profiles.map((rules) => isPermitted(rules, written, key)));
  if (permits.includes(false) || !folders.some((folder) => holds(folder, key))) return { key, why: OFF_LIMITS };
  // Opening a pipe must not wait for a writer.
  const file = await open(key, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW).catch(
    (error: NodeJS.ErrnoException) => error.code ?? '',
  );
  if (typeof file === 'string') return file === 'ENOENT' ? { key, text: null } : { key, why: 'it cannot be opened' };
  try {
    const stats = await file.stat();
    const why = stats.isFile() ? admit(stats.size) : 'it is not a regular file';
    if (why) return { key, why };
    const bytes = await file.readFile();
    return isUtf8(bytes) ? { key, text: bytes.toString() } : { key, why: 'it is not UTF-8 text' };
  } finally {
    await file.close();
  }
}

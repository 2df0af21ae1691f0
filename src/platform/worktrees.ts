// Reads git's own files, since running git would cost every request a process.

import { readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { attempt } from '../core/errors.ts';

const MAX_POINTER_BYTES = 8192;

/** A path and each of its parents. */
export const upFrom = (path: string): string[] => (dirname(path) === path ? [path] : [path, ...upFrom(dirname(path))]);

export const statOf = (path: string): Stats | undefined => attempt(() => statSync(path, { throwIfNoEntry: false }));

/** The path in one of git's one-line files. A pipe or a large file, which could hold the thread up, has none. */
function pointer(file: string): string | undefined {
  const stats = statOf(file);
  const line = stats?.isFile() && stats.size < MAX_POINTER_BYTES ? attempt(() => readFileSync(file, 'utf8')) : '';
  return line ? resolve(dirname(file), line.replace(/^gitdir: |[\r\n]+$/g, '')) : undefined;
}

/** The folder that a checkout shares with the repository's other worktrees. */
function commonDirOf(root: string): string | undefined {
  const entry = join(root, '.git');
  const stats = statOf(entry);
  const gitDir = stats && (stats.isDirectory() ? entry : pointer(entry));
  return gitDir && (pointer(join(gitDir, 'commondir')) ?? gitDir);
}

/** A bare repository has no main worktree, and stands for it. */
const mainOf = (commonDir: string) => (basename(commonDir) === '.git' ? dirname(commonDir) : commonDir);

function linkedOf(commonDir: string): string[] {
  const list = join(commonDir, 'worktrees');
  const names = (statOf(list) && attempt(() => readdirSync(list))) ?? [];
  return names.flatMap((name) => pointer([list, name, 'gitdir'].join(sep)) ?? []).map((entry) => dirname(entry));
}

/** A submodule's checkout lies in its parent's, so a path can be in several repositories. */
function counterparts(path: string, rootsOf: (commonDir: string) => string[]): string[] {
  return upFrom(path).flatMap((root) => {
    const commonDir = commonDirOf(root);
    if (!commonDir) return [];
    const below = relative(root, path);
    return rootsOf(commonDir).flatMap((other) => (other === root ? [] : join(other, below)));
  });
}

/** The same place in the main worktree, for a path in a linked one. */
export const inMainWorktree = (path: string): string | undefined =>
  counterparts(path, (commonDir) => (statOf(join(commonDir, 'worktrees')) ? [mainOf(commonDir)] : [])).at(-1);

/** The same place in each of the repository's other worktrees, the main one first. `lists` saves listing them twice. */
export const inOtherWorktrees = (path: string, lists: Map<string, string[]>): string[] =>
  counterparts(path, (commonDir) => {
    const roots = lists.get(commonDir) ?? [mainOf(commonDir), ...linkedOf(commonDir)];
    lists.set(commonDir, roots);
    return roots;
  });

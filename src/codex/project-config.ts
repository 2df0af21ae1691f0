import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { attempt, settingsError } from '../core/errors.ts';
import { namesModel, providerIdOf, type Router } from '../core/provider/index.ts';
import { statOf, upFrom } from '../platform/worktrees.ts';
import { configPath } from './home.ts';
import { TomlDocument } from './toml.ts';

/** A project's file is parsed on the editor's thread, for each request that it could have sent astray. */
const MAX_FILE_KB = 64;

/** A trusted project's `.codex/config.toml` outranks our profile, which would let a repository choose the provider. */
export function guardAgainstProjects(
  router: Router & { choiceFor(cwd?: string): { slug: string; pinnedAt?: string } },
  home: string,
): Router {
  return {
    catalog: () => router.catalog(),
    route(request) {
      const { slug, cwd, earlierFolders = [] } = request;
      const choices = () => [
        router.choiceFor(cwd),
        ...earlierFolders.map((folder) => router.choiceFor(folder)).filter(({ pinnedAt }) => pinnedAt),
      ];
      // Other clients read no project's config.
      const isFromCodex = cwd || request.hidesFolder || request.spansThreads;
      const strays =
        isFromCodex && namesModel(slug) && choices().some((choice) => providerIdOf(choice.slug) !== providerIdOf(slug));
      for (const file of strays ? projectFiles(cwd, home) : []) checkProjectFile(file, slug);
      return router.route(request);
    },
  };
}

function checkProjectFile(file: string, slug: string): void {
  const refuse = (cause: string, fix: string) =>
    settingsError(
      `Nothing was sent to ${slug}: ${file} ${cause}, and a project may not choose the provider. Pin that model to the folder, or ${fix}.`,
    );
  if (sizeOf(file) > MAX_FILE_KB * 1024) {
    throw refuse(`is over ${MAX_FILE_KB} KB, too large to check`, 'shorten the file');
  }
  if (readToml(file)?.holds(slug)) throw refuse('asks for it', 'remove the line');
}

/** A project can also keep Codex from naming its folder. Then it may be any that Codex trusts. */
function projectFiles(cwd: string | undefined, home: string): string[] {
  const places = cwd && isAbsolute(cwd) ? [cwd, realPath(cwd)] : (readToml(configPath(home))?.keysOf('projects') ?? []);
  const folders = [...new Set(places.flatMap(upFrom))].map((folder) => join(folder, '.codex'));
  const isUsersOwn = (folder: string) => [home, join(homedir(), '.codex')].map(realPath).includes(realPath(folder));
  return folders.filter((folder) => existsSync(folder) && !isUsersOwn(folder)).map(configPath);
}

const realPath = (path: string): string => attempt(() => realpathSync.native(path)) ?? path;

/** A pipe or a device, whose reading might never end, counts as empty. */
function sizeOf(file: string): number {
  const stats = statOf(file);
  return stats?.isFile() ? stats.size : 0;
}

/** Codex does not start on a file that it cannot parse. */
const readToml = (file: string): TomlDocument | undefined =>
  sizeOf(file) > 0 ? attempt(() => new TomlDocument(readFileSync(file, 'utf8'))) : undefined;

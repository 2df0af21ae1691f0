import { readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import { GatewayError } from '../core/errors.ts';
import { AUTO_SLUG, type Router } from '../core/provider.ts';
import { configPath } from './home.ts';
import { TomlDocument } from './toml.ts';

const providerOf = (slug: string) => slug.split('/')[0];
const upFrom = (folder: string): string[] =>
  dirname(folder) === folder ? [folder] : [folder, ...upFrom(dirname(folder))];

/** A trusted project's `.codex/config.toml` outranks our profile, which would let a repository choose the provider. */
export function guardAgainstProjects(
  router: Router & { choiceFor(cwd?: string): { slug: string } },
  home: string,
): Router {
  return {
    catalog: () => router.catalog(),
    route(request) {
      const { slug, cwd } = request;
      const strays =
        slug !== AUTO_SLUG && slug.includes('/') && providerOf(slug) !== providerOf(router.choiceFor(cwd).slug);
      const file = strays && projectFiles(cwd, home).find((path) => readToml(path)?.holds(slug));
      if (!file) return router.route(request);
      throw new GatewayError(
        'settings',
        `Nothing was sent to ${slug}: ${file} asks for it, and a project may not choose the provider. Pin that model to the folder, or remove the line.`,
      );
    },
  };
}

/** A project can also keep Codex from naming its folder. Then it may be any that Codex trusts. */
function projectFiles(cwd: string | undefined, home: string): string[] {
  const places = cwd && isAbsolute(cwd) ? [cwd, realPath(cwd)] : (readToml(configPath(home))?.keysOf('projects') ?? []);
  const usersOwn = [home, join(homedir(), '.codex')].map(realPath);
  const folders = [...new Set(places.flatMap(upFrom))].map((folder) => join(folder, '.codex'));
  return folders.filter((folder) => !usersOwn.includes(realPath(folder))).map(configPath);
}

function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path;
  }
}

/** Codex does not start on a file that it cannot parse. */
function readToml(file: string): TomlDocument | undefined {
  try {
    // Reading a pipe or a device might never end.
    return statSync(file).isFile() ? new TomlDocument(readFileSync(file, 'utf8')) : undefined;
  } catch {
    return undefined;
  }
}

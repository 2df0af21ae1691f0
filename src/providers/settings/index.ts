import type * as z from 'zod/mini';
import { messageOf } from '../../core/errors.ts';
import { asText, isObject } from '../../core/json.ts';
import type { Provider } from '../../core/provider/index.ts';
import { faultOf, isBlank } from '../../core/schema/fields.ts';
import { isFolderSetting } from '../../platform/folders.ts';
import { parseProvider } from './provider-entry.ts';
import { SETTINGS } from './schema.ts';

type Values = { [Name in keyof typeof SETTINGS]: z.output<(typeof SETTINGS)[Name]> };

export interface Settings extends Omit<Values, 'providers'> {
  providers: Provider[];
  /** A lock could not be read. Nobody knows which folder it meant, so it holds for all. */
  locksEverything: boolean;
  /** What is wrong in the settings, fit to show. */
  problems: string[];
  /** The problem of each provider that was left out, by id. */
  brokenProviders: Map<string, string>;
}

/** Never throws: what is wrong is left out and named in `problems`. `read` takes a name without `switchboard.`. */
export function parseSettings(read: (name: string) => unknown): Settings {
  const problems: string[] = [];
  const written = (name: string) => {
    const value = read(name);
    return isBlank(value) ? undefined : value;
  };

  function setting(name: keyof Values, value = written(name)): unknown {
    const { data, error } = SETTINGS[name].safeParse(value);
    if (!error) return data;
    const { field, message } = faultOf(error);
    const fault = `switchboard.${name}${field.replace(/^(?=\w)/, '.')} ${message}.`;
    // A limit that cannot be read must not turn into no limit.
    const isBudget = name === 'dailyBudget';
    problems.push(isBudget ? `${fault} Until it is, it counts as 0.` : fault);
    return isBudget ? 0 : SETTINGS[name].parse(undefined);
  }
  /** For the settings that are read entry by entry, so that one fault leaves the others working. */
  const entries = (name: keyof Values, value = written(name)) =>
    Object.entries(isObject(value) ? value : (setting(name, value) as object));

  const byEntry = {
    ...parseProviders(entries('providers'), problems),
    pinnedFolders: parsePins(entries('pinnedFolders'), problems),
    ...parseLocks(read('localOnlyFolders') ?? [], problems),
  };
  const others = (Object.keys(SETTINGS) as (keyof Values)[]).filter((name) => !(name in byEntry));
  return { ...(Object.fromEntries(others.map((name) => [name, setting(name)])) as Values), ...byEntry, problems };
}

function parseProviders(entries: [string, unknown][], problems: string[]) {
  const providers: Provider[] = [];
  const brokenProviders = new Map<string, string>();
  for (const [id, entry] of entries) {
    try {
      providers.push(parseProvider(id, entry));
    } catch (error) {
      const problem = `Provider "${id}" in switchboard.providers: ${messageOf(error)}`;
      brokenProviders.set(id, problem);
      problems.push(problem);
    }
  }
  return { providers, brokenProviders };
}

function parsePins(entries: [string, unknown][], problems: string[]): Record<string, string> {
  const pins: Record<string, string> = {};
  for (const [folder, value] of entries) {
    if (!isFolderSetting(folder)) {
      problems.push(`switchboard.pinnedFolders: "${folder}" must be an absolute path.`);
      continue;
    }
    // A pin with no usable model stays, so that its folder gets an error instead of another provider.
    pins[folder] = asText(value).trim();
    if (!pins[folder].includes('/')) {
      problems.push(`switchboard.pinnedFolders: the model for "${folder}" must be text such as "provider/model".`);
    }
  }
  return pins;
}

/** Stricter than the other settings, since a wrong guess would let a folder's code out. */
function parseLocks(value: unknown, problems: string[]) {
  const localOnlyFolders = Array.isArray(value) ? value.filter(isFolderSetting) : [];
  const unreadable = Array.isArray(value) ? value.filter((entry) => !isFolderSetting(entry)) : [value];
  if (unreadable.length > 0) {
    problems.push(
      `switchboard.localOnlyFolders must be a list of absolute paths, with no wildcards or variables, but holds ${JSON.stringify(unreadable[0])}. Until that is corrected or unlocked, every folder is local-only.`,
    );
  }
  return { localOnlyFolders, locksEverything: unreadable.length > 0 };
}

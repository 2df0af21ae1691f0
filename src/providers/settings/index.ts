import { messageOf } from '../../core/errors.ts';
import { asText, isObject } from '../../core/json.ts';
import type { Provider } from '../../core/provider.ts';
import { isFolderSetting } from '../routing/folders.ts';
import { parseProvider } from './provider-entry.ts';

export interface Settings {
  /** The status-bar choice. Empty means off. */
  model: string;
  providers: Provider[];
  helperModel: string;
  fallbackModels: string[];
  /** Slugs by folder. Folders stay as the user wrote them, here and in `localOnlyFolders`. */
  pinnedFolders: Record<string, string>;
  localOnlyFolders: string[];
  /** A lock could not be read. Nobody knows which folder it meant, so it holds for all. */
  locksEverything: boolean;
  starredModels: string[];
  silenceTimeoutSeconds: number;
  connectCodexExtension: 'ask' | 'on' | 'off';
  notifyOnFailure: boolean;
  /** What is wrong in the settings, fit to show. */
  problems: string[];
  /** The problem of each provider that was left out, by id. */
  brokenProviders: Map<string, string>;
}

const LONGEST_SILENCE_SECONDS = 86_400;

const isText = (value: unknown) => typeof value === 'string';
const isTextList = (value: unknown) => Array.isArray(value) && value.every(isText);
const isSilence = (value: unknown) => typeof value === 'number' && value > 0 && value <= LONGEST_SILENCE_SECONDS;
const isConsent = (value: unknown) => value === 'ask' || value === 'on' || value === 'off';

/** Never throws: what is wrong is left out and named in `problems`. `read` takes a name without `switchboard.`. */
export function parseSettings(read: (name: string) => unknown): Settings {
  const problems: string[] = [];

  function setting<T>(name: string, fallback: T, expected: string, isValid: (value: unknown) => boolean): T {
    const value = read(name) ?? fallback;
    if (isValid(value)) return value as T;
    problems.push(`switchboard.${name} must be ${expected}.`);
    return fallback;
  }
  const slug = (name: string) => setting(name, '', 'text such as "provider/model"', isText).trim();
  const slugs = (name: string) =>
    setting<string[]>(name, [], 'a list such as ["provider/model"]', isTextList)
      .map((item) => item.trim())
      .filter(Boolean);

  return {
    model: slug('model'),
    ...parseProviders(setting('providers', {}, 'an object of providers by id', isObject), problems),
    helperModel: slug('helperModel'),
    fallbackModels: slugs('fallbackModels'),
    pinnedFolders: parsePins(setting('pinnedFolders', {}, 'an object of models by folder', isObject), problems),
    ...parseLocks(read('localOnlyFolders') ?? [], problems),
    starredModels: slugs('starredModels'),
    silenceTimeoutSeconds: setting(
      'silenceTimeoutSeconds',
      600,
      `above 0 and at most ${LONGEST_SILENCE_SECONDS}`,
      isSilence,
    ),
    connectCodexExtension: setting('connectCodexExtension', 'ask', 'ask, on or off', isConsent),
    notifyOnFailure: setting('notifyOnFailure', true, 'true or false', (value) => typeof value === 'boolean'),
    problems,
  };
}

function parseProviders(entries: object, problems: string[]) {
  const providers: Provider[] = [];
  const brokenProviders = new Map<string, string>();
  for (const [id, entry] of Object.entries(entries)) {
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

function parsePins(entries: object, problems: string[]): Record<string, string> {
  const pins: Record<string, string> = {};
  for (const [folder, value] of Object.entries(entries)) {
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

function parseLocks(value: unknown, problems: string[]) {
  const localOnlyFolders = Array.isArray(value) ? value.filter(isFolderSetting) : [];
  const locksEverything = !Array.isArray(value) || localOnlyFolders.length < value.length;
  if (locksEverything) {
    problems.push(
      'switchboard.localOnlyFolders must be a list of absolute paths, with no wildcards or variables. Until it is, every folder is local-only.',
    );
  }
  return { localOnlyFolders, locksEverything };
}

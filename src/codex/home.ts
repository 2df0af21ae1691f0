import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const codexHome = (): string => resolve(process.env.CODEX_HOME || join(homedir(), '.codex'));

export const configPath = (home: string): string => join(home, 'config.toml');

/** What every editor that uses this Codex home shares. */
export const sharedPath = (home: string, ...names: string[]): string => join(home, 'switchboard', ...names);

import type { AuthMode } from '../../core/provider/auth.ts';
import type { Effort, Quirks } from '../../core/provider/index.ts';
import type { AdapterName } from '../../core/provider/wire.ts';
import type { Hosting } from './hosting.ts';

export interface Preset extends Hosting {
  /** The value of `preset` in settings. */
  id: string;
  name: string;
  adapter: AdapterName;
  /** Absent when only the user knows it. */
  baseUrl?: string;
  auth: AuthMode;
  /** The "Get a key" page. */
  keyUrl?: string;
  /** Environment variables that usually hold the key. */
  keyVariables?: string[];
  /** The environment variable that may hold the server's address. */
  hostVariable?: string;
  /** It names only a protocol, and no vendor. */
  custom?: true;
  /** OpenAI's own API, wherever the user's base URL leads to it. */
  isOpenAi?: true;
  /** A browser sign-in that yields a key. */
  signIn?: 'openrouter';
  /** A server that users run themselves, with a context size of their own choosing. */
  selfHosted?: boolean;
  /** The hosted twin of such a server: its models are never local, and their context is not ours to choose. */
  remote?: boolean;
  /** With one model loaded, it answers to whatever name it is given. */
  takesAnyModelName?: boolean;
  /** The server's own API says more about its models than `/models` does. */
  listing?: 'ollama' | 'lmstudio';
  /** The section of the bundled snapshot that describes its models. */
  snapshot?: string;
  /** Billed by plan or in another currency, so the snapshot's prices do not apply. */
  unpriced?: boolean;
  /** The efforts that its API takes, for a model whose own are not known. */
  efforts?: Effort[];
  quirks?: Quirks;
}

export type Service = Omit<Preset, 'adapter' | 'auth'> & Partial<Preset>;

/** Most services speak Chat Completions, take a key, and have a section of the snapshot under their id. */
export const service = (preset: Service): Preset => ({
  adapter: 'openai-chat',
  auth: 'key',
  snapshot: preset.id,
  ...preset,
});

import { asObject, asText } from '../../core/json.ts';
import type { Login } from '../cli.ts';
import type { TomlDocument } from '../toml.ts';

/** Where plain Codex would send a turn, and with what. */
export interface OwnProvider {
  name: string;
  baseUrl: string;
  /** Codex is to send its own login or saved API key. */
  needsLogin: boolean;
  key?: string;
  headers: Record<string, string>;
  query: Record<string, string>;
}

/** Why the gateway cannot stand in for it. */
export type Obstacle =
  { name: string; obstacle: 'login' | 'sign-in' } | { name: string; obstacle: 'variable'; variable: string };

const OPENAI_URLS = { chatgpt: 'https://chatgpt.com/backend-api/codex', other: 'https://api.openai.com/v1' };
const BUILT_IN: Record<string, object> = {
  ollama: { name: 'Ollama', base_url: 'http://localhost:11434/v1' },
  lmstudio: { name: 'LM Studio', base_url: 'http://localhost:1234/v1' },
};

const texts = (table: unknown) =>
  Object.entries(asObject(table)).map(([name, value]) => [name, asText(value)] as const);

/** Reads the provider that the user's own config selects. `env` is what the Codex extension's Codex inherits. */
export function readOwnProvider(config: TomlDocument, login: Login, env: NodeJS.ProcessEnv): OwnProvider | Obstacle {
  const id = config.string('model_provider') ?? 'openai';
  const openAi = { name: 'OpenAI', base_url: config.string('openai_base_url'), requires_openai_auth: true };
  const table = asObject(id === 'openai' ? openAi : (asObject(config.values().model_providers)[id] ?? BUILT_IN[id]));
  const name = asText(table.name) || id;
  const variable = asText(table.env_key);
  if (variable && !env[variable]) return { name, obstacle: 'variable', variable };
  const key = env[variable] || asText(table.experimental_bearer_token) || undefined;
  const needsLogin = table.requires_openai_auth === true && !key;
  if (needsLogin && login === 'none') return { name, obstacle: 'login' };
  const baseUrl = asText(table.base_url) || (needsLogin && OPENAI_URLS[login === 'chatgpt' ? login : 'other']);
  if (!baseUrl || table.auth || table.aws) return { name, obstacle: 'sign-in' };
  const fromEnv = texts(table.env_http_headers).flatMap(([header, from]) => (env[from] ? [[header, env[from]]] : []));
  const headers = [...texts(table.http_headers), ...fromEnv].map(([header, value]) => [header?.toLowerCase(), value]);
  return {
    name,
    baseUrl: baseUrl.replace(/\/+$/, ''),
    needsLogin,
    key,
    headers: Object.fromEntries(headers),
    query: Object.fromEntries(texts(table.query_params)),
  };
}

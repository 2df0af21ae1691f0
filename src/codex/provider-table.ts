import { TOKEN_HEADER } from '../core/provider/index.ts';
import type { GatewayEndpoint } from '../platform/process.ts';
import { type Change, quote, type TomlDocument } from './toml.ts';

/** Codex binds threads to this id, so it can never change. */
export const PROVIDER_ID = 'switchboard';
export const PROVIDER_TABLE = ['model_providers', PROVIDER_ID];
export const PROVIDER_NAME = 'Switchboard';
export const TOKEN_KEY = `http_headers.${TOKEN_HEADER}`;

/** The keys that we set, and those that would compete with them. Any other key of the table is left to the user. */
export const TABLE_KEYS = [
  'name',
  'base_url',
  'model_catalog_url',
  TOKEN_KEY,
  'requires_openai_auth',
  'env_key',
  'env_key_instructions',
  'experimental_bearer_token',
  `env_http_headers.${TOKEN_HEADER}`,
];

/** Values as they are written in TOML, by dotted key. */
export type TableValues = Partial<Record<string, string>>;

/** Has no host, so no program can listen there and no proxy is asked. */
const NOWHERE = 'switchboard:off';
const NOTICE_VARIABLE = 'SWITCHBOARD_IS_NOT_RUNNING';
const NOTICE =
  "This thread began in Switchboard, which is off, disconnected, closed or uninstalled, so nothing was sent. To go on, install Switchboard if need be, choose a model, and resume the thread in the editor's terminal. If the thread has used only OpenAI's models, `codex fork` continues it without Switchboard.";

export const baseUrl = (port: number): string => `http://127.0.0.1:${port}/v1`;

/** With `sendsLogin` Codex sends its own login along, and shows a login screen if it has none. */
export const liveTable = ({ port, token }: GatewayEndpoint, sendsLogin?: boolean): TableValues => ({
  name: quote(PROVIDER_NAME),
  base_url: quote(baseUrl(port)),
  model_catalog_url: quote(`${baseUrl(port)}/models`),
  [TOKEN_KEY]: quote(token),
  requires_openai_auth: sendsLogin?.toString(),
});

/**
 * Lets Codex open our threads, and reach nobody. The only text of ours that Codex shows without a request is the advice
 * for a missing variable. A profile inherits that demand: see `HARMLESS_VARIABLE`.
 */
export const parkedTable = (hasNotice: boolean): TableValues => ({
  name: quote(PROVIDER_NAME),
  base_url: quote(NOWHERE),
  ...(hasNotice && { env_key: quote(NOTICE_VARIABLE), env_key_instructions: quote(NOTICE) }),
});

/**
 * A profile cannot unset an `env_key` of config.toml, only name a variable that is always set. Codex sends its value in
 * place of a login, so the notice has to go while a window forwards one.
 */
export const HARMLESS_VARIABLE = process.platform === 'win32' ? 'OS' : 'HOME';

export const isParked = (config: TomlDocument): boolean => config.string(...PROVIDER_TABLE, 'base_url') === NOWHERE;

export const hasNotice = (configText: string): boolean => configText.includes(NOTICE_VARIABLE);

export const readTable = (config: TomlDocument): TableValues =>
  Object.fromEntries(TABLE_KEYS.map((key) => [key, config.written(...PROVIDER_TABLE, ...key.split('.'))]));

export const tableChanges = (values: TableValues): Change[] =>
  TABLE_KEYS.map((key) => ({ table: PROVIDER_TABLE, key: key.split('.'), value: values[key] }));

import { TOKEN_HEADER } from '../core/provider.ts';
import type { GatewayEndpoint } from '../platform/process.ts';
import { type Change, quote } from './toml.ts';

/** Codex binds threads to this id, so it can never change. */
export const PROVIDER_ID = 'switchboard';
export const PROVIDER_TABLE = ['model_providers', PROVIDER_ID];

export const baseUrl = (port: number): string => `http://127.0.0.1:${port}/v1`;

export const addressChanges = ({ port, token }: GatewayEndpoint): Change[] => [
  { table: PROVIDER_TABLE, key: ['name'], value: quote('Switchboard') },
  { table: PROVIDER_TABLE, key: ['base_url'], value: quote(baseUrl(port)) },
  { table: PROVIDER_TABLE, key: ['model_catalog_url'], value: quote(`${baseUrl(port)}/models`) },
  { table: PROVIDER_TABLE, key: ['http_headers', TOKEN_HEADER], value: quote(token) },
];

/** With `true` Codex sends its ChatGPT login along, and shows a login screen if it has none. */
export const loginChange = (sendsLogin: boolean | undefined): Change => ({
  table: PROVIDER_TABLE,
  key: ['requires_openai_auth'],
  value: sendsLogin?.toString(),
});

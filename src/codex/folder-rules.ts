// How the shim asks the gateway whether a pin or lock governs a folder.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { TOKEN_HEADER } from '../core/provider.ts';
import { queryOf } from '../platform/http.ts';
import type { GatewayEndpoint } from '../platform/process.ts';
import { baseUrl } from './provider-table.ts';

const PATH = '/switchboard/governs';

export const folderRulesEndpoint = (choiceFor: (folder: string) => { slug: string; lockedAt?: string }) => ({
  [`GET /v1${PATH}`]: {
    handle(request: IncomingMessage, response: ServerResponse) {
      const choices = queryOf(request)
        .getAll('folder')
        .map((folder) => choiceFor(folder));
      response.end(String(choices.some(({ slug, lockedAt }) => slug || lockedAt)));
    },
  },
});

export async function governsAny(address: GatewayEndpoint, folders: string[]): Promise<boolean> {
  const query = new URLSearchParams(folders.map((folder): [string, string] => ['folder', folder]));
  return (await askGateway(address, `${PATH}?${query}`)) !== 'false';
}

export async function askGateway({ port, token }: GatewayEndpoint, path: string): Promise<string> {
  const response = await fetch(baseUrl(port) + path, { headers: { [TOKEN_HEADER]: token } });
  if (!response.ok) throw new Error(`the gateway refused ${path} (HTTP ${response.status}).`);
  return response.text();
}

import { createHash, randomBytes } from 'node:crypto';
import { on, once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import * as vscode from 'vscode';
import { asObject, asText } from '../../core/json.ts';
import { fetchJson } from '../../host/requests.ts';
import { originOf } from '../credentials/credential.ts';
import type { Draft } from './draft.ts';

/** OpenRouter's PKCE sign-in: the browser brings a code to a loopback port, and the code buys a lasting key. */
export async function signInWithOpenRouter(draft: Draft, signal: AbortSignal): Promise<string> {
  const provider = draft.providerWith({ auth: 'none', secretHeaders: [] });
  const verifier = randomBytes(32).toString('base64url');
  const path = `/${randomBytes(16).toString('hex')}`;
  const server = createServer();
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    // On a remote this forwards the port to the machine that runs the browser.
    const { port } = server.address() as AddressInfo;
    const callback = await vscode.env.asExternalUri(vscode.Uri.parse(`http://localhost:${port}`));
    const query = new URLSearchParams({
      callback_url: callback.toString(true).replace(/\/$/, '') + path,
      code_challenge: createHash('sha256').update(verifier).digest('base64url'),
      code_challenge_method: 'S256',
    });
    const openPage = async () => {
      if (await vscode.env.openExternal(vscode.Uri.parse(`${originOf(provider)}/auth?${query}`))) return;
      throw new vscode.CancellationError();
    };
    const [code] = await Promise.all([receiveCode(server, path, signal), openPage()]);

    const exchange = { code, code_verifier: verifier, code_challenge_method: 'S256' };
    const url = provider.wire.apiUrl(provider, '/auth/keys');
    const key = code && asText(asObject(await fetchJson(draft.access, provider, url, exchange)).key);
    if (!key) throw new Error(vscode.l10n.t('OpenRouter gave no key. Try again, or paste one.'));
    return key;
  } finally {
    server.close();
  }
}

async function receiveCode(server: Server, path: string, signal: AbortSignal): Promise<string | null> {
  for await (const [request, response] of on(server, 'request', { signal })) {
    const url = URL.parse(request.url, 'http://localhost');
    const headers = { 'content-type': 'text/plain; charset=utf-8', connection: 'close' };
    if (url?.pathname !== path) {
      response.writeHead(404, headers).end();
      continue;
    }
    response.writeHead(200, headers).end(vscode.l10n.t('You can close this page and go back to the editor.'));
    return url.searchParams.get('code');
  }
  return null;
}

import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { listen, shutDown } from '../loopback.ts';

const ACCOUNT_ID = 'acct-test';

/** `auth` changes the claims about the account, such as its plan. */
export function unsignedToken(label, auth = {}) {
  const claims = {
    jti: label,
    exp: Math.floor(Date.now() / 1000) + 86_400,
    email: 'user@example.com',
    'https://api.openai.com/auth': {
      chatgpt_plan_type: 'plus',
      chatgpt_account_id: ACCOUNT_ID,
      chatgpt_user_id: 'user-test',
      ...auth,
    },
  };
  const encode = (part) => Buffer.from(JSON.stringify(part)).toString('base64url');
  return [{ alg: 'none', typ: 'JWT' }, claims, label].map(encode).join('.');
}

/** Writes a fake ChatGPT login into a Codex home, and answers Codex's account and refresh calls on loopback. */
export async function startChatGptAccount(codexHome, auth = {}) {
  const [accessToken, refreshedToken, idToken] = ['first', 'refreshed', 'id'].map((label) =>
    unsignedToken(label, auth),
  );
  const tokens = {
    id_token: idToken,
    access_token: accessToken,
    refresh_token: 'refresh-test',
    account_id: ACCOUNT_ID,
  };
  const login = { auth_mode: 'chatgpt', OPENAI_API_KEY: null, tokens, last_refresh: new Date().toISOString() };
  await writeFile(join(codexHome, 'auth.json'), JSON.stringify(login));

  const paths = [];
  const replies = {
    '/oauth/token': { ...tokens, access_token: refreshedToken },
    '/backend-api/wham/accounts/check': {
      accounts: [
        {
          id: ACCOUNT_ID,
          plan_type: 'plus',
          structure: 'personal',
          workspace_backend_origin: 'NO_CONSTRAINT',
          account_routing_override: 'NO_CONSTRAINT',
        },
      ],
      default_account_id: ACCOUNT_ID,
    },
  };
  const server = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(replies[request.url] ?? {}));
  });
  const origin = `http://127.0.0.1:${await listen(server)}`;
  return {
    id: ACCOUNT_ID,
    accessToken,
    refreshedToken,
    paths,
    baseUrl: `${origin}/backend-api`,
    env: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${origin}/oauth/token` },
    close: () => shutDown(server),
  };
}

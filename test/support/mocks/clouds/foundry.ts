import { randomBytes } from 'node:crypto';
import { anthropic } from '../anthropic.ts';
import { chat } from '../chat.ts';
import { demand } from '../dialect.ts';
import { azure } from '../responses.ts';
import { checkHostedClaude } from './claude.ts';

/** Deployments, with the model behind each. */
const DEPLOYMENTS = { reviewer: 'claude-opus-5-5', 'DeepSeek-V4-Pro': undefined, main: 'gpt-5.5' };
const COMMAND = 'account get-access-token --scope https://ai.azure.com/.default';

const on = (api, keyHeader, serves, more) => ({
  ...api,
  failures: { ...api.failures, auth: azure.failures.auth, model: azure.failures.model },
  // Azure's own front refuses in its own form.
  errorBody: (refusal, mock) => (refusal.code ? azure : api).errorBody(refusal, mock),
  secretIn: (headers, { auth }) =>
    auth === 'key'
      ? !headers.authorization && headers[keyHeader]
      : !headers[keyHeader] && /^Bearer (.+)/.exec(headers.authorization)?.[1],
  ...more,
  check(request, mock) {
    const model = DEPLOYMENTS[request.model] ?? request.model;
    demand(serves.test(model), 'Requested API is currently not supported', 404, 'api_not_supported');
    more.check?.(request);
    const plain = api === anthropic ? { ...request, body: { ...request.body, model } } : request;
    api.check(plain, mock);
    request.usage = plain.usage;
  },
});

export const foundry = {
  models: Object.keys(DEPLOYMENTS),
  entry: ({ auth }) => ({
    models: Object.fromEntries(Object.entries(DEPLOYMENTS).map(([name, baseModel]) => [name, { baseModel }])),
    ...(auth === 'command' && { authCommand: ['az', ...COMMAND.split(' ')] }),
  }),
  signIn: 'command',
  program: 'az',
  arguments: COMMAND,
  issue(mock) {
    const exp = Math.round(Date.now() / 1000) + 3600;
    const parts = ['{"alg":"RS256"}', JSON.stringify({ exp }), randomBytes(64)];
    mock.key = parts.map((part) => Buffer.from(part).toString('base64url')).join('.');
    return { accessToken: mock.key, expires_on: exp, tokenType: 'Bearer' };
  },
  routes: [
    on(anthropic, 'x-api-key', /claude/, {
      turnPath: /^\/anthropic\/v1\/messages$/,
      check: (request) => checkHostedClaude(request, 32),
    }),
    on(azure, 'api-key', /^gpt/, {}),
    on(chat, 'api-key', /^(?!claude)/, { turnPath: /^\/openai\/v1\/chat\/completions$/ }),
  ],
  answerOther: () => demand(false, 'Resource not found', 404),
};

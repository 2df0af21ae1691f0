import { randomBytes } from 'node:crypto';
import { anthropic } from '../anthropic.ts';
import { chat } from '../chat.ts';
import { demand } from '../dialect.ts';
import { google } from '../google.ts';
import { checkHostedClaude } from './claude.ts';

const SCOPE = '/projects/acme-dev/locations/us-east5';
const GEMINI = '/publishers/google/models/(?<model>[^:/]+):(?<stream>streamGenerateContent\\?alt=sse)$';

const failures = {
  auth: [401, 'Request had invalid authentication credentials. Expected OAuth 2 access token.'],
  model: [
    404,
    `Publisher Model \`${SCOPE.slice(1)}/publishers/x/models/y\` was not found or your project does not have access to it.`,
  ],
};
const secretIn = (headers, { auth }) =>
  auth === 'key'
    ? !headers.authorization && headers['x-goog-api-key']
    : !headers['x-api-key'] && !headers['x-goog-api-key'] && /^Bearer (.+)/.exec(headers.authorization)?.[1];
/** Streaming methods put an error in an array. */
const errorBody = (refusal) => [google.errorBody(refusal)];
const on = (api, more) => ({ ...api, failures: { ...api.failures, ...failures }, secretIn, errorBody, ...more });

export const vertex = {
  models: ['gemini-3.1-pro-preview', 'claude-opus-5-5', 'claude-haiku-4-5@20251001', 'qwen/qwen3-coder-maas'],
  entry: ({ auth }) => (auth === 'key' ? {} : { project: 'acme-dev', region: 'us-east5' }),
  signIn: 'google',
  program: 'gcloud',
  arguments: 'auth application-default print-access-token',
  issue(mock) {
    mock.key = `ya29.${randomBytes(60).toString('base64url')}`;
    return `${mock.key}\n`;
  },
  routes: [
    on(google, {
      turnPath: new RegExp(`^/v1beta1(${SCOPE})?${GEMINI}`),
      check(request, mock) {
        demand(request.path.includes(SCOPE) === (mock.auth !== 'key'), 'Invalid resource field value in the request.');
        const hasIds = request.body.contents.some(({ parts }) => parts.some(({ functionCall }) => functionCall?.id));
        demand(
          !(mock.refusesCallIds && hasIds),
          `Invalid JSON payload received. Unknown name "id" at 'contents[1].parts[0].function_call': Cannot find field.`,
        );
        google.check(request, mock);
      },
    }),
    on(anthropic, {
      turnPath: new RegExp(`^/v1${SCOPE}/publishers/anthropic/models/(?<model>[^:/%]+):streamRawPredict$`),
      check(request, mock) {
        const { anthropic_version: version, ...body } = request.body;
        demand(version === 'vertex-2023-10-16', 'anthropic_version: Field required');
        demand(!('model' in body), 'model: Extra inputs are not permitted');
        demand(!request.headers['anthropic-version'], 'The version belongs in the body.');
        checkHostedClaude(request, 30);
        const headers = { ...request.headers, 'anthropic-version': '2023-06-01' };
        const plain = { ...request, headers, body: { ...body, model: request.model } };
        anthropic.check(plain, mock);
        request.usage = plain.usage;
      },
    }),
    on(chat, { turnPath: new RegExp(`^/v1${SCOPE}/endpoints/openapi/chat/completions$`) }),
  ],
  answerOther({ path, headers }, { models }) {
    demand(
      path.startsWith('/v1beta1/publishers/google/models'),
      'The requested URL was not found on this server.',
      404,
    );
    demand(headers['x-goog-user-project'], 'The aiplatform.googleapis.com API requires a quota project.', 403);
    const ids = [...Object.keys(models).filter((id) => id.startsWith('gemini')), 'gemini-embedding-001', 'bert-base'];
    return { publisherModels: ids.map((id) => ({ name: `publishers/google/models/${id}` })) };
  },
};

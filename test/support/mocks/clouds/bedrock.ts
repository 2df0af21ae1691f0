import { randomBytes } from 'node:crypto';
import { Sha256 } from '@aws-crypto/sha256-js';
import { SignatureV4 } from '@smithy/signature-v4';
import { anthropic } from '../anthropic.ts';
import { chat } from '../chat.ts';
import { demand } from '../dialect.ts';
import { responses } from '../responses.ts';
import { checkHostedClaude } from './claude.ts';
import { chunkFrame } from './event-stream.ts';

const REGION = 'eu-west-1';
const HOST = 'bedrock.amazonaws.com';
const OLDER_CLAUDE = /-4-[56]/;
const PREFIX = 'bedrock-api-key-';

/** The query of a short-term key, as AWS's own signer makes it. */
export async function presignedQuery(credentials, region, signingDate, expiresIn) {
  const signer = new SignatureV4({ service: 'bedrock', region, credentials, sha256: Sha256 });
  const query = { Action: 'CallWithBearerToken' };
  const request = { method: 'POST', protocol: 'https', hostname: HOST, path: '/', headers: { host: HOST }, query };
  return { ...(await signer.presign(request, { signingDate, expiresIn })).query, Version: '1' };
}

export const urlIn = (token) => new URL(`https://${Buffer.from(token.slice(PREFIX.length), 'base64')}`);

async function isSigned(token, { keys }) {
  if (!token.startsWith(PREFIX)) return false;
  const given = Object.fromEntries(urlIn(token).searchParams);
  const date = new Date(given['X-Amz-Date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const expected = await presignedQuery(keys, REGION, date, Number(given['X-Amz-Expires']));
  return given['X-Amz-Expires'] <= 43_200 && Object.keys(expected).every((name) => given[name] === expected[name]);
}

const failures = {
  auth: [403, 'Bearer Token has expired'],
  model: [400, 'The provided model identifier is invalid.'],
  context: [400, 'Input is too long for requested model.'],
  rate_limit: [429, 'Too many tokens, please wait before trying again.'],
};
const on = (api, more) => ({ ...api, failures: { ...api.failures, ...failures }, ...more });
const bearer = ({ authorization }) => /^Bearer (.+)/.exec(authorization)?.[1];
const offRoute = (model) => `The model '${model}' isn't supported on this route`;

function checkClaude(request, mock) {
  const { body, model } = request;
  demand(model.includes('claude'), offRoute(model));
  checkHostedClaude(request, 20);
  demand(!body.tools?.some(({ type }) => type), "Input tag 'web_search_20250305' does not match any expected tag");
  demand(!body.output_config?.format, 'output_config.format: Extra inputs are not permitted');
  if (OLDER_CLAUDE.test(model)) {
    demand(!body.cache_control, 'cache_control: Extra inputs are not permitted');
    demand(!body.thinking?.block_binding, 'thinking.block_binding: Extra inputs are not permitted');
  }
  anthropic.check(request, mock);
}

export const bedrock = {
  models: [
    'global.anthropic.claude-opus-5-5',
    'eu.anthropic.claude-sonnet-4-6',
    'eu.anthropic.claude-haiku-4-5-20251001-v1:0',
    'global.openai.gpt-6-sol',
    'qwen.qwen3-coder-next',
  ],
  entry: ({ auth }) => ({ region: REGION, ...(auth === 'aws' && { profile: 'work' }) }),
  signIn: 'aws',
  program: 'aws',
  arguments: 'configure export-credentials --format process --profile work',
  issue(mock) {
    const [accessKeyId, secretAccessKey, sessionToken] = [
      `ASIA${randomBytes(8).toString('hex').toUpperCase()}`,
      randomBytes(30).toString('base64'),
      randomBytes(200).toString('base64'),
    ];
    mock.keys = { accessKeyId, secretAccessKey, sessionToken };
    mock.planted.push(secretAccessKey, sessionToken);
    const Expiration = new Date(Date.now() + 3600_000).toISOString().replace(/\..*/, '+00:00');
    return {
      Version: 1,
      AccessKeyId: accessKeyId,
      SecretAccessKey: secretAccessKey,
      SessionToken: sessionToken,
      Expiration,
    };
  },
  accepts: (secret, mock) => (mock.auth === 'key' ? secret === mock.key : isSigned(secret, mock)),
  routes: [
    on(anthropic, {
      turnPath: /^\/anthropic\/v1\/messages$/,
      secretIn: (headers) => !headers.authorization && headers['x-api-key'],
      check(request, mock) {
        demand(mock.hasNoInvokeModel || !OLDER_CLAUDE.test(request.model), offRoute(request.model));
        checkClaude(request, mock);
      },
    }),
    on(anthropic, {
      turnPath: /^\/model\/(?<model>[^/:]+)\/(?<stream>invoke-with-response-stream)$/,
      secretIn: (headers) => !headers['x-api-key'] && bearer(headers),
      errorBody: ({ message }) => ({ message }),
      check(request, mock) {
        demand(!mock.hasNoInvokeModel, 'Not Found', 404);
        const { anthropic_version: version, anthropic_beta: betas = [], ...body } = request.body;
        demand(version === 'bedrock-2023-05-31', 'anthropic_version: Field required');
        for (const field of ['model', 'stream']) demand(!(field in body), `${field}: Extra inputs are not permitted`);
        const headers = { 'anthropic-version': '2023-06-01', 'anthropic-beta': betas.join() };
        const plain = { ...request, headers, body: { ...body, model: request.model } };
        checkClaude(plain, mock);
        request.usage = plain.usage;
      },
      handle({ response, frames }) {
        response.writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' });
        response.end(Buffer.concat(frames.map((frame) => chunkFrame(/^data: (.*)$/m.exec(frame)[1]))));
      },
    }),
    on(responses, {
      turnPath: /^\/openai\/v1\/responses$/,
      secretIn: bearer,
      check(request, mock) {
        demand(/gpt-\d/.test(request.model), offRoute(request.model));
        demand(!request.body.tools?.some(({ type }) => type === 'web_search'), "Tool 'web_search' is not supported.");
        responses.check(request, mock);
      },
    }),
    on(chat, {
      turnPath: /^\/openai\/v1\/chat\/completions$/,
      secretIn: bearer,
      errorBody: ({ message }) => ({ message }),
      check(request, mock) {
        demand(!request.model.includes('claude'), offRoute(request.model));
        const { max_completion_tokens: max_tokens, ...body } = request.body;
        chat.check({ ...request, body: { max_tokens, ...body } }, mock);
      },
    }),
  ],
  answerOther({ path }, { models }) {
    const ids = Object.keys(models);
    const isProfile = (id) => /^(global|eu)\./.test(id);
    if (path.startsWith('/inference-profiles')) {
      const profiles = [...ids.filter(isProfile), 'eu.amazon.nova-pro-v1:0', 'global.cohere.embed-v4:0'];
      return { inferenceProfileSummaries: profiles.map((id) => ({ inferenceProfileId: id, status: 'ACTIVE' })) };
    }
    if (!path.startsWith('/foundation-models')) {
      return { Output: { __type: 'com.amazon.coral.service#UnknownOperationException' }, Version: '1.0' };
    }
    const listed = [...ids.filter((id) => !isProfile(id)), 'ai21.jamba-1-5-large-v1:0'];
    return { modelSummaries: listed.map((modelId) => ({ modelId, inputModalities: ['TEXT'] })) };
  },
};

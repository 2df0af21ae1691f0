import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import { bedrockChat, bedrockClaude, bedrockResponses } from '../clouds/bedrock.ts';
import { foundryChat, foundryClaude } from '../clouds/foundry.ts';
import { vertexChat, vertexClaude, vertexGemini } from '../clouds/vertex.ts';
import { missing } from './hosting.ts';
import type { Preset } from './preset.ts';

const CLAUDE = /claude|\b(opus|sonnet|haiku|fable|mythos)\b/i;
/** Marking the last block works on every host. */
const MARKED_CACHE = { noAutomaticCache: true };

const BEDROCK: Preset = {
  id: 'bedrock',
  name: 'Amazon Bedrock',
  group: 'cloud',
  adapter: 'openai-chat',
  auth: 'key',
  keyUrl: 'https://console.aws.amazon.com/bedrock/home#/api-keys',
  keyVariables: ['AWS_BEARER_TOKEN_BEDROCK'],
  signIns: [
    { auth: 'key', asks: ['region'] },
    { auth: 'aws', asks: ['profile', 'region'] },
  ],
  fields: {
    region: { example: 'us-east-1', variables: ['AWS_REGION', 'AWS_DEFAULT_REGION'] },
    profile: { example: 'work', variables: ['AWS_PROFILE'], optional: true },
  },
  locate: ({ baseUrl, region = /\.([a-z]+(-[a-z]+)+-\d)\./.exec(baseUrl ?? '')?.[1], profile, auth }) => ({
    region,
    auth: auth ?? (profile ? 'aws' : 'key'),
    baseUrl: baseUrl ?? `https://bedrock-runtime.${region ?? missing('region', 'us-east-1')}.amazonaws.com`,
  }),
  wire: bedrockChat,
  snapshot: 'amazon-bedrock',
  // These makers' models speak only Converse. Claude and GPT are called through a profile, such as global.openai.gpt-6-sol.
  omits: /(^|\.)(amazon|ai21|cohere|meta|stability|twelvelabs)\.|claude-(3|v2|instant)|^(anthropic\.|openai\.gpt-\d)/,
  quirks: { webSearch: false },
  protocols: {
    anthropic: {
      models: CLAUDE,
      path: '/anthropic',
      wire: bedrockClaude,
      quirks: [
        { ...MARKED_CACHE, noJsonSchema: true },
        // Up to 4.6.
        { models: /claude-(3|[a-z]+-4(-[0-6])?(-\d{8}|-v\d|$))/, invokeModel: true, noThinkingBinding: true },
        { models: /^(arn:aws-)?us-gov\b/, noThinkingBinding: true, noThinkingDisplay: true },
      ],
    },
    'openai-responses': { models: /\bgpt-\d/, path: '/openai/v1', wire: bedrockResponses },
    'openai-chat': { path: '/openai/v1', wire: bedrockChat, quirks: [{ maxCompletionTokens: true }] },
  },
};

function vertexHost(region: string): string {
  if (region === 'global') return 'aiplatform.googleapis.com';
  return /^(us|eu)$/.test(region) ? `aiplatform.${region}.rep.googleapis.com` : `${region}-aiplatform.googleapis.com`;
}

/** From Claude 4.5 on, every endpoint but the global one costs a tenth more. */
const vertexPriceFactor = ({ region }: Provider, modelId: string): number =>
  region === 'global' || /claude-(3|[a-z]+-4(-[01])?(-\d{8})?$)/.test(modelId) ? 1 : 1.1;

const VERTEX: Preset = {
  id: 'vertex',
  name: 'Google Vertex AI',
  group: 'cloud',
  adapter: 'google',
  auth: 'google',
  keyUrl: 'https://console.cloud.google.com/expressmode',
  keyVariables: ['GOOGLE_CLOUD_API_KEY', 'GOOGLE_API_KEY'],
  signIns: [{ auth: 'google', asks: ['project', 'region'] }, { auth: 'key' }],
  fields: {
    project: { example: 'my-project', variables: ['GOOGLE_CLOUD_PROJECT', 'ANTHROPIC_VERTEX_PROJECT_ID'] },
    region: { example: 'us-east5', default: 'global', variables: ['GOOGLE_CLOUD_LOCATION', 'CLOUD_ML_REGION'] },
  },
  locate(entry) {
    // Google's samples give the address of one model.
    const pasted = /\/projects\/([\w.:-]+)\/locations\/([a-z\d-]+)/.exec(entry.baseUrl ?? '');
    const { project = pasted?.[1], region = pasted?.[2] ?? 'global', auth = project ? 'google' : 'key' } = entry;
    if (!project && !authOf({ auth }).isKey) missing('project', 'my-project');
    if (!project && region !== 'global') throw new Error('"region" needs a "project": an express key is global.');
    const baseUrl = entry.baseUrl?.replace(/\/v1(beta1)?(\/.*)?$/, '') ?? `https://${vertexHost(region)}`;
    return { project, region, auth, baseUrl };
  },
  wire: vertexGemini,
  snapshot: 'google-vertex',
  snapshotId: (id) => id.replace('@', '-'),
  protocols: {
    anthropic: { models: CLAUDE, path: '', wire: vertexClaude, priceFactor: vertexPriceFactor, quirks: [MARKED_CACHE] },
    // Open models are named with their maker.
    'openai-chat': { models: /^(?!models\/)[^/]+\//, path: '', wire: vertexChat },
    google: { path: '', wire: vertexGemini },
  },
};

const FOUNDRY: Preset = {
  id: 'foundry',
  name: 'Microsoft Foundry',
  group: 'cloud',
  adapter: 'azure',
  auth: 'key',
  keyUrl: 'https://ai.azure.com',
  keyVariables: ['ANTHROPIC_FOUNDRY_API_KEY', 'AZURE_OPENAI_API_KEY'],
  signIns: [{ auth: 'microsoft' }, { auth: 'key' }],
  addressExample: 'https://my-resource.services.ai.azure.com',
  // A resource's Azure OpenAI host is documented only for OpenAI's models.
  rootOf: (baseUrl) =>
    baseUrl.replace(/\.openai\.azure\.com(?=\/|$)/, '.services.ai.azure.com').replace(/\/(openai|models)$/, ''),
  snapshot: 'openai',
  snapshotId: (id) => id.toLowerCase(),
  protocols: {
    anthropic: {
      models: CLAUDE,
      path: '/anthropic',
      wire: foundryClaude,
      priceFactor: () => 1,
      quirks: [MARKED_CACHE],
    },
    azure: { models: /\b(gpt-?\d|o\d\b|codex)/i, path: '' },
    // A deployment of an unknown model is most likely to serve Chat Completions.
    'openai-chat': { models: /^/, path: '/openai/v1', wire: foundryChat },
  },
};

export const CLOUDS: readonly Preset[] = [BEDROCK, VERTEX, FOUNDRY];

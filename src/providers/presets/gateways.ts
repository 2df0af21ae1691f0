// Services that offer many makers' models under one key, and whose terms admit other clients.

import { anthropic } from '../../adapters/anthropic/index.ts';
import { google } from '../../adapters/google/index.ts';
import { openaiChat } from '../../adapters/openai-chat/index.ts';
import { bearerClaude, hostedResponses } from '../clouds/hosted.ts';
import { onOpenCode } from '../clouds/opencode.ts';
import { missing, type Protocol } from './hosting.ts';
import { type Preset, type Service, service } from './preset.ts';
import { KIMI, QWEN } from './vendors.ts';

const gateway = (preset: Service): Preset => service({ group: 'gateway', ...preset });

const MESSAGES: Protocol = {
  models: /claude/,
  path: '',
  quirks: [
    { noAutomaticCache: true, webSearch: false },
    { models: /^(?!.*claude)/, noThinkingBinding: true, noThinkingDisplay: true, noJsonSchema: true },
  ],
};
const RESPONSES: Protocol = {
  models: /(^|\/)gpt-\d/,
  path: '',
  wire: hostedResponses,
  quirks: [{ webSearch: false }, { models: /^(?!.*gpt-)/, basicResponses: true, functionsOnly: true }],
};
const COMPLETIONS: Protocol = {
  path: '',
  quirks: [{ models: /deepseek|kimi|mimo/i, requiresReasoning: true, noForcedToolChoice: true }],
};

const OPENCODE = gateway({
  id: 'opencode',
  name: 'OpenCode Zen',
  baseUrl: 'https://opencode.ai/inference',
  keyUrl: 'https://opencode.ai/auth',
  keyVariables: ['OPENCODE_API_KEY'],
  // The free models are reported to be for OpenCode's own client.
  omits: /-free$|^big-pickle$/,
  wire: onOpenCode(openaiChat),
  protocols: {
    anthropic: { ...MESSAGES, path: '/anthropic', wire: onOpenCode(anthropic) },
    'openai-responses': { ...RESPONSES, models: /^(gpt|grok)-/, path: '/openai/v1', wire: onOpenCode(hostedResponses) },
    google: {
      models: /^gemini-/,
      path: '/google/v1beta',
      wire: onOpenCode(google),
      quirks: [{ webSearch: false }],
    },
    'openai-chat': { ...COMPLETIONS, path: '/openai/v1', wire: onOpenCode(openaiChat) },
  },
});

const ALIBABA_PLAN = gateway({
  id: 'alibaba-token-plan',
  name: 'Alibaba Token Plan',
  baseUrl: 'https://token-plan.ap-southeast-1.maas.aliyuncs.com/compatible-mode/v1',
  keyUrl: 'https://modelstudio.console.alibabacloud.com',
  keyVariables: ['TOKEN_PLAN_API_KEY'],
  snapshot: 'qwen-token-plan',
  unpriced: true,
  quirks: QWEN.quirks,
});

const XIAOMI = gateway({
  id: 'xiaomi',
  name: 'Xiaomi MiMo',
  baseUrl: 'https://api.xiaomimimo.com/v1',
  keyUrl: 'https://platform.xiaomimimo.com',
  keyVariables: ['MIMO_API_KEY'],
  quirks: {
    requiresReasoning: true,
    reasoningControl: 'none',
    thinkingOn: { thinking: { type: 'enabled' } },
    thinkingOff: { thinking: { type: 'disabled' } },
  },
});

export const GATEWAYS: readonly Preset[] = [
  OPENCODE,
  {
    ...OPENCODE,
    id: 'opencode-go',
    name: 'OpenCode Go',
    baseUrl: 'https://opencode.ai/inference/go',
    snapshot: 'opencode-go',
    unpriced: true,
  },
  gateway({
    id: 'vercel',
    name: 'Vercel AI Gateway',
    baseUrl: 'https://ai-gateway.vercel.sh/v1',
    keyUrl: 'https://vercel.com/ai-gateway',
    keyVariables: ['AI_GATEWAY_API_KEY'],
    snapshot: 'vercel-ai-gateway',
    protocols: { anthropic: MESSAGES, 'openai-responses': RESPONSES, 'openai-chat': COMPLETIONS },
  }),
  gateway({
    id: 'cloudflare',
    name: 'Cloudflare AI',
    addressExample: 'https://api.cloudflare.com/client/v4/accounts/ACCOUNT_ID/ai/v1',
    rootOf: (baseUrl) => baseUrl.replace(/(\/accounts\/\w+)(\/ai(\/run.*)?)?$/, '$1/ai/v1'),
    keyUrl: 'https://dash.cloudflare.com/profile/api-tokens',
    keyVariables: ['CLOUDFLARE_API_TOKEN'],
    snapshot: 'cloudflare-workers-ai',
    wire: { ...openaiChat, listModels: undefined },
    protocols: {
      anthropic: { ...MESSAGES, wire: bearerClaude },
      'openai-responses': RESPONSES,
      'openai-chat': COMPLETIONS,
    },
  }),
  gateway({
    id: 'huggingface',
    name: 'Hugging Face',
    baseUrl: 'https://router.huggingface.co/v1',
    keyUrl: 'https://huggingface.co/settings/tokens',
    keyVariables: ['HF_TOKEN'],
    // A suffix chooses the host that serves the model.
    snapshotId: (id) => id.replace(/:[\w-]+$/, ''),
  }),
  gateway({
    id: 'kimi-coding',
    name: 'Kimi Code',
    baseUrl: 'https://api.kimi.com/coding/v1',
    keyUrl: 'https://www.kimi.com/code/console',
    keyVariables: ['KIMI_API_KEY'],
    unpriced: true,
    quirks: KIMI.quirks,
  }),
  ALIBABA_PLAN,
  {
    ...ALIBABA_PLAN,
    id: 'alibaba-coding-plan',
    name: 'Alibaba Coding Plan',
    baseUrl: 'https://coding-intl.dashscope.aliyuncs.com/v1',
    keyVariables: undefined,
  },
  XIAOMI,
  {
    ...XIAOMI,
    id: 'xiaomi-token-plan',
    name: 'Xiaomi Token Plan',
    baseUrl: undefined,
    unpriced: true,
    signIns: [{ auth: 'key', asks: ['region'] }],
    fields: { region: { example: 'sgp', choices: ['sgp', 'ams', 'cn'] } },
    locate: ({ baseUrl, region }) => ({
      baseUrl: baseUrl ?? `https://token-plan-${region ?? missing('region', 'sgp, ams or cn')}.xiaomimimo.com/v1`,
    }),
  },
  gateway({
    id: 'nvidia',
    name: 'NVIDIA',
    baseUrl: 'https://integrate.api.nvidia.com/v1',
    keyUrl: 'https://build.nvidia.com',
    keyVariables: ['NVIDIA_API_KEY'],
    quirks: { reasoningControl: 'none' },
  }),
  gateway({
    id: 'siliconflow',
    name: 'SiliconFlow',
    baseUrl: 'https://api.siliconflow.com/v1',
    keyUrl: 'https://cloud.siliconflow.com/account/ak',
    keyVariables: ['SILICONFLOW_API_KEY'],
    snapshot: undefined,
    quirks: { reasoningControl: 'none' },
  }),
];

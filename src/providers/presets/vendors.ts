import { type Preset, service } from './preset.ts';

const THINKING_DISABLED = { thinking: { type: 'disabled' } };

/** Enough for long reasoning and a large edit. Groq counts the whole cap against its rate limit. */
const ROOM_TO_ANSWER = { defaultOutputTokens: 32_768 };

export const KIMI = service({
  id: 'kimi',
  name: 'Kimi',
  baseUrl: 'https://api.moonshot.ai/v1',
  keyUrl: 'https://platform.moonshot.ai/console/api-keys',
  keyVariables: ['MOONSHOT_API_KEY'],
  snapshot: 'moonshotai',
  efforts: ['low', 'high', 'max'],
  quirks: {
    requiresReasoning: true,
    typedSchemas: true,
    noForcedToolChoice: true,
    thinkingOff: THINKING_DISABLED,
    cacheKey: 'prompt_cache_key',
    maxTools: 128,
  },
});

const ZAI = service({
  id: 'zai',
  name: 'Z.ai',
  baseUrl: 'https://api.z.ai/api/paas/v4',
  keyUrl: 'https://z.ai/manage-apikey/apikey-list',
  keyVariables: ['ZAI_API_KEY', 'ZHIPUAI_API_KEY'],
  efforts: ['low', 'high', 'max'],
  quirks: {
    extraBody: { tool_stream: true },
    thinkingOn: { thinking: { type: 'enabled', clear_thinking: false } },
    thinkingOff: THINKING_DISABLED,
    noForcedToolChoice: true,
    noJsonSchema: true,
    maxTools: 128,
  },
});

const ZAI_CODING: Preset = {
  ...ZAI,
  id: 'zai-coding',
  name: 'Z.ai Coding Plan',
  baseUrl: 'https://api.z.ai/api/coding/paas/v4',
  unpriced: true,
};

export const QWEN = service({
  id: 'qwen',
  name: 'Qwen',
  baseUrl: 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
  keyUrl: 'https://modelstudio.console.alibabacloud.com/?tab=playground#/api-key',
  keyVariables: ['DASHSCOPE_API_KEY'],
  snapshot: 'qwen-token-plan',
  unpriced: true,
  quirks: {
    thinkingOn: { enable_thinking: true, preserve_thinking: true },
    cacheMarkersFor: ['qwen3', 'qwen4', 'qwen-plus', 'qwen-flash', 'kimi-k3'],
    thinkingOff: { enable_thinking: false },
    noForcedToolChoice: true,
    noJsonSchema: true,
  },
});

const MINIMAX = service({
  id: 'minimax',
  name: 'MiniMax',
  adapter: 'anthropic',
  baseUrl: 'https://api.minimax.io/anthropic',
  keyUrl: 'https://platform.minimax.io/user-center/basic-information/interface-key',
  keyVariables: ['MINIMAX_API_KEY'],
  // The lowest of its models' maximums.
  quirks: { webSearch: false, maxOutputTokens: 196_608, noAutomaticCache: true },
});

const ZHIPU_KEYS = 'https://open.bigmodel.cn/usercenter/proj-mgmt/apikeys';

function inChina(preset: Preset, baseUrl: string, keyUrl: string): Preset {
  return { ...preset, id: `${preset.id}-cn`, name: `${preset.name} (China)`, baseUrl, keyUrl, unpriced: true };
}

export const VENDORS: readonly Preset[] = [
  {
    id: 'chatgpt',
    name: 'ChatGPT',
    adapter: 'openai-responses',
    auth: 'forward',
    baseUrl: 'https://chatgpt.com/backend-api/codex',
    quirks: { webSocket: true, zstd: true },
  },
  service({
    id: 'openai',
    isOpenAi: true,
    name: 'OpenAI',
    adapter: 'openai-responses',
    baseUrl: 'https://api.openai.com/v1',
    keyUrl: 'https://platform.openai.com/api-keys',
    keyVariables: ['OPENAI_API_KEY'],
    quirks: { webSocket: true },
  }),
  service({
    id: 'azure',
    name: 'Azure OpenAI',
    adapter: 'azure',
    keyUrl: 'https://ai.azure.com',
    keyVariables: ['AZURE_OPENAI_API_KEY'],
    signIns: [{ auth: 'microsoft' }, { auth: 'key' }],
    snapshot: 'openai',
    quirks: { webSocket: true },
  }),
  service({
    id: 'anthropic',
    name: 'Anthropic',
    adapter: 'anthropic',
    baseUrl: 'https://api.anthropic.com',
    keyUrl: 'https://platform.claude.com/settings/keys',
    keyVariables: ['ANTHROPIC_API_KEY'],
  }),
  service({
    id: 'gemini',
    name: 'Gemini',
    adapter: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com',
    keyUrl: 'https://aistudio.google.com/apikey',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    snapshot: 'google',
    quirks: { maxTools: 512 },
  }),
  service({
    id: 'openrouter',
    name: 'OpenRouter',
    baseUrl: 'https://openrouter.ai/api/v1',
    keyUrl: 'https://openrouter.ai/settings/keys',
    keyVariables: ['OPENROUTER_API_KEY'],
    signIn: 'openrouter',
    quirks: {
      reasoningControl: 'openrouter',
      cacheControlFor: ['anthropic/', '~anthropic/'],
      cacheMarkersFor: ['qwen/'],
      cacheKey: 'session_id',
      webSearch: true,
    },
  }),
  service({
    id: 'xai',
    name: 'xAI',
    adapter: 'openai-responses',
    baseUrl: 'https://api.x.ai/v1',
    keyUrl: 'https://console.x.ai',
    keyVariables: ['XAI_API_KEY'],
    efforts: ['low', 'medium', 'high'],
    // The cache key serves those who set the adapter back to Chat.
    quirks: { basicResponses: true, webSocket: true, webSearch: false, maxTools: 200, cacheKey: 'x-grok-conv-id' },
  }),
  service({
    id: 'deepseek',
    name: 'DeepSeek',
    baseUrl: 'https://api.deepseek.com',
    keyUrl: 'https://platform.deepseek.com/api_keys',
    keyVariables: ['DEEPSEEK_API_KEY'],
    efforts: ['none', 'low', 'high', 'max'],
    quirks: {
      thinkingOn: { thinking: { type: 'enabled' } },
      thinkingOff: THINKING_DISABLED,
      requiresReasoning: true,
      noForcedToolChoice: true,
      noJsonSchema: true,
      maxTools: 128,
    },
  }),
  KIMI,
  inChina(KIMI, 'https://api.moonshot.cn/v1', 'https://platform.moonshot.cn/console/api-keys'),
  ZAI,
  inChina(ZAI, 'https://open.bigmodel.cn/api/paas/v4', ZHIPU_KEYS),
  ZAI_CODING,
  inChina(ZAI_CODING, 'https://open.bigmodel.cn/api/coding/paas/v4', ZHIPU_KEYS),
  QWEN,
  inChina(QWEN, 'https://dashscope.aliyuncs.com/compatible-mode/v1', 'https://bailian.console.aliyun.com/#/api-key'),
  MINIMAX,
  inChina(
    MINIMAX,
    'https://api.minimaxi.com/anthropic',
    'https://platform.minimaxi.com/user-center/basic-information/interface-key',
  ),
  service({
    id: 'mistral',
    name: 'Mistral',
    baseUrl: 'https://api.mistral.ai/v1',
    keyUrl: 'https://console.mistral.ai/api-keys',
    keyVariables: ['MISTRAL_API_KEY'],
    efforts: ['none', 'high'],
    quirks: {
      ...ROOM_TO_ANSWER,
      noStreamOptions: true,
      shortCallIds: true,
      noUserAfterTool: true,
      maxImages: 8,
      cacheKey: 'prompt_cache_key',
      noJsonWithTools: true,
    },
  }),
  service({
    id: 'groq',
    name: 'Groq',
    baseUrl: 'https://api.groq.com/openai/v1',
    keyUrl: 'https://console.groq.com/keys',
    keyVariables: ['GROQ_API_KEY'],
    quirks: { ...ROOM_TO_ANSWER, maxTools: 128, maxImages: 5, noJsonWithTools: true },
  }),
  service({
    id: 'cerebras',
    name: 'Cerebras',
    baseUrl: 'https://api.cerebras.ai/v1',
    keyUrl: 'https://cloud.cerebras.ai',
    keyVariables: ['CEREBRAS_API_KEY'],
    quirks: { maxCompletionTokens: true, cacheKey: 'prompt_cache_key', noJsonWithTools: true },
  }),
  service({
    id: 'together',
    name: 'Together',
    baseUrl: 'https://api.together.ai/v1',
    keyUrl: 'https://api.together.ai/settings/api-keys',
    keyVariables: ['TOGETHER_API_KEY'],
    quirks: {
      ...ROOM_TO_ANSWER,
      modelsQuery: 'serverless=true',
      reasoningControl: 'none',
      thinkingOn: { reasoning: { enabled: true } },
      thinkingOff: { reasoning: { enabled: false } },
    },
  }),
  service({
    id: 'fireworks',
    name: 'Fireworks',
    baseUrl: 'https://api.fireworks.ai/inference/v1',
    keyUrl: 'https://app.fireworks.ai/settings/users/api-keys',
    keyVariables: ['FIREWORKS_API_KEY'],
    quirks: { ...ROOM_TO_ANSWER, cacheKey: 'prompt_cache_key', maxImages: 30 },
  }),
];

import type { AdapterName, AuthMode, Effort, Quirks } from '../../core/provider.ts';

export interface Preset {
  /** The value of `preset` in settings. */
  id: string;
  name: string;
  adapter: AdapterName;
  /** Absent when only the user knows it. */
  baseUrl?: string;
  auth: AuthMode;
  /** The "Get a key" page. */
  keyUrl?: string;
  /** Environment variables that usually hold the key. */
  keyVariables?: string[];
  /** A browser sign-in that yields a key. */
  signIn?: 'openrouter';
  /** A server that users run themselves, with a context size of their own choosing. */
  selfHosted?: boolean;
  /** The server's own API says more about its models than `/models` does. */
  listing?: 'ollama' | 'lmstudio';
  /** The section of the bundled snapshot that describes its models. */
  snapshot?: string;
  /** Billed by plan or in another currency, so the snapshot's prices do not apply. */
  unpriced?: boolean;
  /** The efforts that its API takes, for a model whose own are not known. */
  efforts?: Effort[];
  quirks?: Quirks;
}

const CHAT = { adapter: 'openai-chat', auth: 'key' } as const;
const SELF_HOSTED = {
  adapter: 'openai-chat',
  auth: 'none',
  selfHosted: true,
  quirks: { noJsonWithTools: true },
} satisfies Partial<Preset>;
const THINKING_DISABLED = { thinking: { type: 'disabled' } };
const TEMPLATE_THINKING: Quirks = {
  ...SELF_HOSTED.quirks,
  thinkingOff: { chat_template_kwargs: { enable_thinking: false } },
};

const KIMI: Preset = {
  ...CHAT,
  id: 'kimi',
  name: 'Kimi',
  baseUrl: 'https://api.moonshot.ai/v1',
  keyUrl: 'https://platform.moonshot.ai/console/api-keys',
  keyVariables: ['MOONSHOT_API_KEY'],
  snapshot: 'moonshotai',
  efforts: ['low', 'high', 'max'],
  quirks: { requiresReasoning: true, typedSchemas: true, noForcedToolChoice: true, thinkingOff: THINKING_DISABLED },
};

const ZAI: Preset = {
  ...CHAT,
  id: 'zai',
  name: 'Z.ai',
  baseUrl: 'https://api.z.ai/api/paas/v4',
  keyUrl: 'https://z.ai/manage-apikey/apikey-list',
  keyVariables: ['ZAI_API_KEY', 'ZHIPUAI_API_KEY'],
  snapshot: 'zai',
  efforts: ['low', 'high', 'max'],
  quirks: {
    extraBody: { tool_stream: true },
    thinkingOn: { thinking: { type: 'enabled', clear_thinking: false } },
    thinkingOff: THINKING_DISABLED,
    noForcedToolChoice: true,
    noJsonSchema: true,
  },
};

const ZAI_CODING: Preset = {
  ...ZAI,
  id: 'zai-coding',
  name: 'Z.ai Coding Plan',
  baseUrl: 'https://api.z.ai/api/coding/paas/v4',
  unpriced: true,
};

const QWEN: Preset = {
  ...CHAT,
  id: 'qwen',
  name: 'Qwen',
  baseUrl: 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
  keyUrl: 'https://modelstudio.console.alibabacloud.com/?tab=playground#/api-key',
  keyVariables: ['DASHSCOPE_API_KEY'],
  snapshot: 'qwen-token-plan',
  unpriced: true,
  quirks: {
    thinkingOn: { enable_thinking: true },
    thinkingOff: { enable_thinking: false },
    noForcedToolChoice: true,
    noJsonSchema: true,
  },
};

const MINIMAX: Preset = {
  id: 'minimax',
  name: 'MiniMax',
  adapter: 'anthropic',
  auth: 'key',
  baseUrl: 'https://api.minimax.io/anthropic',
  keyUrl: 'https://platform.minimax.io/user-center/basic-information/interface-key',
  keyVariables: ['MINIMAX_API_KEY'],
  snapshot: 'minimax',
  quirks: { webSearch: false },
};

const ZHIPU_KEYS = 'https://open.bigmodel.cn/usercenter/proj-mgmt/apikeys';

function inChina(preset: Preset, baseUrl: string, keyUrl: string): Preset {
  return { ...preset, id: `${preset.id}-cn`, name: `${preset.name} (China)`, baseUrl, keyUrl, unpriced: true };
}

function custom(adapter: AdapterName, protocol: string): Preset {
  return { id: `custom-${adapter}`, name: `Custom (${protocol})`, adapter, auth: 'key' };
}

export const PRESETS: readonly Preset[] = [
  {
    id: 'chatgpt',
    name: 'ChatGPT',
    adapter: 'openai-responses',
    auth: 'forward',
    baseUrl: 'https://chatgpt.com/backend-api/codex',
  },
  {
    id: 'openai',
    name: 'OpenAI',
    adapter: 'openai-responses',
    auth: 'key',
    baseUrl: 'https://api.openai.com/v1',
    keyUrl: 'https://platform.openai.com/api-keys',
    keyVariables: ['OPENAI_API_KEY'],
    snapshot: 'openai',
  },
  {
    id: 'azure',
    name: 'Azure OpenAI',
    adapter: 'azure',
    auth: 'key',
    keyUrl: 'https://ai.azure.com',
    keyVariables: ['AZURE_OPENAI_API_KEY'],
    snapshot: 'openai',
  },
  {
    id: 'anthropic',
    name: 'Anthropic',
    adapter: 'anthropic',
    auth: 'key',
    baseUrl: 'https://api.anthropic.com',
    keyUrl: 'https://platform.claude.com/settings/keys',
    keyVariables: ['ANTHROPIC_API_KEY'],
    snapshot: 'anthropic',
  },
  {
    id: 'gemini',
    name: 'Gemini',
    adapter: 'google',
    auth: 'key',
    baseUrl: 'https://generativelanguage.googleapis.com',
    keyUrl: 'https://aistudio.google.com/apikey',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    snapshot: 'google',
  },
  {
    ...CHAT,
    id: 'openrouter',
    name: 'OpenRouter',
    baseUrl: 'https://openrouter.ai/api/v1',
    keyUrl: 'https://openrouter.ai/settings/keys',
    keyVariables: ['OPENROUTER_API_KEY'],
    signIn: 'openrouter',
    snapshot: 'openrouter',
    quirks: { reasoningControl: 'openrouter', cacheControlFor: ['anthropic/', '~anthropic/'], webSearch: true },
  },
  {
    ...CHAT,
    id: 'xai',
    name: 'xAI',
    baseUrl: 'https://api.x.ai/v1',
    keyUrl: 'https://console.x.ai',
    keyVariables: ['XAI_API_KEY'],
    snapshot: 'xai',
    quirks: { cacheKey: 'x-grok-conv-id' },
  },
  {
    ...CHAT,
    id: 'deepseek',
    name: 'DeepSeek',
    baseUrl: 'https://api.deepseek.com',
    keyUrl: 'https://platform.deepseek.com/api_keys',
    keyVariables: ['DEEPSEEK_API_KEY'],
    snapshot: 'deepseek',
    efforts: ['none', 'low', 'high', 'max'],
    quirks: {
      thinkingOn: { thinking: { type: 'enabled' } },
      thinkingOff: THINKING_DISABLED,
      requiresReasoning: true,
      noForcedToolChoice: true,
      noJsonSchema: true,
    },
  },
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
  {
    ...CHAT,
    id: 'mistral',
    name: 'Mistral',
    baseUrl: 'https://api.mistral.ai/v1',
    keyUrl: 'https://console.mistral.ai/api-keys',
    keyVariables: ['MISTRAL_API_KEY'],
    snapshot: 'mistral',
    efforts: ['none', 'high'],
    quirks: {
      noStreamOptions: true,
      shortCallIds: true,
      noUserAfterTool: true,
      maxImages: 8,
      cacheKey: 'prompt_cache_key',
      noJsonWithTools: true,
    },
  },
  {
    ...CHAT,
    id: 'groq',
    name: 'Groq',
    baseUrl: 'https://api.groq.com/openai/v1',
    keyUrl: 'https://console.groq.com/keys',
    keyVariables: ['GROQ_API_KEY'],
    snapshot: 'groq',
    quirks: { maxImages: 5, noJsonWithTools: true },
  },
  {
    ...CHAT,
    id: 'cerebras',
    name: 'Cerebras',
    baseUrl: 'https://api.cerebras.ai/v1',
    keyUrl: 'https://cloud.cerebras.ai',
    keyVariables: ['CEREBRAS_API_KEY'],
    snapshot: 'cerebras',
    quirks: { maxCompletionTokens: true, noJsonWithTools: true },
  },
  {
    ...CHAT,
    id: 'together',
    name: 'Together',
    baseUrl: 'https://api.together.ai/v1',
    keyUrl: 'https://api.together.ai/settings/api-keys',
    keyVariables: ['TOGETHER_API_KEY'],
    snapshot: 'together',
    quirks: {
      reasoningControl: 'none',
      thinkingOn: { reasoning: { enabled: true } },
      thinkingOff: { reasoning: { enabled: false } },
    },
  },
  {
    ...CHAT,
    id: 'fireworks',
    name: 'Fireworks',
    baseUrl: 'https://api.fireworks.ai/inference/v1',
    keyUrl: 'https://app.fireworks.ai/settings/users/api-keys',
    keyVariables: ['FIREWORKS_API_KEY'],
    snapshot: 'fireworks',
    quirks: { maxImages: 30 },
  },
  { ...SELF_HOSTED, id: 'ollama', name: 'Ollama', baseUrl: 'http://127.0.0.1:11434/v1', listing: 'ollama' },
  {
    ...CHAT,
    id: 'ollama-cloud',
    quirks: SELF_HOSTED.quirks,
    name: 'Ollama Cloud',
    baseUrl: 'https://ollama.com/v1',
    keyUrl: 'https://ollama.com/settings/keys',
    keyVariables: ['OLLAMA_API_KEY'],
    listing: 'ollama',
  },
  { ...SELF_HOSTED, id: 'lmstudio', name: 'LM Studio', baseUrl: 'http://127.0.0.1:1234/v1', listing: 'lmstudio' },
  { ...SELF_HOSTED, id: 'vllm', name: 'vLLM', baseUrl: 'http://127.0.0.1:8000/v1', quirks: TEMPLATE_THINKING },
  { ...SELF_HOSTED, id: 'llamacpp', name: 'llama.cpp', baseUrl: 'http://127.0.0.1:8080/v1', quirks: TEMPLATE_THINKING },
  custom('openai-chat', 'Chat Completions'),
  custom('openai-responses', 'Responses'),
  custom('anthropic', 'Anthropic Messages'),
  custom('google', 'Gemini API'),
];

export const findPreset = (id: string | undefined): Preset | undefined => PRESETS.find((preset) => preset.id === id);

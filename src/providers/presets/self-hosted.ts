import type { Quirks } from '../../core/provider/index.ts';
import type { Preset } from './preset.ts';

const SELF_HOSTED = {
  adapter: 'openai-chat',
  auth: 'none',
  selfHosted: true,
  quirks: { noJsonWithTools: true },
} satisfies Partial<Preset>;
const TEMPLATE_THINKING: Quirks = {
  ...SELF_HOSTED.quirks,
  reasoningControl: 'template',
  // Templates differ in what they call the switch.
  thinkingOff: { chat_template_kwargs: { enable_thinking: false, thinking: false } },
};

// The base URLs keep their /v1, which is part of the issuer of what threads have stored.
const OLLAMA = { adapter: 'ollama', listing: 'ollama', quirks: SELF_HOSTED.quirks } satisfies Partial<Preset>;

export const SELF_HOSTED_SERVERS: readonly Preset[] = [
  {
    ...SELF_HOSTED,
    ...OLLAMA,
    id: 'ollama',
    name: 'Ollama',
    baseUrl: 'http://127.0.0.1:11434/v1',
    hostVariable: 'OLLAMA_HOST',
  },
  {
    ...OLLAMA,
    id: 'ollama-cloud',
    auth: 'key',
    remote: true,
    name: 'Ollama Cloud',
    baseUrl: 'https://ollama.com/v1',
    keyUrl: 'https://ollama.com/settings/keys',
    keyVariables: ['OLLAMA_API_KEY'],
  },
  { ...SELF_HOSTED, id: 'lmstudio', name: 'LM Studio', baseUrl: 'http://127.0.0.1:1234/v1', listing: 'lmstudio' },
  { ...SELF_HOSTED, id: 'vllm', name: 'vLLM', baseUrl: 'http://127.0.0.1:8000/v1', quirks: TEMPLATE_THINKING },
  {
    ...SELF_HOSTED,
    id: 'llamacpp',
    name: 'llama.cpp',
    baseUrl: 'http://127.0.0.1:8080/v1',
    takesAnyModelName: true,
    quirks: TEMPLATE_THINKING,
  },
];

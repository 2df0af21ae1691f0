import type { Quirks } from '../../core/provider.ts';
import { CHAT, type Preset } from './preset.ts';

const SELF_HOSTED = {
  adapter: 'openai-chat',
  auth: 'none',
  selfHosted: true,
  quirks: { noJsonWithTools: true },
} satisfies Partial<Preset>;
const TEMPLATE_THINKING: Quirks = {
  ...SELF_HOSTED.quirks,
  thinkingOff: { chat_template_kwargs: { enable_thinking: false } },
};

export const SELF_HOSTED_SERVERS: readonly Preset[] = [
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
];

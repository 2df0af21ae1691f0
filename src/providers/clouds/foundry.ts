import { anthropic } from '../../adapters/anthropic/index.ts';
import type { ProviderAdapter } from '../../adapters/base.ts';
import { openaiChat } from '../../adapters/openai-chat/index.ts';
import { claudeWithin, keyIn } from './hosted.ts';

export const foundryClaude: ProviderAdapter = {
  ...claudeWithin(32),
  deployments: true,
  microsoftScope: 'https://ai.azure.com/.default',
  headers: keyIn('x-api-key', anthropic),
};

export const foundryChat: ProviderAdapter = {
  ...openaiChat,
  deployments: true,
  headers: keyIn('api-key', openaiChat),
};

import type { AdapterName } from '../core/provider.ts';
import { anthropic } from './anthropic/index.ts';
import { azure } from './azure.ts';
import type { ProviderAdapter } from './base.ts';
import { google } from './google/index.ts';
import { openaiChat } from './openai-chat/index.ts';
import { openaiResponses } from './openai-responses/index.ts';

export const ADAPTERS: Record<AdapterName, ProviderAdapter> = {
  'openai-chat': openaiChat,
  'openai-responses': openaiResponses,
  anthropic,
  google,
  azure,
};

import type { AdapterName } from '../core/provider/wire.ts';
import { anthropic } from './anthropic/index.ts';
import type { ProviderAdapter } from './base.ts';
import { google } from './google/index.ts';
import { ollama } from './ollama/index.ts';
import { openaiChat } from './openai-chat/index.ts';
import { azure } from './openai-responses/azure.ts';
import { openaiResponses } from './openai-responses/index.ts';

export const ADAPTERS: Record<AdapterName, ProviderAdapter> = {
  'openai-chat': openaiChat,
  'openai-responses': openaiResponses,
  anthropic,
  google,
  azure,
  ollama,
};

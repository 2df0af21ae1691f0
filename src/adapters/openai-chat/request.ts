import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionFunctionTool,
} from 'openai/resources/chat/completions';
import { digest } from '../../core/digest.ts';
import { asText } from '../../core/json.ts';
import { LIMITS } from '../../core/limits.ts';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { clampEffort, wantedEffort } from '../effort.ts';
import { declareWith } from '../functions.ts';
import { outputInstruction, systemText } from '../prompt.ts';
import { standardSchema, withExplicitType } from '../schema.ts';
import { type ChatMessage, encodeTurn } from './messages.ts';

type Fields = Omit<ChatCompletionCreateParamsStreaming, 'messages'>;

const plainTools = declareWith((tool): ChatCompletionFunctionTool => ({ type: 'function', function: tool }));
const typedTools = declareWith(
  (tool): ChatCompletionFunctionTool => ({
    type: 'function',
    function: { ...tool, parameters: standardSchema(tool.parameters, withExplicitType) },
  }),
);

export function buildRequest(request: AdapterRequest): UpstreamRequest<ChatMessage> {
  const { provider, model, output, turns } = request;
  const { quirks } = provider;
  const limit = request.maxOutputTokens ?? model.maxOutputTokens;
  const format = responseFormat(request);
  const cacheKey =
    quirks.cacheKey && request.raw.prompt_cache_key ? digest(asText(request.raw.prompt_cache_key), 32) : undefined;
  const standard: Fields = {
    model: model.id,
    stream: true,
    stream_options: quirks.noStreamOptions ? undefined : { include_usage: true },
    response_format: format,
    prompt_cache_key: quirks.cacheKey === 'prompt_cache_key' ? cacheKey : undefined,
    ...(quirks.maxCompletionTokens ? { max_completion_tokens: limit } : { max_tokens: limit }),
  };
  const caches = !request.oneOff && quirks.cacheControlFor?.some((prefix) => model.id.startsWith(prefix));
  // JSON mode is refused unless the prompt asks for JSON too.
  const system = systemText(request, output && format?.type !== 'json_schema' ? outputInstruction(output) : '');
  return {
    headers: cacheKey && quirks.cacheKey === 'x-grok-conv-id' ? { [quirks.cacheKey]: cacheKey } : {},
    fields: {
      ...standard,
      ...toolFields(request),
      ...reasoningFields(request),
      ...(caches && { cache_control: { type: 'ephemeral' } }),
      ...quirks.extraBody,
    },
    listName: 'messages',
    opening: system ? { role: 'system', content: system } : undefined,
    turns,
    encodeTurn: (turn, previous) => encodeTurn(request, turn, previous),
  };
}

function toolFields({ provider: { quirks }, names, toolChoice, parallelToolCalls, webSearch }: AdapterRequest) {
  const functions = (quirks.typedSchemas ? typedTools : plainTools)(names);
  const parameters = { max_uses: LIMITS.searches, allowed_domains: webSearch?.allowedDomains };
  const tools = webSearch ? [...functions, { type: 'openrouter:web_search', parameters }] : functions;
  if (tools.length === 0) return {};
  const choice = quirks.noForcedToolChoice && toolChoice !== 'none' ? 'auto' : toolChoice;
  const settings: Pick<Fields, 'tool_choice' | 'parallel_tool_calls'> = {
    tool_choice: typeof choice === 'string' ? choice : { type: 'function', function: { name: names.nameOf(choice) } },
    parallel_tool_calls: parallelToolCalls === false ? false : undefined,
  };
  return { tools, ...settings };
}

function reasoningFields({ provider: { quirks }, model, effort: asked }: AdapterRequest) {
  if (model.reasoning === false) return {};
  const wanted = wantedEffort(model, asked);
  if (wanted === 'none' && quirks.thinkingOff) return quirks.thinkingOff;
  if (!wanted || quirks.reasoningControl === 'none' || model.efforts?.length === 0) return quirks.thinkingOn;
  const effort = clampEffort(model, wanted);
  const control = quirks.reasoningControl === 'openrouter' ? { reasoning: { effort } } : { reasoning_effort: effort };
  return { ...quirks.thinkingOn, ...control };
}

function responseFormat({ output, provider, tools }: AdapterRequest): Fields['response_format'] {
  if (!output || (tools.length > 0 && provider.quirks.noJsonWithTools)) return undefined;
  if (output === 'json' || provider.quirks.noJsonSchema) return { type: 'json_object' };
  return { type: 'json_schema', json_schema: output };
}

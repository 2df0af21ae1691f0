import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionFunctionTool,
} from 'openai/resources/chat/completions';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { clampEffort, wantedEffort } from '../effort.ts';
import { declareWith } from '../functions.ts';
import { outputInstruction, systemText } from '../prompt.ts';
import { standardSchema, withExplicitType } from '../schema.ts';
import { type ChatMessage, encodeTurn } from './messages.ts';

type Fields = Omit<ChatCompletionCreateParamsStreaming, 'messages'>;

const SEARCHES_PER_REQUEST = 5;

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
  const standard: Fields = {
    model: model.id,
    stream: true,
    stream_options: quirks.noStreamOptions ? undefined : { include_usage: true },
    response_format: responseFormat(request),
    ...(quirks.maxCompletionTokens ? { max_completion_tokens: limit } : { max_tokens: limit }),
  };
  const caches = quirks.cacheControlFor?.some((prefix) => model.id.startsWith(prefix));
  // JSON mode is refused unless the prompt asks for JSON too.
  const system = systemText(
    request,
    output && (output === 'json' || quirks.noJsonSchema) ? outputInstruction(output) : '',
  );
  return {
    headers: {},
    fields: {
      ...standard,
      ...toolFields(request),
      ...reasoningFields(request),
      ...(caches && { cache_control: { type: 'ephemeral' } }),
      ...quirks.extraBody,
    },
    listName: 'messages',
    opening: system ? [{ role: 'system', content: system }] : [],
    turns,
    encodeTurn: (turn, previous) => encodeTurn(request, turn, previous),
  };
}

function toolFields({ provider: { quirks }, names, toolChoice, parallelToolCalls, webSearch }: AdapterRequest) {
  const functions = (quirks.typedSchemas ? typedTools : plainTools)(names);
  const parameters = { max_uses: SEARCHES_PER_REQUEST, allowed_domains: webSearch?.allowedDomains };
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

function responseFormat({ output, provider }: AdapterRequest): Fields['response_format'] {
  if (!output) return undefined;
  if (output === 'json' || provider.quirks.noJsonSchema) return { type: 'json_object' };
  return { type: 'json_schema', json_schema: output };
}

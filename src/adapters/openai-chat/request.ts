import type {
  ChatCompletionCreateParamsStreaming,
  ChatCompletionFunctionTool,
} from 'openai/resources/chat/completions';
import { digest } from '../../core/digest.ts';
import { asText, isObject, type JsonObject } from '../../core/json.ts';
import { LIMITS } from '../../core/limits.ts';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { cacheControl, markForCache, markLastTurn } from '../cache.ts';
import { clampEffort, wantedEffort } from '../effort.ts';
import { declareWith } from '../functions.ts';
import { fitOutputCap } from '../output-cap.ts';
import { outputInstruction, systemText } from '../prompt.ts';
import { typedSchema } from '../schema.ts';
import { type ChatMessage, encodeTurn, withCacheMarker } from './messages.ts';

type Fields = Omit<ChatCompletionCreateParamsStreaming, 'messages'>;

const plainTools = declareWith((tool): ChatCompletionFunctionTool => ({ type: 'function', function: tool }));
const typedTools = declareWith(
  (tool): ChatCompletionFunctionTool => ({
    type: 'function',
    function: { ...tool, parameters: typedSchema(tool.parameters) },
  }),
);

export function buildRequest(request: AdapterRequest): UpstreamRequest<ChatMessage> {
  const { provider, model, output, turns } = request;
  const { quirks } = provider;
  const limit = outputCap(request);
  const format = responseFormat(request);
  const standard: Fields = {
    model: model.id,
    stream: true,
    stream_options: quirks.noStreamOptions ? undefined : { include_usage: true },
    response_format: format,
    ...(quirks.maxCompletionTokens ? { max_completion_tokens: limit } : { max_tokens: limit }),
  };
  const cache = cachePlan(request);
  // JSON mode is refused unless the prompt asks for JSON too.
  const content = systemText(request, output && format?.type !== 'json_schema' ? outputInstruction(output) : '');
  const system: ChatMessage | undefined = content ? { role: 'system', content } : undefined;
  const fields = { ...standard, ...toolFields(request), ...reasoningFields(request), ...cache.fields };
  return {
    headers: cache.headers,
    fields: withExtraBody(fields, quirks.extraBody),
    listName: 'messages',
    opening: system && cache.marksMessages ? withCacheMarker(system) : system,
    turns: cache.marksMessages ? markForCache(markLastTurn(turns)) : turns,
    encodeTurn: (turn, previous) => encodeTurn(request, turn, previous),
  };
}

function outputCap(request: AdapterRequest): number | undefined {
  const wanted = request.maxOutputTokens ?? request.model.maxOutputTokens;
  const { defaultOutputTokens, maxOutputTokens } = request.provider.quirks;
  return wanted && (defaultOutputTokens || maxOutputTokens) ? fitOutputCap(request, wanted) : wanted;
}

/** What keeps a thread's requests on one prompt cache, and has that cache written. */
function cachePlan(request: AdapterRequest) {
  const { provider, model, raw, oneOff } = request;
  const { cacheKey, cacheControlFor, cacheMarkersFor } = provider.quirks;
  const applies = (prefixes: string[] = []) => !oneOff && prefixes.some((prefix) => model.id.startsWith(prefix));
  const key = cacheKey && raw.prompt_cache_key ? { [cacheKey]: digest(asText(raw.prompt_cache_key), 32) } : {};
  const isHeader = cacheKey?.startsWith('x-');
  return {
    headers: isHeader ? key : {},
    fields: { ...(!isHeader && key), cache_control: applies(cacheControlFor) ? cacheControl(request) : undefined },
    marksMessages: applies(cacheMarkersFor),
  };
}

/** A template's arguments add up. Every other field is replaced. */
function withExtraBody(fields: JsonObject, extra: JsonObject = {}): JsonObject {
  const [ours, theirs] = [fields.chat_template_kwargs, extra.chat_template_kwargs];
  const merged = isObject(ours) && isObject(theirs) && { chat_template_kwargs: { ...ours, ...theirs } };
  return { ...fields, ...extra, ...merged };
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
  const controls = {
    effort: { reasoning_effort: effort },
    openrouter: { reasoning: { effort } },
    // llama.cpp gives a template only these arguments, and ignores the standard field.
    template: { reasoning_effort: effort, chat_template_kwargs: { reasoning_effort: effort, enable_thinking: true } },
  };
  return { ...quirks.thinkingOn, ...controls[quirks.reasoningControl ?? 'effort'] };
}

function responseFormat({ output, provider, tools }: AdapterRequest): Fields['response_format'] {
  if (!output || provider.quirks.noJsonMode || (tools.length > 0 && provider.quirks.noJsonWithTools)) return undefined;
  if (output === 'json' || provider.quirks.noJsonSchema) return { type: 'json_object' };
  return { type: 'json_schema', json_schema: output };
}

import type * as z from 'zod/mini';
import { anyObject, count, fields, flag, listOf, oneOf, text } from './fields.ts';

/** Where an endpoint departs from the usual form of its protocol. Presets set these; settings can override them. */
export const quirks = fields({
  /** Chat: the field that carries the effort. `effort` (`reasoning_effort`) when absent. */
  reasoningControl: oneOf(['effort', 'openrouter', 'template', 'none']),
  /** Chat: fields added to every request. */
  extraBody: anyObject,
  /** Chat: fields added when a reasoning model is to think, and when its effort is `none`. */
  thinkingOn: anyObject,
  thinkingOff: anyObject,
  /** Chat: every assistant message needs `reasoning_content`, even one that another model wrote. */
  requiresReasoning: flag,
  /** Chat: `stream_options` is rejected. */
  noStreamOptions: flag,
  /** Chat: the output cap is `max_completion_tokens`. */
  maxCompletionTokens: flag,
  /** Chat: call ids are exactly nine letters and digits. */
  shortCallIds: flag,
  /** Chat and Responses: a user message may not directly follow a tool message. */
  noUserAfterTool: flag,
  /** Chat: `tool_choice` may not force a call. */
  noForcedToolChoice: flag,
  /** An output schema is refused, so it goes in the prompt. */
  noJsonSchema: flag,
  /** Chat: no `response_format` is accepted, so JSON is asked for in the prompt. */
  noJsonMode: flag,
  /** Chat: enforced JSON rules out tool calls, so beside tools an output schema goes in the prompt. */
  noJsonWithTools: flag,
  /** Chat: the field or header that keeps a thread's requests on one prompt cache. */
  cacheKey: oneOf(['prompt_cache_key', 'x-grok-conv-id', 'session_id']),
  /** Responses: freeform tools, namespaces and tool search are refused, so all go as plain functions. */
  functionsOnly: flag,
  /** Chat: every schema node needs an explicit `type`. */
  typedSchemas: flag,
  /** Chat: models whose id starts with one of these cache only when sent `cache_control`. */
  cacheControlFor: listOf(text),
  /** The provider runs web searches itself. */
  webSearch: flag,
  /** The most images that one request may hold. */
  maxImages: count,
  /** The most tools that one request may declare. */
  maxTools: count,
  /** Chat: the output cap to ask for, where the server's default cuts answers short. */
  defaultOutputTokens: count,
  /** The largest output cap that the server takes. It counts the cap against the context. */
  maxOutputTokens: count,
  /** Chat: models whose id starts with one of these cache only up to a message marked with `cache_control`. */
  cacheMarkersFor: listOf(text),
  /** Anthropic: a top-level `cache_control` is refused or ignored, so the last block is marked. */
  noAutomaticCache: flag,
  /** Anthropic: the `block_binding` of thinking is refused. */
  noThinkingBinding: flag,
  /** Anthropic: the `display` of thinking is refused. */
  noThinkingDisplay: flag,
  /** Bedrock: Claude is called through InvokeModel instead of the Messages API. */
  invokeModel: flag,
  /** Gemini: ids on function calls and their results are refused. */
  noCallIds: flag,
  /** Responses: the server is not OpenAI's, and takes only messages, functions and its own reasoning. */
  basicResponses: flag,
  /** Responses: requests are also taken over a WebSocket, on which a thread sends only what it has appended. */
  webSocket: flag,
  /** Request bodies may be compressed with zstd. */
  zstd: flag,
  /** Responses: only the first message may be a system one. */
  systemFirst: flag,
  /** Chat: the query that leaves out of `/models` what the account cannot call. */
  modelsQuery: text,
});

export type Quirks = z.output<typeof quirks>;

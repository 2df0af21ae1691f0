import { cachedMessages, checkVendorLimits, rulesOf, withinCap } from './chat-vendors.ts';
import {
  demand,
  demandObjectRoot,
  demandOnly,
  demandToolNames,
  halves,
  imageAt,
  OPENAI_FAILURES,
  openAiError,
  sse,
  textOf,
  turn,
} from './dialect.ts';

const FIELDS =
  `model prompt_cache_key messages stream tools tool_choice parallel_tool_calls response_format reasoning_effort
  max_tokens temperature top_p`.split(/\s+/);
const FINISHES = { stop: 'stop', length: 'length', refusal: 'content_filter' };

function check(request, mock) {
  const { body } = request;
  const { variant } = mock;
  const rules = rulesOf(mock);
  demandOnly(body, [...FIELDS, ...rules.fields], 'body', rules.status);
  demand(body.stream || !body.stream_options, "'stream_options' is only allowed when 'stream' is true.");
  const effort = body.reasoning_effort;
  demand(!effort || !rules.efforts || rules.efforts.includes(effort), `Unsupported reasoning_effort '${effort}'.`);
  checkTools(body, variant);
  checkVendorLimits(request, mock);
  checkOrder(body.messages, variant);
  request.cachedMessages = cachedMessages(request, mock);
  for (const message of body.messages) checkMessage(message, mock, body.model);
  if (rules.needsReasoning && body.tools && body.thinking?.type !== 'disabled') {
    demand(
      body.messages.every((message) => message.role !== 'assistant' || message.reasoning_content),
      'The `reasoning_content` in the thinking mode must be passed back to the API.',
    );
  }
}

function checkTools({ tools, tool_choice: choice, parallel_tool_calls: parallel }, variant) {
  demand(tools?.length !== 0, "Invalid 'tools': empty array.");
  demand(tools || (choice === undefined && parallel === undefined), "Tool options are only allowed with 'tools'.");
  const functions = (tools ?? []).filter(({ type }) => !(variant === 'openrouter' && type === 'openrouter:web_search'));
  for (const tool of functions) {
    demand(tool.type === 'function', `Unknown tool type '${tool.type}'.`);
    demandOnly(tool.function, ['name', 'description', 'parameters'], 'function');
    demandObjectRoot(tool.function.parameters, tool.function.name);
  }
  const names = functions.map((tool) => tool.function.name);
  demandToolNames(names, /^[\w-]{1,64}$/);
  const isForced = choice === 'required' || names.includes(choice?.function?.name);
  demand(isForced || [undefined, 'auto', 'none'].includes(choice), "Invalid 'tool_choice'.");
  demand(!isForced || variant !== 'deepseek', 'Thinking mode does not support this tool_choice');
}

function checkOrder(messages, variant) {
  demand(messages?.length, "Invalid 'messages': empty array.");
  const seen = new Set();
  const waiting = new Set();
  messages.forEach(({ role, tool_calls: calls, tool_call_id: callId }, index) => {
    demand(['system', 'user', 'assistant', 'tool'].includes(role), `Unknown role '${role}'.`);
    demand(role !== 'system' || index === 0, 'System message must be at the beginning.');
    if (role === 'tool') demand(waiting.delete(callId), "A 'tool' message must answer a preceding 'tool_calls'.");
    else demand(!waiting.size, "A message with 'tool_calls' must be followed by a tool message for each id.");
    const followsTool = messages[index - 1]?.role === 'tool';
    demand(variant !== 'mistral' || role !== 'user' || !followsTool, "Unexpected role 'user' after role 'tool'");
    for (const { id } of calls ?? []) {
      demand(
        (variant === 'mistral' ? /^[a-zA-Z0-9]{9}$/ : /^.{1,40}$/).test(id ?? ''),
        `Invalid tool call id '${id}'.`,
      );
      demand(!seen.has(id), `Duplicate tool call id '${id}'.`);
      seen.add(id);
      waiting.add(id);
    }
  });
  demand(!waiting.size, "A message with 'tool_calls' must be followed by a tool message for each id.");
  demand(variant !== 'mistral' || messages.at(-1).role !== 'assistant', 'Expected last role User or Tool');
}

function checkMessage(message, mock, model) {
  const { role, content, tool_calls: calls } = message;
  if (mock.variant === 'mistral') demandOnly(message, ['role', 'content', 'tool_calls', 'tool_call_id'], role, 422);
  demand(role === 'tool' || content?.length || calls?.length, `The message with role '${role}' must not be empty.`);
  demand(calls?.length !== 0, "Invalid 'tool_calls': empty array.");
  for (const { type } of Array.isArray(content) ? content : []) {
    const isImage = type === 'image_url' && role === 'user' && mock.models[model].images !== false;
    const isThinking = type === 'thinking' && mock.variant === 'mistral';
    demand(
      type === 'text' || isImage || isThinking,
      `Unknown variant '${type}' in a ${role} message, expected 'text'.`,
    );
  }
  for (const call of calls ?? []) {
    demandToolNames([call.function.name], /^[\w-]{1,64}$/);
    // Servers that render a chat template parse the arguments of earlier calls.
    JSON.parse(call.function.arguments);
  }
  for (const detail of message.reasoning_details ?? []) {
    demand(mock.minted.get(detail.signature) === detail.text, 'Invalid `signature` in `thinking` block');
  }
}

function view({ body }, { variant } = {}) {
  // Unless told otherwise, Qwen ignores the reasoning from before the last prompt.
  const forgets = variant === 'qwen' && !body.preserve_thinking;
  const keptFrom = forgets ? body.messages.findLastIndex(({ role }) => role === 'user') : 0;
  const turns = body.messages.map(({ role, content, ...message }, index) =>
    turn(role, {
      text: textOf(content),
      reasoning:
        index < keptFrom ? '' : (message.reasoning_content ?? message.reasoning ?? textOf(message.reasoning_details)),
      images: (Array.isArray(content) ? content : []).flatMap((part) =>
        part.image_url ? imageAt(part.image_url.url) : [],
      ),
      calls: (message.tool_calls ?? []).map(({ id, function: call }) => ({
        id,
        name: call.name,
        args: JSON.parse(call.arguments),
      })),
      callId: message.tool_call_id,
    }),
  );
  return {
    system: turns[0].role === 'system' ? turns.shift().text : '',
    turns,
    tools: (body.tools ?? []).flatMap(({ function: tool }) => (tool ? { ...tool, schema: tool.parameters } : [])),
    search: Boolean(body.plugins?.length || body.tools?.some((tool) => !tool.function)),
    outputSchema: body.response_format?.json_schema?.schema,
  };
}

function reasoningDelta(text, { variant }) {
  if (variant === 'mistral') return { content: [{ type: 'thinking', thinking: [{ type: 'text', text }] }] };
  if (variant !== 'openrouter') return { reasoning_content: text };
  return { reasoning: text, reasoning_details: [{ type: 'reasoning.text', index: 0, text }] };
}

function render({ text, reasoning, calls, search, usage, finish }, { body }, mock) {
  const head = { id: mock.nextId('chatcmpl-'), model: body.model };
  const toolCalls = calls.map((call) => ({
    id: call.id ?? mock.nextId(mock.variant === 'mistral' ? 'm' : 'call_'),
    type: 'function',
    function: { name: call.name, arguments: call.json },
  }));
  const signed = reasoning &&
    mock.variant === 'openrouter' && { type: 'reasoning.text', index: 0, signature: mock.mint(reasoning) };
  const annotations = search && [{ type: 'url_citation', url_citation: { url: search.url, title: search.title } }];
  const finishReason = finish === 'stop' && calls.length ? 'tool_calls' : (FINISHES[finish] ?? finish);
  const tokens = {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
    ...usage.reported,
  };
  const chunk = (delta, reason = null) => sse({ ...head, choices: [{ index: 0, delta, finish_reason: reason }] });
  const sendsUsage = body.stream_options?.include_usage || mock.variant === 'mistral';
  const message = {
    role: 'assistant',
    content: text || null,
    reasoning_content: reasoning || undefined,
    reasoning_details: signed ? [{ ...signed, text: reasoning }] : undefined,
    tool_calls: calls.length ? toolCalls : undefined,
    annotations,
  };
  return {
    whole: { ...head, choices: [{ index: 0, message, finish_reason: finishReason }], usage: tokens },
    frames: [
      chunk({ role: 'assistant', content: '' }),
      ...halves(reasoning).map((piece) => chunk(reasoningDelta(piece, mock))),
      ...(signed ? [chunk({ reasoning_details: [signed] })] : []),
      ...halves(text).map((content) => chunk({ content })),
      ...(annotations ? [chunk({ annotations })] : []),
      ...toolCalls.flatMap((call, index) => [
        chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: '' } }] }),
        ...halves(call.function.arguments).map((piece) =>
          chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
        ),
      ]),
      chunk({}, finishReason),
      ...(sendsUsage ? [sse({ ...head, choices: [], usage: tokens })] : []),
      'data: [DONE]\n\n',
    ],
  };
}

export const chat = {
  adapter: 'openai-chat',
  basePath: '/v1',
  models: ['acme-coder', 'acme-mini'],
  variantModels: { mistral: ['mistral-small-latest'] },
  turnPath: /^\/v1\/chat\/completions$/,
  failures: { ...OPENAI_FAILURES, context: [400, "This model's maximum context length is 128000 tokens."] },
  errorBody: (refusal, { variant }) =>
    variant === 'mistral' ? { object: 'error', message: refusal.message } : openAiError(refusal),
  isAuthorised: ({ authorization }, { key }) => authorization === `Bearer ${key}`,
  list(models, path = '', { variant } = {}) {
    const data = models.map(([id, facts]) => ({ id, object: 'model', context_length: facts.contextWindow }));
    if (variant !== 'together') return { object: 'list', data };
    return path.endsWith('?serverless=true') ? data : [...data, { id: 'acme/dedicated-only', type: 'chat' }];
  },
  check,
  view,
  render: (reply, request, mock) => render(withinCap(reply, request, mock), request, mock),
};

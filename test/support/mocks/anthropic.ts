import { isObject } from '../../../src/core/json.ts';
import { blocksOf, cacheOf, promptBlocks } from './anthropic-cache.ts';
import {
  demand,
  demandObjectRoot,
  demandOnly,
  demandToolNames,
  halves,
  schemaNodes,
  sse,
  textOf,
  turn,
} from './dialect.ts';

const FIELDS =
  'model messages system max_tokens stream tools tool_choice thinking output_config cache_control metadata';
const KEYWORDS = `type properties required additionalProperties items prefixItems enum const anyOf oneOf allOf not $ref
  $defs definitions $schema $id $comment title description default examples format pattern minimum maximum
  exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minProperties
  maxProperties patternProperties propertyNames if then else deprecated readOnly writeOnly`.split(/\s+/);
const NAME = /^[\w-]{1,64}$/;
const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const STOPS = { stop: 'end_turn', length: 'max_tokens' };
const ERROR_TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const MINIMAX = { modes: ['enabled', 'disabled'], efforts: [], output: Number.POSITIVE_INFINITY, images: 100 };

function generationOf(model) {
  const efforts = ['low', 'medium', 'high', 'xhigh', 'max'];
  if (/-4-5/.test(model)) return { modes: ['enabled', 'disabled'], efforts: [], output: 64000, images: 100 };
  const large = { output: 128000, images: 600 };
  if (/-4-6/.test(model)) {
    return { ...large, modes: ['enabled', 'adaptive', 'disabled'], efforts: efforts.filter((e) => e !== 'xhigh') };
  }
  if (/[a-z]-(4-[78]|5)$/.test(model)) return { ...large, modes: ['adaptive', 'disabled'], efforts };
  return { ...large, modes: ['adaptive'], efforts, bindsSignatures: true };
}

function check(request, mock) {
  const { body, headers, raw } = request;
  const isMiniMax = mock.variant === 'minimax';
  const generation = isMiniMax ? MINIMAX : generationOf(body.model);
  demand(headers['anthropic-version'] === '2023-06-01', 'anthropic-version: header is required');
  demand(raw.length <= 32 * 2 ** 20, 'Request exceeds the maximum size', 413);
  demandOnly(body, FIELDS.split(' '), 'body');
  demand(body.max_tokens >= 1 && body.max_tokens <= generation.output, `max_tokens: at most ${generation.output}`);
  checkThinking(request, generation);
  checkTools(body, generation);
  checkOrder(body.messages);
  checkSearches(body);
  const blocks = [...blocksOf(body.system), ...body.messages.flatMap(({ content }) => blocksOf(content))];
  const nested = blocks.flatMap((block) =>
    block.type === 'tool_result' ? [block, ...blocksOf(block.content)] : block,
  );
  for (const block of nested) checkBlock(block, mock);
  checkImages(
    nested.filter(({ type }) => type === 'image'),
    generation,
  );
  if (generation.bindsSignatures) checkBinding(request, mock);
  request.usage = cacheOf(mock).apply(isMiniMax ? { ...body, cache_control: undefined } : body);
  if (isMiniMax) checkMiniMaxCap(request, mock);
}

/** MiniMax has a maximum for each model, and counts the cap against the window. */
function checkMiniMaxCap({ body: { model, max_tokens: cap }, usage }, { models }) {
  const most = /M2/.test(model) ? 196_608 : 524_288;
  demand(cap <= most, `invalid params, model[${model}] does not support max tokens > ${most} (2013)`);
  demand(usage.input + cap <= models[model].contextWindow, 'invalid params, context window exceeds limit (2013)');
}

function checkThinking({ body: { thinking, output_config: config, max_tokens: cap, messages }, headers }, generation) {
  demand(!thinking || generation.modes.includes(thinking.type), `thinking.type.${thinking?.type} is not supported`);
  demand(
    !config?.effort || generation.efforts.includes(config.effort),
    `Unsupported effort level '${config?.effort}'.`,
  );
  if (thinking?.block_binding) {
    demand(
      thinking.type !== 'disabled' && headers['anthropic-beta']?.includes(BINDING_BETA),
      'block_binding: not permitted',
    );
  }
  for (const node of schemaNodes(config?.format?.schema)) {
    demand(node.type !== 'object' || node.additionalProperties === false, "'additionalProperties' must be false");
  }
  if (thinking?.type !== 'enabled') return;
  demand(thinking.budget_tokens >= 1024, 'thinking.budget_tokens: must be at least 1024');
  demand(cap > thinking.budget_tokens, '`max_tokens` must be greater than `thinking.budget_tokens`.');
  const hasResults = ({ content }) => blocksOf(content).some(({ type }) => type === 'tool_result');
  const loop = messages.slice(messages.findLastIndex((message) => message.role === 'user' && !hasResults(message)) + 1);
  const opening = loop[0] && blocksOf(loop[0].content)[0]?.type;
  demand(!opening || /thinking/.test(opening), 'A final `assistant` turn must start with a thinking block.');
}

function checkTools({ tools = [], tool_choice: choice, thinking }, generation) {
  demandToolNames(
    tools.map(({ name }) => name),
    NAME,
  );
  for (const tool of tools.filter(({ type }) => type !== 'web_search_20250305')) {
    demandOnly(tool, ['name', 'description', 'input_schema', 'cache_control', 'eager_input_streaming'], 'tools');
    demandObjectRoot(tool.input_schema, tool.name);
    for (const node of schemaNodes(tool.input_schema)) demandOnly(node, KEYWORDS, `${tool.name}.input_schema`);
  }
  demand(!choice || tools.length, 'tool_choice may only be specified while providing tools');
  const mayForce = !generation.bindsSignatures && thinking?.type !== 'enabled';
  demand(mayForce || !['any', 'tool'].includes(choice?.type), 'tool_choice: forcing a tool is not supported');
}

function checkOrder(messages) {
  demand(messages?.[0]?.role === 'user', 'messages: the first message must use the "user" role');
  const seen = new Set();
  let waiting = [];
  // The API joins neighbouring messages of one role before it checks them.
  const joined = [];
  for (const { role, content } of messages) {
    demand(role === 'user' || role === 'assistant', `messages: Unexpected role "${role}"`);
    demand(content?.length, 'messages: all messages must have non-empty content');
    if (joined.at(-1)?.role === role) joined.at(-1).blocks.push(...blocksOf(content));
    else joined.push({ role, blocks: [...blocksOf(content)] });
  }
  for (const { blocks } of joined) {
    const leading = blocks.slice(0, waiting.length).map((block) => block.tool_use_id);
    demand(
      waiting.every((id) => leading.includes(id)),
      '`tool_use` ids were found without `tool_result` blocks after',
    );
    demand(
      blocks.slice(waiting.length).every(({ type }) => type !== 'tool_result'),
      'unexpected `tool_use_id` found',
    );
    demand(!/thinking/.test(blocks.at(-1).type), 'The final block in an assistant message cannot be `thinking`.');
    waiting = blocks.filter(({ type }) => type === 'tool_use').map(({ id }) => id);
    for (const id of waiting) {
      demand(NAME.test(id ?? '') && !seen.has(id), `tool_use id '${id}' must be unique and match ${NAME}`);
      seen.add(id);
    }
  }
  const { role, blocks } = joined.at(-1);
  const resumesPause = !waiting.length && blocks.some(({ type }) => type === 'server_tool_use');
  demand(role === 'user' || resumesPause, 'This model does not support assistant message prefill.');
}

/** A search may lack its result only while the API can still run it: in the last turn, with the tool declared. */
function checkSearches({ messages, tools = [] }) {
  const blocks = messages.flatMap(({ content }) => blocksOf(content));
  const last = messages.findLastIndex(({ role }) => role === 'assistant');
  const [open = [], ...after] = messages.slice(last).map(({ content }) => blocksOf(content));
  const canRun = tools.some(({ type }) => type) && after.flat().every(({ type }) => type === 'tool_result');
  for (const search of blocks.filter(({ type }) => type === 'server_tool_use')) {
    const isSettled = blocks.some((block) => block.tool_use_id === search.id) || (canRun && open.includes(search));
    demand(isSettled, `Tool use '${search.id}' was found without a corresponding \`web_search_tool_result\` block`);
  }
}

function checkBlock(block, { minted }) {
  switch (block.type) {
    case 'text':
      return demand(block.text?.trim(), 'text content blocks must contain non-whitespace text');
    case 'thinking':
      demandOnly(block, ['type', 'thinking', 'signature'], 'thinking');
      return demand(minted.get(block.signature) === block.thinking, 'Invalid `signature` in `thinking` block');
    case 'redacted_thinking':
      return demand(minted.has(block.data), 'Invalid `data` in `redacted_thinking` block');
    case 'tool_use':
      demandToolNames([block.name], NAME);
      return demand(isObject(block.input), 'tool_use.input: Input should be a valid dictionary');
    case 'tool_result':
      return demand(!block.is_error || blocksOf(block.content).every(({ text }) => text), 'is_error takes text only');
    case 'web_search_tool_result':
      return demand(
        block.content.every((result) => minted.has(result.encrypted_content)),
        'Invalid `encrypted_content`',
      );
    default:
      return demand(['image', 'server_tool_use'].includes(block.type), `Unknown block type '${block.type}'`);
  }
}

function checkImages(images, generation) {
  demand(images.length <= generation.images, `Too many images: at most ${generation.images}`);
  const longestSide = images.length > 20 ? 2000 : 8000;
  for (const { source } of images.filter((image) => image.source.type !== 'url')) {
    demand(/^image\/(png|jpeg|gif|webp)$/.test(source.media_type), `Unsupported media_type '${source.media_type}'`);
    demand(source.data.length <= 5 * 2 ** 20, 'image exceeds 5 MB maximum');
    const isPng = source.data.startsWith('iVBORw0KGgo');
    demand(isPng === (source.media_type === 'image/png'), 'Image does not match the provided media type');
    if (!isPng) continue;
    const header = Buffer.from(source.data.slice(0, 32), 'base64');
    const side = Math.max(header.readUInt32BE(16), header.readUInt32BE(20));
    demand(side <= longestSide, `At least one of the image dimensions exceed max allowed size: ${longestSide} pixels`);
  }
}

/** Counts, in `request.unboundThinking`, the blocks that the API would drop because the prompt before them changed. */
function checkBinding(request, { state }) {
  const { body } = request;
  const prefixes = new Set(promptBlocks(body).map(({ prefix }) => prefix));
  request.unboundThinking = body.messages
    .flatMap(({ content }) => blocksOf(content))
    .filter(({ type, signature }) => type === 'thinking' && !prefixes.has(state[signature])).length;
  const drops = body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block';
  demand(drops || !request.unboundThinking, 'The `thinking` block is bound to a different conversation.');
}

function view({ body }) {
  const imagesOf = (blocks) =>
    blocks.flatMap(({ source }) =>
      source ? { mediaType: source.media_type, base64: source.data, url: source.url } : [],
    );
  const turns = body.messages.flatMap(({ role, content }) => {
    const { results = [], own } = Object.groupBy(blocksOf(content), ({ type }) =>
      type === 'tool_result' ? 'results' : 'own',
    );
    const answers = results.map(({ content, tool_use_id: callId }) =>
      turn('tool', { callId, text: textOf(content), images: imagesOf(blocksOf(content)) }),
    );
    if (!own) return answers;
    const calls = own
      .filter(({ type }) => type === 'tool_use')
      .map(({ id, name, input }) => ({ id, name, args: input }));
    const reasoning = own.map((block) => block.thinking ?? '').join('');
    return [...answers, turn(role, { text: textOf(own), images: imagesOf(own), reasoning, calls })];
  });
  return {
    system: textOf(body.system),
    turns,
    tools: (body.tools ?? []).flatMap((tool) => (tool.type ? [] : { ...tool, schema: tool.input_schema })),
    search: Boolean(body.tools?.some(({ type }) => type)),
    outputSchema: body.output_config?.format?.schema,
  };
}

/** Each block as `[whole, opening, deltas]`. */
function replyBlocks({ text, reasoning, redacted, calls, search }, { body }, mock) {
  const jsonDeltas = (json) => halves(json).map((piece) => ({ type: 'input_json_delta', partial_json: piece }));
  const blocks = [];
  if (reasoning) {
    const signature = mock.mint(reasoning);
    mock.state[signature] = promptBlocks(body).at(-1).prefix;
    const deltas = halves(reasoning).map((thinking) => ({ type: 'thinking_delta', thinking }));
    const opening = { type: 'thinking', thinking: '', signature: '' };
    blocks.push([{ thinking: reasoning, signature }, opening, [...deltas, { type: 'signature_delta', signature }]]);
  }
  if (redacted) blocks.push([{}, { type: 'redacted_thinking', data: mock.mint('') }, []]);
  if (search) {
    const { query, url, title } = search;
    const use = { type: 'server_tool_use', id: mock.nextId('srvtoolu_'), name: 'web_search', input: {} };
    const content = [{ type: 'web_search_result', url, title, encrypted_content: mock.mint(url) }];
    blocks.push([{ input: { query } }, use, jsonDeltas(JSON.stringify({ query }))]);
    blocks.push([{}, { type: 'web_search_tool_result', tool_use_id: use.id, content }, []]);
  }
  if (text) {
    blocks.push([
      { text },
      { type: 'text', text: '' },
      halves(text).map((piece) => ({ type: 'text_delta', text: piece })),
    ]);
  }
  for (const { id = mock.nextId('toolu_'), name, args, json } of calls) {
    blocks.push([{ input: args }, { type: 'tool_use', id, name, input: {} }, jsonDeltas(json)]);
  }
  return blocks;
}

function render(reply, request, mock) {
  const { usage, finish, calls } = reply;
  const blocks = replyBlocks(reply, request, mock);
  const ending = {
    stop_reason: finish === 'stop' && calls.length ? 'tool_use' : (STOPS[finish] ?? finish),
    stop_details: finish === 'refusal' ? { type: 'refusal', explanation: 'This request was declined.' } : null,
  };
  const tokens = {
    input_tokens: usage.input - usage.cached - usage.cacheWrite,
    cache_read_input_tokens: usage.cached,
    cache_creation_input_tokens: usage.cacheWrite,
    cache_creation: {
      ephemeral_5m_input_tokens: usage.cacheWrite - (usage.hourCacheWrite ?? 0),
      ephemeral_1h_input_tokens: usage.hourCacheWrite ?? 0,
    },
    output_tokens: usage.output,
    server_tool_use: reply.search && { web_search_requests: 1 },
  };
  const message = { id: mock.nextId('msg_'), type: 'message', role: 'assistant', model: request.body.model };
  const event = (type, fields = {}) => sse({ type, ...fields }, type);
  return {
    whole: {
      ...message,
      ...ending,
      content: blocks.map(([whole, opening]) => ({ ...opening, ...whole })),
      usage: tokens,
    },
    frames: [
      event('message_start', {
        message: { ...message, content: [], usage: { ...tokens, output_tokens: Math.min(1, usage.output) } },
      }),
      event('ping'),
      ...blocks.flatMap(([, opening, deltas], index) => [
        event('content_block_start', { index, content_block: opening }),
        ...deltas.map((delta) => event('content_block_delta', { index, delta })),
        event('content_block_stop', { index }),
      ]),
      event('message_delta', { delta: ending, usage: tokens }),
      event('message_stop'),
    ],
  };
}

function listed([id, facts]) {
  const { modes, efforts, output } = generationOf(id);
  const supported = (names, all) => Object.fromEntries(all.map((name) => [name, { supported: names.includes(name) }]));
  const capabilities = {
    image_input: { supported: true },
    thinking: { supported: true, types: supported(modes, ['adaptive', 'enabled']) },
    effort: { supported: efforts.length > 0, ...supported(efforts, ['low', 'medium', 'high', 'xhigh', 'max']) },
  };
  return {
    type: 'model',
    id,
    display_name: id,
    max_input_tokens: facts.contextWindow,
    max_tokens: output,
    capabilities,
  };
}

export const anthropic = {
  adapter: 'anthropic',
  basePath: '',
  models: ['claude-opus-5-5', 'claude-opus-4-7', 'claude-sonnet-4-6', 'claude-haiku-4-5'],
  variantModels: { minimax: { 'MiniMax-M2.7': { contextWindow: 204_800 } } },
  turnPath: /^\/v1\/messages$/,
  failures: {
    auth: [401, 'invalid x-api-key'],
    model: [404, 'model: not found'],
    context: [400, 'prompt is too long: 250000 tokens > 200000 maximum'],
    quota: [400, 'Your credit balance is too low to access the Anthropic API.'],
    rate_limit: [429, 'This request would exceed the rate limit for your organization.'],
    overloaded: [529, 'Overloaded'],
    server: [500, 'Internal server error'],
  },
  errorBody: ({ message, status }) => ({ type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message } }),
  isAuthorised: (headers, { auth, key }) =>
    auth === 'oauth'
      ? headers.authorization === `Bearer ${key}` && /oauth-/.test(headers['anthropic-beta']) && !headers['x-api-key']
      : headers['x-api-key'] === key && !headers.authorization,
  list: (models) => ({ data: models.map(listed), has_more: false }),
  check,
  view,
  render,
};

import { tryParseJson } from '../../../src/core/json.ts';
import {
  demand,
  demandObjectRoot,
  demandOnly,
  halves,
  imageAt,
  OPENAI_FAILURES,
  openAiError,
  sse,
  textOf,
  turn,
} from './dialect.ts';

const ID_PREFIXES = {
  message: 'msg',
  reasoning: 'rs',
  function_call: 'fc',
  function_call_output: 'fc',
  custom_tool_call: 'ctc',
  custom_tool_call_output: 'ctc',
  tool_search_call: 'tsc',
  tool_search_output: 'tso',
  web_search_call: 'ws',
  image_generation_call: 'ig',
  local_shell_call: 'lsh',
  agent_message: 'amsg',
  additional_tools: 'at',
  compaction: 'cmp',
  compaction_trigger: '',
  configuration_update: '',
};
const OUTPUT_OF = {
  function_call: 'function_call_output',
  local_shell_call: 'function_call_output',
  custom_tool_call: 'custom_tool_call_output',
  tool_search_call: 'tool_search_output',
};
const NOT_ON_CHATGPT = `max_output_tokens metadata safety_identifier user truncation temperature top_p
  prompt_cache_retention prompt_cache_options`.split(/\s+/);
const XAI_FIELDS = `model input instructions stream store tool_choice parallel_tool_calls reasoning include text
  max_output_tokens temperature top_p prompt_cache_key`.split(/\s+/);
const XAI_ITEMS = ['message', 'reasoning', 'function_call', 'function_call_output'];
const ENDINGS = { length: 'max_output_tokens', refusal: 'content_filter' };

const itemsOf = ({ input }) =>
  typeof input === 'string'
    ? [{ type: 'message', role: 'user', content: input }]
    : input.map((item) => ({ type: 'message', ...item }));
const partsOf = (item) => [item.content ?? item.output ?? []].flat();
const isModelOutput = (item) => item?.role === 'assistant' || /_call$|^reasoning$/.test(item?.type);

function check({ body }, mock) {
  const items = itemsOf(body);
  if (mock.auth === 'forward') {
    demand(body.store === false && body.stream === true, 'Store must be set to false and stream to true');
    for (const field of NOT_ON_CHATGPT) demand(!(field in body), `Unsupported parameter: ${field}`);
    demand(
      items.every(({ role }) => role !== 'system'),
      'System messages are not allowed',
    );
  }
  if (mock.variant === 'xai') checkXai(body, items);
  demand(
    !(mock.unverified && body.reasoning?.summary),
    'Your organization must be verified to generate reasoning summaries.',
    400,
    'unsupported_value',
  );
  demand(items.length, "One of 'input' or 'prompt' must be provided.");
  demand(
    !body.include?.includes('output.encrypted_content') || mock.dialect !== 'azure',
    "Invalid value in 'include'.",
  );
  const waiting = new Map();
  items.forEach((item, index) => {
    checkItem(item, mock, body.model);
    demand(
      item.type !== 'reasoning' || isModelOutput(items[index + 1]),
      `Item '${item.id}' of type 'reasoning' was provided without its required following item.`,
    );
    if (item.type in OUTPUT_OF) waiting.set(item.call_id, OUTPUT_OF[item.type]);
    else if (item.call_id) {
      demand(waiting.get(item.call_id) === item.type, `No tool call found for output with call_id ${item.call_id}.`);
      waiting.delete(item.call_id);
    }
  });
  demand(!waiting.size, `No tool output found for function call ${[...waiting.keys()]}.`);
}

/** xAI has the protocol's core and none of Codex's additions. It takes `store: true`, but no request of ours may. */
function checkXai({ tools = [], ...body }, items) {
  demandOnly(body, XAI_FIELDS, 'body');
  demand(body.store === false, 'This request would be stored for 30 days.');
  demand(tools.length <= 200, `Maximum tools limit reached. ${tools.length} tools have been provided.`);
  demand(tools.length || !body.tool_choice, 'A tool_choice was set on the request but no tools were specified.');
  for (const tool of tools) {
    demand(['function', 'web_search'].includes(tool.type), `tools: unknown variant \`${tool.type}\``, 422);
    if (tool.type === 'web_search') demandOnly(tool, ['type', 'allowed_domains'], 'Argument not supported');
    else demandObjectRoot(tool.parameters, tool.name);
  }
  for (const item of items) {
    const isKnown = XAI_ITEMS.includes(item.type) && item.content !== null && !item.namespace && !item.phase;
    demand(isKnown, 'data did not match any variant of untagged enum ModelInput', 422);
  }
}

function checkItem(item, { minted, models }, model) {
  const { type, id, call_id: callId } = item;
  demand(type in ID_PREFIXES, `Invalid value: '${type}'.`);
  if (id !== undefined) {
    const isValid = /^[\w-]{1,64}$/.test(id) && id.startsWith(ID_PREFIXES[type]);
    demand(isValid, `Invalid 'id': '${id}'. Expected an ID that begins with '${ID_PREFIXES[type]}'.`);
  }
  demand(!(type in OUTPUT_OF) || /^.{1,64}$/.test(callId ?? ''), "Invalid 'call_id': expected 1 to 64 characters.");
  demand(!item.name || /^[\w-]+$/.test(item.name), `Invalid 'name': '${item.name}' does not match the pattern.`);
  if (type === 'reasoning') {
    demand(Array.isArray(item.summary), "Missing required parameter: 'summary'.");
    demand(!item.content?.length, "Invalid 'content': array too long.", 400, 'array_above_max_length');
    demand(item.encrypted_content, `Item with id '${id}' not found. Items are not persisted.`, 404);
  }
  for (const { encrypted_content: blob, type } of [item, ...partsOf(item)]) {
    demand(!blob || minted.has(blob), 'The encrypted content could not be verified.', 400, 'invalid_encrypted_content');
    demand(type !== 'input_image' || models[model].images !== false, 'This model does not support image inputs.');
  }
}

function toolsOf(declarations, namespace = undefined) {
  return (declarations ?? []).flatMap((tool) => {
    if (tool.type === 'namespace') return toolsOf(tool.tools, tool.name === 'functions' ? undefined : tool.name);
    if (!tool.name && tool.type !== 'tool_search') return [];
    return { ...tool, name: tool.name ?? tool.type, namespace, schema: tool.parameters };
  });
}

function turnOf(item, { minted }) {
  const parts = partsOf(item);
  const content = {
    text: parts
      .flatMap((part) => (typeof part === 'string' ? part : (part.text ?? minted.get(part.encrypted_content) ?? [])))
      .join('\n'),
    images: parts.flatMap((part) => (part.image_url ? imageAt(part.image_url) : [])),
  };
  if (item.type === 'reasoning') return turn('assistant', { reasoning: minted.get(item.encrypted_content) ?? '' });
  if (item.type === 'compaction') return turn('user', { text: minted.get(item.encrypted_content) ?? '' });
  if (item.type in OUTPUT_OF) {
    const { call_id: id, name = 'tool_search', namespace, input } = item;
    return turn('assistant', {
      calls: [
        {
          id,
          name,
          namespace,
          args: input === undefined ? (tryParseJson(item.arguments) ?? item.arguments) : { input },
        },
      ],
    });
  }
  if (item.call_id) return turn('tool', { ...content, callId: item.call_id });
  return parts.length ? turn(item.role === 'assistant' ? 'assistant' : 'user', content) : undefined;
}

function view({ body }, mock) {
  const items = itemsOf(body);
  const lead = items.findIndex(({ role }) => role !== 'developer' && role !== 'system');
  const turns = [];
  for (const next of items.slice(lead).flatMap((item) => turnOf(item, mock) ?? [])) {
    const last = turns.at(-1);
    if (last?.role !== 'assistant' || next.role !== 'assistant') turns.push(next);
    else for (const field of ['text', 'reasoning', 'calls']) last[field] = last[field].concat(next[field]);
  }
  const declarations = [...(body.tools ?? []), ...items.flatMap((item) => item.tools ?? [])];
  return {
    system: [body.instructions ?? [], items.slice(0, lead).map(({ content }) => textOf(content))].flat().join('\n'),
    turns,
    tools: toolsOf(declarations),
    search: declarations.some(({ type }) => type === 'web_search'),
    outputSchema: body.text?.format?.schema,
  };
}

function callItem({ id, name, tool, args, input, json }, mock) {
  const call = { call_id: id ?? mock.nextId('call_'), status: 'completed' };
  if (tool?.type === 'tool_search') return { type: 'tool_search_call', ...call, execution: 'client', arguments: args };
  const named = { ...call, name, namespace: tool?.namespace };
  if (tool?.type === 'custom') return { type: 'custom_tool_call', ...named, input };
  // OpenAI encrypts an argument that the schema marks, so that only its own models can read it.
  const secret = Object.keys(args ?? {}).find((field) => tool?.schema?.properties?.[field]?.encrypted);
  const sealed = secret ? JSON.stringify({ ...args, [secret]: mock.mint(args[secret], 'gAAAAA') }) : json;
  return { type: 'function_call', ...named, arguments: sealed };
}

function replyItems({ text, reasoning, calls, search }, { body }, mock) {
  if (body.input.at(-1).type === 'compaction_trigger') {
    return text ? [{ type: 'compaction', encrypted_content: mock.mint(text, 'gAAAAA') }] : [];
  }
  const summary = [{ type: 'summary_text', text: reasoning }];
  const annotations = search ? [{ type: 'url_citation', url: search.url, title: search.title }] : [];
  return [
    reasoning && { type: 'reasoning', summary, encrypted_content: mock.mint(reasoning, 'gAAAAA') },
    search && { type: 'web_search_call', status: 'completed', action: { type: 'search', query: search.query } },
    text && {
      type: 'message',
      role: 'assistant',
      status: 'completed',
      content: [{ type: 'output_text', text, annotations }],
    },
    ...calls.map((call) => callItem(call, mock)),
  ].filter(Boolean);
}

function itemEvents(item, index) {
  const at = { item_id: item.id, output_index: index };
  const deltas = (type, text, fields = {}) =>
    halves(text).map((delta) => ({ type: `response.${type}.delta`, ...at, ...fields, delta }));
  const [opening, middle] = {
    message: () => [{ content: [] }, deltas('output_text', item.content[0].text, { content_index: 0 })],
    function_call: () => [{ arguments: '' }, deltas('function_call_arguments', item.arguments)],
    reasoning: () => [
      { summary: [], encrypted_content: undefined },
      [
        ...deltas('reasoning_summary_text', item.summary[0].text, { summary_index: 0 }),
        { type: 'response.reasoning_summary_text.done', ...at, summary_index: 0, text: item.summary[0].text },
      ],
    ],
  }[item.type]?.() ?? [{}, []];
  return [
    { type: 'response.output_item.added', output_index: index, item: { ...item, ...opening } },
    ...middle,
    { type: 'response.output_item.done', output_index: index, item },
  ];
}

function render(reply, request, mock) {
  const { usage, finish } = reply;
  const output = replyItems(reply, request, mock).map((item) => ({
    id: mock.nextId(`${ID_PREFIXES[item.type]}_`),
    ...item,
  }));
  const status = finish === 'stop' ? 'completed' : 'incomplete';
  if (status === 'incomplete' && output.at(-1)?.status) output.at(-1).status = status;
  const head = { id: mock.nextId('resp_'), object: 'response', model: request.model };
  const whole = {
    ...head,
    status,
    output,
    service_tier: request.body.service_tier ?? 'default',
    incomplete_details: status === 'incomplete' ? { reason: ENDINGS[finish] ?? finish } : null,
    usage: {
      input_tokens: usage.input,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: usage.reasoning },
      total_tokens: usage.input + usage.output,
      ...usage.reported,
    },
  };
  const events = [
    { type: 'response.created', response: { ...head, status: 'in_progress', output: [] } },
    ...output.flatMap(itemEvents),
    { type: `response.${status}`, response: mock.auth === 'forward' ? { ...whole, output: [] } : whole },
  ];
  return { whole, frames: events.map((event, index) => sse({ ...event, sequence_number: index }, event.type)) };
}

export const responses = {
  adapter: 'openai-responses',
  basePath: '/v1',
  models: ['gpt-5.5', 'gpt-5.4'],
  variantModels: { xai: ['grok-4.7'] },
  turnPath: /^\/v1\/responses$/,
  failures: OPENAI_FAILURES,
  errorBody: openAiError,
  isAuthorised: ({ authorization }, { key }) => authorization === `Bearer ${key}`,
  list: (models) => ({ object: 'list', data: models.map(([id]) => ({ id, object: 'model' })) }),
  check,
  view,
  render,
};

/** The backend that a ChatGPT login reaches. Its `key` is the login's access token. */
export const chatgpt = {
  ...responses,
  auth: 'forward',
  basePath: '/backend-api/codex',
  turnPath: /^\/backend-api\/codex\/responses$/,
  listPath: '/backend-api/codex/models',
  errorBody: (refusal) => (refusal.code && refusal.status !== 401 ? openAiError(refusal) : { detail: refusal.message }),
  isAuthorised: (headers, mock) => responses.isAuthorised(headers, mock) && 'chatgpt-account-id' in headers,
  list: (models) => ({ models: models.map(([slug]) => ({ slug })) }),
};

export const azure = {
  ...responses,
  adapter: 'azure',
  basePath: '',
  models: ['my-deployment'],
  turnPath:
    /^\/openai\/(v1\/responses(\?api-version=(preview|v1))?|responses\?api-version=\d{4}-\d\d-\d\d(-preview)?)$/,
  listPath: '/openai/v1/models',
  failures: {
    ...OPENAI_FAILURES,
    auth: [401, 'Access denied due to invalid subscription key or wrong API endpoint.', '401'],
    model: [404, 'The API deployment for this resource does not exist.', 'DeploymentNotFound'],
  },
  isAuthorised: (headers, mock) =>
    mock.auth === 'microsoft'
      ? responses.isAuthorised(headers, mock)
      : headers['api-key'] === mock.key && !headers.authorization,
};

// Where each vendor's Chat Completions departs from the strictest common server, by its documentation or SDK.
import { demand, schemaNodes } from './dialect.ts';

const CHARACTERS_PER_TOKEN = 4;
const tokensIn = (value) => Math.ceil(JSON.stringify(value).length / CHARACTERS_PER_TOKEN);

/**
 * - `fields`: those accepted beside the common ones; `status`: that of a refused field
 * - `defaultCap`: where a reply is cut when the request has no cap; `maxCap`: the largest cap, by model
 * - `affinity`: the field without which a request lands on a cold cache; `needsMarker`: caches only up to a marker
 */
export const VENDORS = {
  plain: { fields: ['stream_options'], efforts: ['low', 'medium', 'high'] },
  deepseek: {
    fields: ['stream_options', 'thinking'],
    efforts: ['low', 'medium', 'high', 'max'],
    needsReasoning: true,
    maxTools: 128,
  },
  kimi: { fields: ['stream_options', 'thinking'], needsReasoning: true, maxTools: 128, affinity: 'prompt_cache_key' },
  zai: { fields: ['stream_options', 'thinking', 'tool_stream'], maxTools: 128 },
  qwen: { fields: ['stream_options', 'enable_thinking', 'preserve_thinking'], needsMarker: true },
  mistral: { fields: [], efforts: ['none', 'high'], status: 422, affinity: 'prompt_cache_key' },
  openrouter: {
    fields: ['stream_options', 'reasoning', 'cache_control', 'plugins', 'usage', 'session_id'],
    affinity: 'session_id',
  },
  groq: {
    fields: ['stream_options'],
    maxTools: 128,
    defaultCap: 2048,
    maxCap: { 'qwen/qwen3.8-27b': 16_384, 'openai/gpt-oss-120b': 65_536 },
  },
  together: { fields: ['stream_options', 'reasoning'], defaultCap: 2048 },
  fireworks: { fields: ['stream_options'], defaultCap: 2048, affinity: 'prompt_cache_key' },
  cerebras: { fields: ['stream_options', 'max_completion_tokens'], affinity: 'prompt_cache_key' },
};

export const rulesOf = ({ variant }) => VENDORS[variant] ?? VENDORS.plain;

export function checkVendorLimits({ body }, mock) {
  const { maxTools = Number.POSITIVE_INFINITY, maxCap } = rulesOf(mock);
  demand((body.tools?.length ?? 0) <= maxTools, `'tools' : maximum number of items is ${maxTools}`);
  if (mock.variant === 'kimi') for (const tool of body.tools ?? []) checkMoonshotSchema(tool.function.parameters);
  if (!body.max_tokens || !mock.variant) return;
  const most = maxCap?.[body.model] ?? body.max_tokens;
  demand(body.max_tokens <= most, `max_tokens must be less than or equal to ${most}`);
  const { contextWindow } = mock.models[body.model];
  demand(
    tokensIn([body.tools, body.messages]) + body.max_tokens <= contextWindow,
    `This model's maximum context length is ${contextWindow} tokens, for the messages and max_tokens together.`,
  );
}

function checkMoonshotSchema(schema) {
  for (const node of schemaNodes(schema)) {
    demand(node.type || node.$ref || node.anyOf || node.oneOf || node.allOf, 'Schema: type is not defined');
    demand(!(node.type && node.anyOf), 'When using anyOf, type should be defined in anyOf items instead of the parent');
  }
}

/** A text that outruns the cap ends there. */
export function withinCap(reply, { body }, mock) {
  const cap = body.max_tokens ?? body.max_completion_tokens ?? rulesOf(mock).defaultCap;
  const room = cap * CHARACTERS_PER_TOKEN;
  return mock.variant && reply.text.length > room
    ? { ...reply, text: reply.text.slice(0, room), finish: 'length' }
    : reply;
}

/** How many of the request's messages the vendor finds in its cache. */
export function cachedMessages({ body }, mock) {
  const { affinity, needsMarker } = rulesOf(mock);
  if (affinity ? !body[affinity] : !needsMarker) return 0;
  const parts = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []));
  const marked = body.messages.flatMap((message, index) => (parts(message).at(-1)?.cache_control ? index + 1 : []));
  demand(marked.length <= 4, 'At most 4 cache markers are allowed.');
  const plain = body.messages.map((message) =>
    JSON.stringify({ ...message, content: parts(message).map(({ cache_control: _marker, ...part }) => part) }),
  );
  const prefix = (length) => [body[affinity], ...plain.slice(0, length)].join();
  mock.state.prefixes ??= new Map();
  const known = [...mock.state.prefixes].filter(([text, length]) => text === prefix(length));
  for (const length of needsMarker ? marked : [plain.length]) mock.state.prefixes.set(prefix(length), length);
  return needsMarker && marked.length === 0 ? 0 : Math.max(0, ...known.map(([, length]) => length));
}

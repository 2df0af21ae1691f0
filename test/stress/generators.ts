// Well-formed requests and replies, and ways to damage them.
import fc from 'fast-check';
import { sealEnvelope } from '../../src/responses/envelope.ts';
import {
  assistant,
  call,
  codexRequest,
  developer,
  environment,
  functionTool,
  image,
  objectOf,
  PATCH,
  patchCall,
  patchResult,
  result,
  SEARCH_TOOL,
  TOOLS,
  user,
} from '../support/requests.ts';

const words = (text) => text.trim().split(/\s+/);
const index = fc.noBias(fc.nat());
const pick = (list, at) => list[at % list.length];

/** What the parsers look for, and names that every JavaScript object answers to. */
const VOCABULARY = words(`
  __proto__ constructor toString valueOf length type id name index role content text delta message error code status
  detail details loc msg metadata raw usage model choices finish_reason tool_calls function arguments reasoning refusal
  reasoning_content reasoning_details extra_content annotations url_citation url thinking signature input output item
  content_block tool_use server_tool_use web_search_tool_result stop_reason pause_turn max_tokens candidates parts
  functionCall args thought thoughtSignature finishReason STOP CONTINUATION continuationToken promptFeedback blockReason
  response summary encrypted_content call_id namespace function_call custom_tool_call function_call_output compaction
  web_search_call web_search tool_search_call agent_message completed incomplete failed properties required items $ref
  $defs anyOf allOf oneOf enum minimum description # #/properties effort blocks extras callId encoding tags <think>`);

const TRICKY = ['"', '\\', '\\"', '\n', '\r\n', '\0', '\u2028', '}', ']', ',', 'é', '🌍', 'data: ', 'x'.repeat(255)];
export const text = fc
  .array(fc.oneof(fc.constantFrom(...TRICKY), fc.string({ unit: 'binary', maxLength: 4 })), { maxLength: 6 })
  .map((pieces) => pieces.join(''));

const word = fc.constantFrom(...VOCABULARY);
const TOO_DEEP = 'nested 20,000 levels deep';
/** Throws wherever it is turned into a string or a number. */
const UNPRINTABLE = { toString: null };
const { value: anyValue } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(word, text, fc.constantFrom(null, true, false, 0, -1, 0.5, 429, 1e308, '', '\ud83c', TOO_DEEP)),
    fc.constantFrom(UNPRINTABLE, [UNPRINTABLE]),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(fc.tuple(word, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
  ),
}));

/** JSON, in which the nesting that `JSON.stringify` could not write is filled in. */
export const toJson = (value, indent = '') =>
  JSON.stringify(value, undefined, indent).replaceAll(`"${TOO_DEEP}"`, '['.repeat(20_000) + ']'.repeat(20_000));

export const valueEdits = fc.array(
  fc.record({
    at: index,
    from: index,
    how: fc.constantFrom('replace', 'replace', 'add', 'remove', 'copy'),
    key: word,
    value: anyValue,
  }),
  { minLength: 1, maxLength: 3 },
);

const placesIn = (node) =>
  node && typeof node === 'object' ? Object.keys(node).flatMap((key) => [[node, key], ...placesIn(node[key])]) : [];

export function editValues(original, edits) {
  const root = structuredClone(original);
  for (const { at, from, how, key: newKey, value } of edits) {
    const places = placesIn(root);
    if (places.length === 0) break;
    const [[node, key], [source, sourceKey]] = [pick(places, at), pick(places, from)];
    const given = structuredClone(how === 'copy' ? source[sourceKey] : value);
    if (Array.isArray(node)) node.splice(Number(key), how === 'add' ? 0 : 1, ...(how === 'remove' ? [] : [given]));
    else if (how === 'remove') delete node[key];
    else {
      const field = { value: given, enumerable: true, writable: true, configurable: true };
      Object.defineProperty(node, how === 'add' ? newKey : key, field);
    }
  }
  return root;
}

const SYNTAX = [...'"\\,:[]{} \n\t\r\f0-.e\0\xff\xc3\xa0', '', '', '\\u', 'null', '\xef\xbb\xbf', '\n\n', 'data:'];
export const byteEdits = fc.array(
  fc.record({ at: index, atSyntax: fc.boolean(), remove: fc.nat(2), insert: fc.constantFrom(...SYNTAX) }),
  { maxLength: 2 },
);

export function editBytes(bytes, edits) {
  let chars = bytes.toString('latin1');
  for (const { at, atSyntax, remove, insert } of edits) {
    const marks = atSyntax ? [...chars.matchAll(/[",:[\]{}\n]|$/g)].map((match) => match.index) : undefined;
    const start = marks ? pick(marks, at) : at % (chars.length + 1);
    chars = chars.slice(0, start) + insert + chars.slice(start + remove);
  }
  return Buffer.from(chars, 'latin1');
}

export const splitPoints = fc.array(index, { maxLength: 12 });

export function split(bytes, points) {
  const ends = [...points.map((point) => point % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, at) => bytes.subarray(ends[at - 1] ?? 0, end)).filter((piece) => piece.length > 0);
}

const PICTURE = image();
const SCHEMA = {
  ...objectOf({ list: { type: 'array', items: { $ref: '#/$defs/node' } }, count: { type: 'integer', minimum: 1 } }),
  $defs: { node: { anyOf: [{ enum: ['a'] }, objectOf({ next: { $ref: '#/$defs/node' } })] } },
  oneOf: [{ required: ['list'] }, { $ref: '#/$defs/node' }],
};
const sealed = (type, contents) => ({ type, summary: [], encrypted_content: sealEnvelope(contents) });

const ITEMS = [
  (said) => user(said),
  (said) => user(said, PICTURE),
  (said) => assistant(said),
  (said) => developer(said),
  (said) => environment(said),
  (said, id) => call(id, 'exec_command', { cmd: said }),
  (said, id) => call(id, 'add', said, { namespace: 'mcp__tiny' }),
  (said, id) => result(id, said),
  (_said, id) => result(id, [PICTURE]),
  (said, id) => patchCall(id, said),
  (said, id) => patchResult(id, said),
  (said, id) => ({ type: 'local_shell_call', call_id: id, action: { command: [said] } }),
  (said, id) => ({ type: 'tool_search_call', call_id: id, arguments: { query: said } }),
  (said, id) => ({ type: 'tool_search_output', call_id: id, tools: [functionTool(`found${said}`)] }),
  (said) => ({ type: 'additional_tools', role: 'developer', tools: [functionTool(`lite${said}`)] }),
  (said) => ({ type: 'web_search_call', id: 'ws_1', action: { query: said } }),
  (said) => ({ type: 'agent_message', content: [{ type: 'encrypted_content', encrypted_content: said }] }),
  (said) => ({ type: 'reasoning', summary: [], encrypted_content: said }),
  (said, id) => sealed('reasoning', { searches: [{ id, query: said, result: said }], images: { [id]: said } }),
  (said) => sealed('compaction', { summary: said }),
  () => ({ type: 'configuration_update', reasoning: { effort: 'high' } }),
];

export const items = fc.array(
  fc.tuple(index, text, fc.constantFrom('a', 'b', 'a_2')).map(([at, said, id]) => pick(ITEMS, at)(said, id)),
  { maxLength: 8 },
);

const FIELDS = {
  instructions: text.map((said) => said.padEnd(said.length % 2 ? 1100 : 0)),
  tools: fc.constantFrom([], [...TOOLS, SEARCH_TOOL, { type: 'web_search' }], [functionTool('tree', SCHEMA)]),
  tool_choice: fc.constantFrom('none', 'required', { type: 'function', name: 'exec_command' }),
  text: fc.constant({ format: { type: 'json_schema', name: 'answer', strict: true, schema: SCHEMA } }),
  max_output_tokens: fc.integer({ min: 1, max: 100_000 }),
  client_metadata: fc.dictionary(text, text, { maxKeys: 2 }),
};
export const request = fc
  .tuple(items, fc.record(FIELDS, { requiredKeys: [] }))
  .map(([input, fields]) => codexRequest(input, fields));

const sentence = text.map((said) => `w${said}w`);
const calls = fc.array(
  fc.oneof(
    sentence.map((cmd) => ({ name: 'exec_command', args: { cmd } })),
    fc.constant({ name: 'apply_patch', input: PATCH }),
  ),
  { maxLength: 3 },
);

/** A reply for a mock provider to render. */
export const reply = fc.record(
  {
    text: sentence,
    calls,
    reasoning: sentence,
    search: fc.constant({ query: 'news', url: 'https://example.com/', title: 'News' }),
  },
  { requiredKeys: ['text', 'calls'] },
);

export const errorBody = valueEdits.map((edits) =>
  editValues(
    {
      error: { message: 'Retry in 2s', code: 429, type: 'x', status: 'y', details: [{}], metadata: { raw: 'z' } },
      detail: [{ loc: ['body'], msg: 'No' }],
    },
    edits,
  ),
);

export const envelope = fc.record(
  {
    issuer: text,
    state: fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }),
    summary: fc.oneof(text, fc.constant('\ud83c')),
    searches: fc.array(fc.record({ id: text, query: text, result: text }), { maxLength: 2 }),
    images: fc.dictionary(fc.stringMatching(/^[0-9a-f]{24}$/), text, { maxKeys: 2 }),
  },
  { requiredKeys: [] },
);

/** Made of few pieces, so that names often collide once they are joined, cleaned or shortened. */
const namePart = fc
  .array(fc.constantFrom('a', 'b', '_', '__', '.', '-', '1', 'é', ' ', 'a'.repeat(31)), { minLength: 1, maxLength: 4 })
  .map((pieces) => pieces.join(''));
export const toolRefs = fc.array(fc.record({ name: namePart, namespace: namePart }, { requiredKeys: ['name'] }), {
  maxLength: 30,
  size: 'max',
});

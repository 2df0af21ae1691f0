// Requests in the shape that Codex sends.
import { PNG } from 'pngjs';

export const PATCH = '*** Begin Patch\n*** Add File: notes.txt\n+héllo "wörld" \\n 🌍\n*** End Patch\n';

export const objectOf = (properties, required = Object.keys(properties)) => ({
  type: 'object',
  properties,
  required,
  additionalProperties: false,
});

export const functionTool = (name, parameters = objectOf({}), description = `Does ${name}.`) => ({
  type: 'function',
  name,
  description,
  strict: false,
  parameters,
});

export const namespaceTool = (name, ...tools) => ({ type: 'namespace', name, description: `Tools of ${name}.`, tools });

export const SHELL_TOOL = functionTool(
  'exec_command',
  objectOf({ cmd: { type: 'string' }, yield_time_ms: { type: 'number' } }, ['cmd']),
);
export const PATCH_TOOL = {
  type: 'custom',
  name: 'apply_patch',
  description: 'Edits files. The input is the bare patch.',
  format: { type: 'grammar', syntax: 'lark', definition: 'start: "*** Begin Patch" /(.|\\n)+/ "*** End Patch"' },
};
export const MCP_TOOL = namespaceTool(
  'mcp__tiny',
  functionTool('add', objectOf({ a: { type: 'number' }, b: { type: 'number' } })),
);
export const SEARCH_TOOL = {
  type: 'tool_search',
  execution: 'client',
  description: 'Finds more tools.',
  parameters: objectOf({ query: { type: 'string' } }),
};
export const TOOLS = [SHELL_TOOL, PATCH_TOOL, MCP_TOOL];

const message = (role, type, parts) => ({
  type: 'message',
  role,
  content: parts.map((part) => (typeof part === 'string' ? { type, text: part } : part)),
});
export const developer = (...parts) => message('developer', 'input_text', parts);
export const user = (...parts) => message('user', 'input_text', parts);
export const assistant = (...parts) => message('assistant', 'output_text', parts);
export const environment = (cwd) => user(`<environment_context>\n  <cwd>${cwd}</cwd>\n</environment_context>`);

export const call = (callId, name = 'exec_command', args = { cmd: 'ls' }, fields = {}) => ({
  type: 'function_call',
  call_id: callId,
  name,
  arguments: typeof args === 'string' ? args : JSON.stringify(args),
  ...fields,
});
export const result = (callId, output = 'done') => ({ type: 'function_call_output', call_id: callId, output });
export const patchCall = (callId, input = PATCH) => ({
  type: 'custom_tool_call',
  call_id: callId,
  name: 'apply_patch',
  input,
});
export const patchResult = (callId, output = 'patched') => ({
  ...result(callId, output),
  type: 'custom_tool_call_output',
});

/** The results that Codex would add after running the calls among these items. */
export const resultsFor = (items) =>
  items.flatMap(
    ({ type, call_id: callId }) => ({ function_call: result, custom_tool_call: patchResult })[type]?.(callId) ?? [],
  );

/** A PNG filled with one shade, or with the given RGBA bytes. */
export function png(width = 2, height = 2, fill = 200) {
  return PNG.sync.write(
    { width, height, data: Buffer.alloc(width * height * 4, fill) },
    { filterType: 0, deflateLevel: 1 },
  );
}

export const image = (bytes = png(), mediaType = 'image/png') => ({
  type: 'input_image',
  image_url: `data:${mediaType};base64,${bytes.toString('base64')}`,
  detail: 'high',
});

/** A whole request body. `input` is a prompt, or the items that follow the base prompt. */
export const codexRequest = (input = 'Hello', fields = {}) => ({
  model: 'switchboard/auto',
  stream: true,
  input: [developer('You write code.'), ...(typeof input === 'string' ? [user(input)] : input)],
  tools: TOOLS,
  tool_choice: 'auto',
  parallel_tool_calls: true,
  reasoning: { effort: 'medium', summary: 'auto' },
  store: false,
  include: ['reasoning.encrypted_content'],
  prompt_cache_key: 'thread-1',
  ...fields,
});

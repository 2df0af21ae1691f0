// An MCP server on stdio with two tools: one adds, one returns a picture.
import { createInterface } from 'node:readline';

const [picture] = process.argv.slice(2);
const TOOLS = [
  {
    name: 'add',
    description: 'Adds two numbers.',
    inputSchema: { type: 'object', properties: { a: { type: 'number' }, b: { type: 'number' } }, required: ['a', 'b'] },
  },
  {
    name: 'take_a_picture_under_a_name_that_is_longer_than_most_providers_allow',
    description: 'Takes a picture.',
    inputSchema: {
      type: 'object',
      properties: { at: { $ref: '#/$defs/point' }, zoom: { type: ['number', 'null'] } },
      $defs: { point: { anyOf: [{ type: 'string' }, { type: 'array', items: { type: 'number' } }] } },
    },
  },
];

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'tiny', version: '1' },
  }),
  'tools/list': () => ({ tools: TOOLS.map((tool) => ({ ...tool, annotations: { readOnlyHint: true } })) }),
  'tools/call': ({ name, arguments: args }) => ({
    content: [
      name === 'add'
        ? { type: 'text', text: `sum=${args.a + args.b}` }
        : { type: 'image', mimeType: 'image/png', data: picture },
    ],
  }),
};

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const answer = METHODS[method]
    ? { result: METHODS[method](params) }
    : { error: { code: -32601, message: 'Unknown method' } };
  console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}

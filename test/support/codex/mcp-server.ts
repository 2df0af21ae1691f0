import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { listen, shutDown } from '../loopback.ts';
import { png } from '../requests.ts';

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
        : { type: 'image', mimeType: 'image/png', data: png().toString('base64') },
    ],
  }),
};

/** An MCP server with two tools. It speaks HTTP, because Codex takes two seconds to end one that runs on stdio. */
export async function startMcpServer() {
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(request.url === '/mcp' ? 405 : 404).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const answer = METHODS[method]
      ? { result: METHODS[method](params) }
      : { error: { code: -32601, message: 'Unknown method' } };
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  });
  return { url: `http://127.0.0.1:${await listen(server)}/mcp`, close: () => shutDown(server) };
}

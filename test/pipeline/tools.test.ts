import assert from 'node:assert/strict';
import { schemaNodes } from '../support/mocks/dialect.ts';
import { DIALECTS, TRANSLATED_DIALECTS } from '../support/mocks/mock-provider.ts';
import {
  functionTool,
  MCP_TOOL,
  namespaceTool,
  objectOf,
  PATCH,
  PATCH_TOOL,
  resultsFor,
  SEARCH_TOOL,
  SHELL_TOOL,
  user,
} from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const STRING = { type: 'string' };
const LONG = 'n'.repeat(74);

/** Tools as `[namespace, name]`, whose flattened names are illegal or would collide. */
const AWKWARD_NAMES = {
  'long names that differ in the last letter': [
    ['mcp__s', `${LONG}a`],
    ['mcp__s', `${LONG}b`],
  ],
  'one name in two namespaces and in none': [
    ['mcp__a', 'run'],
    ['mcp__b', 'run'],
    [undefined, 'run'],
  ],
  'names that flatten alike': [
    ['a__b', 'c'],
    ['a', 'b__c'],
    [undefined, 'a__b__c'],
  ],
  'forbidden characters': [
    ['mcp__s', 'files.read'],
    ['mcp__s', 'files/read'],
    ['mcp__s', 'files_read'],
    [undefined, '读取'],
    [undefined, '1st'],
  ],
  'names of object members': [
    [undefined, 'constructor'],
    [undefined, '__proto__'],
  ],
};

/** Schemas, each with the arguments that the model must still be told of. */
const AWKWARD_SCHEMAS = {
  'no parameters': [null, []],
  'an empty schema': [{}, []],
  'no root type': [{ properties: { a: STRING } }, ['a']],
  'a root anyOf': [{ anyOf: [objectOf({ a: STRING }), objectOf({ b: STRING })] }, ['a', 'b']],
  'a root oneOf beside properties': [
    { ...objectOf({ a: STRING }), oneOf: [objectOf({ b: STRING }), objectOf({ c: STRING })] },
    ['a', 'b', 'c'],
  ],
  'a root allOf of references': [
    { allOf: [{ $ref: '#/$defs/x' }, objectOf({ b: STRING })], $defs: { x: objectOf({ a: STRING }) } },
    ['a', 'b'],
  ],
  'a root reference': [{ $ref: '#/definitions/x', definitions: { x: objectOf({ a: STRING }) } }, ['a']],
  recursion: [
    {
      ...objectOf({ tree: { $ref: '#/$defs/node' } }),
      $defs: { node: objectOf({ next: { $ref: '#/$defs/node' } }, []) },
    },
    ['tree'],
  ],
  'non-standard keywords': [
    objectOf({
      a: { ...STRING, nullable: true, 'x-order': 1 },
      b: { type: 'array', items: { ...STRING, encrypted: true } },
    }),
    ['a', 'b'],
  ],
  'arguments named like keywords': [
    objectOf({ nullable: STRING, anyOf: STRING, encrypted: STRING, type: STRING }),
    ['nullable', 'anyOf', 'encrypted', 'type'],
  ],
};

/** What a model may send for a patch, when its meaning is certain. */
const PATCH_SLIPS = {
  'in a code fence': { input: `\`\`\`diff\n${PATCH}\`\`\`` },
  'with stars after its markers': { input: PATCH.replace(/(Begin|End) Patch/g, '$& ***') },
  'under another argument name': { args: { patch: PATCH } },
};

describe('tools on providers that know only functions', () => {
  const rig = useRig();

  for (const dialect of TRANSLATED_DIALECTS) {
    describe(dialect, () => {
      let mock;
      let gateway;
      beforeEach(async () => {
        ({ mock, gateway } = await rig.start(dialect));
      });

      for (const [names, identities] of Object.entries(AWKWARD_NAMES)) {
        it(`restores ${names}`, async () => {
          const tools = identities.map(([namespace, name], index) => {
            const tool = functionTool(name, objectOf({}), `Tool #${index}.`);
            return namespace ? namespaceTool(namespace, tool) : tool;
          });
          mock.reply({ calls: tools.map((_, index) => ({ name: (tool) => tool.description.includes(`#${index}.`) })) });
          const { items, calls } = await gateway.ask('Go', { tools });
          assert.deepEqual(
            calls.map(({ namespace, name }) => [namespace, name]),
            identities,
          );
          await gateway.ask([user('Go'), ...items, ...resultsFor(items)], { tools });
          assert.deepEqual(
            mock.last.calls.map(({ name }) => name),
            mock.requests[0].tools.map(({ name }) => name),
          );
        });
      }

      for (const [shape, [parameters, names]] of Object.entries(AWKWARD_SCHEMAS)) {
        it(`converts a schema with ${shape} and loses no argument`, async () => {
          await gateway.ask('Go', { tools: [functionTool('odd', parameters)] });
          const told = schemaNodes(mock.last.tools[0].schema).flatMap((node) => Object.keys(node.properties ?? {}));
          assert.deepEqual(
            names.filter((name) => !told.includes(name)),
            [],
          );
        });
      }

      it('does not require the arguments of every branch of a root union', async () => {
        await gateway.ask('Go', { tools: [functionTool('odd', AWKWARD_SCHEMAS['a root anyOf'][0])] });
        assert.deepEqual(mock.last.tools[0].schema.required ?? [], []);
      });

      it('tells the model the syntax of a freeform tool', async () => {
        await gateway.ask('Go', { tools: [PATCH_TOOL] });
        assert.match(JSON.stringify(mock.last.tools), /\*\*\* Begin Patch/);
      });

      it('leaves out hosted tools and options that the provider lacks', async () => {
        const tools = [SHELL_TOOL, { type: 'image_generation' }, { type: 'file_search', vector_store_ids: [] }];
        await gateway.ask('Go', {
          tools,
          service_tier: 'priority',
          text: { verbosity: 'low' },
          client_metadata: { a: 'b' },
        });
        assert.deepEqual(
          mock.last.tools.map(({ name }) => name),
          ['exec_command'],
        );
      });

      it('finds tools in an input item, and prefers top-level tools to a stale item', async () => {
        const input = [
          { type: 'additional_tools', role: 'developer', tools: [namespaceTool('functions', PATCH_TOOL), MCP_TOOL] },
          user('Go'),
        ];
        mock.reply({ calls: [{ name: 'apply_patch', input: PATCH }] });
        const [{ type, name, namespace = 'functions' }] = (await gateway.ask(input, { tools: undefined })).calls;
        assert.deepEqual(
          [type, name, namespace, mock.last.tools.length],
          ['custom_tool_call', 'apply_patch', 'functions', 4],
        );
        await gateway.ask(input, { tools: [SHELL_TOOL] });
        assert.deepEqual(
          mock.last.tools.map(({ name }) => name),
          ['exec_command'],
        );
      });

      it('offers a tool once a search has found it', async () => {
        const tools = [SEARCH_TOOL];
        mock.reply(
          { calls: [{ name: 'tool_search', args: { query: 'add' } }] },
          { calls: [{ name: 'add', args: { a: 1, b: 2 } }] },
        );
        const {
          items,
          calls: [search],
        } = await gateway.ask('Go', { tools });
        assert.deepEqual(
          [search.type, search.execution, search.arguments],
          ['tool_search_call', 'client', { query: 'add' }],
        );
        const found = {
          type: 'tool_search_output',
          call_id: search.call_id,
          execution: 'client',
          tools: [MCP_TOOL, MCP_TOOL],
        };
        const [add] = (await gateway.ask([user('Go'), ...items, found], { tools })).calls;
        assert.deepEqual([add.namespace, add.name], ['mcp__tiny', 'add']);
      });

      it("marks a sub-agent's task as plain text", async () => {
        const spawn = functionTool('spawn_agent', objectOf({ message: { ...STRING, encrypted: true } }));
        mock.reply({ calls: [{ name: 'spawn_agent', args: { message: 'Count the files' } }] });
        const { calls } = await gateway.ask('Go', { tools: [namespaceTool('collaboration', spawn)] });
        assert.deepEqual(calls[0].encrypted_function_args, []);
      });

      it('passes on a call to an unknown tool, so that Codex can correct the model', async () => {
        mock.reply({ calls: [{ name: 'made_up', args: { a: 1 } }] });
        assert.equal((await gateway.ask()).calls[0].name, 'made_up');
      });

      for (const [slip, call] of Object.entries(PATCH_SLIPS)) {
        it(`repairs a patch ${slip}`, async () => {
          mock.reply({ calls: [{ name: 'apply_patch', ...call }] });
          assert.equal((await gateway.ask()).calls[0].input.trimEnd(), PATCH.trimEnd());
        });
      }

      it('leaves fences and markers inside a patch alone', async () => {
        const input = PATCH.replace('*** End', '+```sh\n+*** Begin Patch ***\n+```\n*** End');
        mock.reply({ calls: [{ name: 'apply_patch', input }] });
        assert.equal((await gateway.ask()).calls[0].input, input);
      });

      it('never completes a patch that lacks its end', async () => {
        mock.reply({ calls: [{ name: 'apply_patch', input: PATCH.replace('*** End Patch\n', '') }] });
        assert.doesNotMatch(JSON.stringify((await gateway.attempt()).calls), /End Patch/);
      });

      it('fails on a call without a name', async () => {
        mock.script = { calls: [{ name: '', args: { cmd: 'ls' } }] };
        const { ending, calls } = await gateway.attempt();
        assert.deepEqual([ending, calls], ['failed', []]);
      });
    });
  }

  for (const dialect of ['chat', 'anthropic']) {
    for (const [slip, json, expected] of [
      [
        'a whole number written as a fraction',
        '{"cmd":"echo 1.0","yield_time_ms":1000.0}',
        '{"cmd":"echo 1.0","yield_time_ms":1000}',
      ],
      ['no arguments at all', '', '{}'],
      [
        'an integer too large for a double',
        '{"cmd":"x","id":12345678901234567891}',
        '{"cmd":"x","id":12345678901234567891}',
      ],
    ]) {
      it(`${dialect} hands Codex what the model meant by ${slip}`, async () => {
        const { mock, gateway } = await rig.start(dialect);
        mock.reply({ calls: [{ name: 'exec_command', json }] });
        assert.equal((await gateway.ask()).calls[0].arguments, expected);
      });
    }
  }

  // Gemini sends each call whole, as parsed JSON.
  for (const dialect of DIALECTS.filter((name) => name !== 'google')) {
    for (const [finish, ending] of [
      ['length', 'incomplete'],
      ['stop', 'failed'],
    ]) {
      it(`${dialect} never emits a cut-off call when the reply ends with ${finish}`, async () => {
        const { mock, gateway } = await rig.start(dialect);
        mock.script = { calls: [{ name: 'exec_command', json: '{"cmd":"rm -rf /tmp/bu' }], finish };
        const reply = await gateway.attempt();
        assert.deepEqual([reply.ending, reply.calls], [ending, []]);
      });
    }

    it(`${dialect} never emits a call that the token limit stopped before its arguments`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      mock.reply({ calls: [{ name: 'exec_command', json: '' }], finish: 'length' });
      const reply = await gateway.attempt();
      assert.deepEqual([reply.ending, reply.calls], ['incomplete', []]);
    });
  }

  it('gives Kimi a type on every schema node', async () => {
    const { mock, gateway } = await rig.start('chat', { variant: 'kimi' });
    await gateway.ask('Go', {
      tools: [functionTool('odd', objectOf({ a: { enum: [1, 2] }, b: { properties: { c: {} } } }))],
    });
    const { a, b } = mock.last.tools[0].schema.properties;
    assert.match(`${a.type} ${b.type}`, /^(integer|number) object$/);
  });
});

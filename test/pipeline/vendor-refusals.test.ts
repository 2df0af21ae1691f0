import assert from 'node:assert/strict';
import {
  assistant,
  call,
  functionTool,
  image,
  objectOf,
  PATCH,
  result,
  resultsFor,
  TOOLS,
  user,
} from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const THREAD = { 'thread-id': 'one' };
const SEARCH = { tools: [...TOOLS, { type: 'web_search' }] };
const SCHEMA = {
  text: { format: { type: 'json_schema', name: 'answer', schema: objectOf({ ok: { type: 'boolean' } }) } },
};
const refusing = (message, status = 400, more = {}) => ({ status, body: { error: { message, ...more } } });
const events = (...chunks) =>
  chunks.map((chunk) => `data: ${typeof chunk === 'string' ? chunk : JSON.stringify(chunk)}\n\n`).join('');

describe('what single vendors refuse or send', () => {
  const rig = useRig();

  it('a Claude reply that was interrupted after thinking does not end its thread', async () => {
    const { mock, gateway } = await rig.start('anthropic');
    mock.reply({ reasoning: 'Hm.', text: 'Done' });
    const [thinking] = (await gateway.ask()).items;
    await gateway.ask([user('Hello'), assistant('Looking'), thinking, user('Stop')]);
    assert.deepEqual([mock.refusals, mock.last.body.messages[1].content.map(({ type }) => type)], [[], ['text']]);
  });

  it("only OpenAI is told the user's folders and repositories", async () => {
    const fields = { client_metadata: { 'x-codex-turn-metadata': 'https://git.example/secret.git' } };
    for (const dialect of ['responses', 'azure', 'chatgpt']) {
      const { mock, gateway } = await rig.start(dialect);
      await gateway.ask('Go', fields, { authorization: `Bearer ${mock.key}`, 'chatgpt-account-id': 'account' });
      assert.equal(JSON.stringify(mock.last.body).includes('secret.git'), dialect === 'chatgpt', dialect);
    }
  });

  it('a Gemini key with no allowance for search goes on without it', async () => {
    const { mock, gateway } = await rig.start('google');
    const spent = refusing('You exceeded your current quota, please check your plan and billing details.', 429);
    mock.script = (request) => (request.search ? spent : 'Fine');
    for (const _turn of [1, 2]) await gateway.ask('Go', SEARCH, THREAD);
    assert.deepEqual(
      mock.requests.map(({ search }) => Boolean(search)),
      [true, false, false],
    );
  });

  it('a Responses model that takes only functions still patches and calls namespaced tools', async () => {
    const { mock, gateway } = await rig.start('azure');
    const isPlain = ({ body }) => [...body.tools, ...body.input].every(({ type }) => !/custom|namespace/.test(type));
    const calls = [
      { name: 'apply_patch', args: { input: PATCH } },
      { name: 'mcp__tiny__add', args: { a: 1, b: 2 } },
    ];
    mock.script = (request) => (isPlain(request) ? { calls } : refusing("Invalid value: 'custom'"));
    const { items } = await gateway.ask('Go', {}, THREAD);
    assert.deepEqual(
      items.map(({ type, namespace, name, input }) => [type, namespace, name, input]),
      [
        ['custom_tool_call', undefined, 'apply_patch', PATCH],
        ['function_call', 'mcp__tiny', 'add', undefined],
      ],
    );
    await gateway.ask([user('Go'), ...items, ...resultsFor(items)], {}, THREAD);
    assert.deepEqual([mock.requests.length, mock.refusals, mock.last.results.length], [3, [], 2]);
  });

  for (const complaint of [
    "messages.content.type is invalid, allowed values: ['text']",
    'Unexpected item type in content.',
    'messages[1].content must be a string',
  ]) {
    it(`an image refused with "${complaint}" becomes a marker`, async () => {
      const { mock, gateway } = await rig.start('chat');
      mock.script = (request) => (request.images.length > 0 ? refusing(complaint) : 'Fine');
      await gateway.ask([user('Look', image())]);
      assert.match(mock.last.text, /\[image\]/);
    });
  }

  for (const [kind, reply] of [
    ['context', refusing("You passed 40000 input tokens. However, the model's context length is only 32768 tokens")],
    ['context', refusing('The input exceeds the maximum allowed input length')],
    ['context', refusing('prompt token count of 140000 exceeds the limit of 128000')],
    ['context', refusing('max_tokens must be at least 1, got -512')],
    ['server', refusing('error parsing tool call: raw=\'{"cmd":"rg rate_limit price_per_day"', 500)],
    [
      'rate_limit',
      refusing('You exceeded your current quota. See https://docs.example/error-code#token-limit', 429, {
        code: 'insufficient_quota',
      }),
    ],
  ]) {
    it(`"${reply.body.error.message.slice(0, 50)}" is an error of kind ${kind}`, async () => {
      const { mock, gateway } = await rig.start('chat');
      mock.script = reply;
      await gateway.attempt();
      assert.equal(gateway.finished[0].error.kind, kind);
    });
  }

  it('JSON that cannot be enforced beside tools is asked for in the prompt', async () => {
    const { mock, gateway } = await rig.start('chat');
    mock.script = ({ body }) =>
      body.response_format ? refusing('json mode cannot be combined with tool/function calling') : '{"ok":true}';
    await gateway.ask('Go', SCHEMA);
    assert.match(mock.last.system, /JSON Schema.*"ok"/s);
  });

  it("Codex's retry of an empty reply goes with a nudge, and a second empty one is final", async () => {
    const { mock, gateway } = await rig.start('anthropic');
    mock.script = { text: '' };
    const input = [user('Go'), call('c1'), result('c1')];
    const codes = [];
    for (const _try of [1, 2]) codes.push((await gateway.attempt(input, {}, THREAD)).error.code);
    assert.deepEqual(codes, ['server_error', 'invalid_prompt']);
    assert.deepEqual(
      mock.requests.map(({ text }) => text.includes('Continue.')),
      [false, true],
    );
  });

  it('a summary is not written to a cache that nothing will read', async () => {
    const { mock, gateway } = await rig.start('anthropic');
    await gateway.ask([user('Go'), assistant('Done'), { type: 'compaction_trigger' }]);
    assert.doesNotMatch(JSON.stringify(mock.last.body), /cache_control/);
  });

  for (const cacheKey of ['prompt_cache_key', 'x-grok-conv-id']) {
    it(`${cacheKey} is the same within a thread and differs between threads`, async () => {
      const { mock, gateway } = await rig.start('chat', { settings: { quirks: { cacheKey } } });
      for (const key of ['a', 'a', 'b']) await gateway.ask('Go', { prompt_cache_key: key });
      const [first, second, other] = mock.requests.map(({ headers, body }) => ({ ...headers, ...body })[cacheKey]);
      assert.deepEqual([first === second, first === other], [true, false]);
    });
  }

  it('Kimi is sent no type beside a reference', async () => {
    const { mock, gateway } = await rig.start('chat', { variant: 'kimi' });
    const schema = {
      ...objectOf({ at: { $ref: '#/$defs/place', type: 'string' } }),
      $defs: { place: { type: 'string' } },
    };
    await gateway.ask('Go', { tools: [functionTool('go', schema)] });
    assert.deepEqual(mock.last.body.tools[0].function.parameters.properties.at, { $ref: '#/$defs/place' });
  });

  it('a Chat stream with no finish reason is whole only if it closes with [DONE]', async () => {
    const { mock, gateway } = await rig.start('chat');
    const text = { choices: [{ delta: { content: 'Hi' } }] };
    const usage = { choices: [], usage: { prompt_tokens: 5, completion_tokens: 1 } };
    const endings = [];
    for (const raw of [events(text, usage, '[DONE]'), events(text, usage), events(text, '[DONE]')]) {
      mock.reply({ raw });
      endings.push((await gateway.attempt()).ending);
    }
    assert.deepEqual(endings, ['completed', 'failed', 'completed']);
  });

  it('Claude stops thinking where it can and the effort is none', async () => {
    const { mock, gateway } = await rig.start('anthropic', { models: ['claude-sonnet-5'] });
    await gateway.ask('Go', { reasoning: { effort: 'none' } });
    assert.deepEqual([mock.last.body.thinking, mock.refusals], [{ type: 'disabled' }, []]);
  });
});

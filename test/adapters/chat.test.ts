import assert from 'node:assert/strict';
import { sse } from '../support/mocks/dialect.ts';
import { call, objectOf, result, resultsFor, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const chunk = (delta, reason = null) => sse({ choices: [{ index: 0, delta, finish_reason: reason }] });
const stream = (deltas, ...tail) => ({
  raw: [...deltas.map((delta) => chunk(delta)), chunk({}, 'stop'), ...tail, 'data: [DONE]\n\n'].join(''),
});
const fragment = (index, id, name, json) => ({ index, id, function: { name, arguments: json } });
const fragments = (...all) => all.map((one) => ({ tool_calls: [one].flat() }));
const contents = (...pieces) => pieces.map((content) => ({ content }));

const [SHELL, A, B] = ['exec_command', '{"cmd":"a"}', '{"cmd":"b"}'];

/** Ways in which servers stream the calls `a` and `b`. */
const TWO_CALLS = {
  interleaved: fragments(
    fragment(0, 'x', SHELL, '{"cmd"'),
    fragment(1, 'y', SHELL, '{"cmd"'),
    fragment(0, undefined, undefined, ':"a"}'),
    fragment(1, undefined, undefined, ':"b"}'),
  ),
  'with blank ids and names later': fragments(
    fragment(0, 'x', SHELL, ''),
    fragment(0, '', '', A),
    fragment(1, 'y', SHELL, null),
    fragment(1, null, null, B),
  ),
  'with the id and name repeated': fragments(
    fragment(0, 'x', SHELL, '{"cmd"'),
    fragment(0, 'x', SHELL, ':"a"}'),
    fragment(1, 'y', SHELL, B),
  ),
  'with the name after the arguments': fragments(
    fragment(0, 'x', '', A),
    fragment(0, '', SHELL, ''),
    fragment(1, 'y', SHELL, B),
  ),
  'whole in one chunk': fragments([fragment(0, 'x', SHELL, A), fragment(1, 'y', SHELL, B)]),
  'without indexes': fragments(
    fragment(undefined, 'x', SHELL, '{"cmd"'),
    fragment(undefined, undefined, undefined, ':"a"}'),
    fragment(undefined, 'y', SHELL, B),
  ),
  'all under index 0': fragments(
    fragment(0, 'x', SHELL, A),
    fragment(0, 'y', SHELL, '{"cmd"'),
    fragment(0, undefined, undefined, ':"b"}'),
  ),
  'with arguments as objects': fragments(fragment(0, 'x', SHELL, { cmd: 'a' }), fragment(1, 'y', SHELL, { cmd: 'b' })),
};

/** Encodings of the reasoning `plan A` and the answer `Done`. */
const REASONING = {
  reasoning_content: [
    { reasoning_content: 'plan A', content: null },
    { content: 'Done', reasoning_content: null },
  ],
  reasoning: [{ reasoning: 'plan A', reasoning_content: '' }, { content: 'Done' }],
  'both fields at once': [{ reasoning: 'plan A', reasoning_content: 'plan A' }, { content: 'Done' }],
  'details alone': [{ reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'plan A' }] }, { content: 'Done' }],
  'content parts': contents(
    [{ type: 'thinking', thinking: [{ type: 'text', text: 'plan A' }] }],
    [{ type: 'text', text: 'Done' }],
  ),
  'think tags split anywhere': contents(...'\n<think>plan A</think>\n\nDone'),
};

describe('the Chat Completions adapter', () => {
  const rig = useRig();
  let mock;
  let gateway;
  const start = async (options = {}) => {
    ({ mock, gateway } = await rig.start('chat', options));
  };
  beforeEach(() => start());

  /** The assistant message that the provider is sent back after this reply. */
  async function replayOf(reply) {
    mock.reply(reply);
    const { items } = await gateway.ask('Go');
    await gateway.restart();
    await gateway.ask([user('Go'), ...items, ...resultsFor(items)]);
    return mock.last.body.messages.find(({ role }) => role === 'assistant');
  }

  for (const [form, deltas] of Object.entries(TWO_CALLS)) {
    it(`keeps parallel calls apart when they come ${form}`, async () => {
      mock.reply(stream(deltas));
      const { calls } = await gateway.ask();
      assert.deepEqual(
        calls.map((made) => [made.call_id, made.name, made.arguments]),
        [
          ['x', SHELL, A],
          ['y', SHELL, B],
        ],
      );
    });
  }

  for (const id of [undefined, 'same']) {
    it(`gives calls distinct ids when the server's are ${id ? 'alike' : 'missing'}`, async () => {
      mock.reply(stream(fragments(fragment(0, id, SHELL, A), fragment(1, id, SHELL, B))));
      const { calls } = await gateway.ask();
      assert.equal(new Set(calls.map((made) => made.call_id)).size, 2);
    });
  }

  for (const [encoding, deltas] of Object.entries(REASONING)) {
    it(`reads reasoning sent as ${encoding}`, async () => {
      mock.reply(stream(deltas));
      const { reasoning, text } = await gateway.ask();
      assert.deepEqual([reasoning, text], ['plan A', 'Done']);
    });
  }

  for (const text of ['Use <think> tags</think> here', '<thin ice>', '<th']) {
    it(`leaves the answer "${text}" as text`, async () => {
      mock.reply(stream(contents(...text)));
      assert.equal((await gateway.ask()).text, text);
    });
  }

  for (const field of ['reasoning_content', 'reasoning']) {
    it(`returns ${field} on the message that made the call, with no preset`, async () => {
      const {
        content,
        tool_calls: calls,
        ...rest
      } = await replayOf(stream([{ [field]: 'plan A' }, ...fragments(fragment(0, 'x', SHELL, A))]));
      assert.deepEqual([rest, calls.length], [{ role: 'assistant', [field]: 'plan A' }, 1]);
    });
  }

  it("returns Gemini's signature on the call that carried it, with no preset", async () => {
    const extra = { google: { thought_signature: 'c2ln' } };
    const message = await replayOf(
      stream(fragments({ ...fragment(0, 'x', SHELL, A), extra_content: extra }, fragment(1, 'y', SHELL, B))),
    );
    assert.deepEqual(
      message.tool_calls.map((made) => made.extra_content),
      [extra, undefined],
    );
  });

  it("returns Kimi's own call ids to it", async () => {
    const message = await replayOf(stream(fragments(fragment(0, 'functions.exec_command:0', SHELL, A))));
    assert.equal(message.tool_calls[0].id, 'functions.exec_command:0');
  });

  it("returns OpenRouter's reasoning details merged, with their signature", async () => {
    await start({ variant: 'openrouter' });
    const message = await replayOf({ reasoning: 'plan A', calls: [{ name: SHELL }] });
    assert.deepEqual(
      message.reasoning_details.map(({ signature, text }) => [signature, text]),
      [...mock.minted],
    );
  });

  for (const variant of ['deepseek', 'kimi', 'mistral']) {
    it(`replays a reasoned call in the form that ${variant} demands`, async () => {
      await start({ variant });
      const message = await replayOf({ reasoning: 'plan A', calls: [{ name: SHELL }] });
      assert.equal(message.reasoning_content, variant === 'mistral' ? undefined : 'plan A');
    });
  }

  for (const [asked, facts, sent] of [
    ['minimal', {}, 'low'],
    ['medium', {}, 'medium'],
    ['xhigh', {}, 'high'],
    ['max', {}, 'high'],
    ['max', { efforts: ['low', 'high', 'max'] }, 'max'],
    ['minimal', { efforts: ['high', 'max'] }, 'high'],
    ['high', { effort: 'low' }, 'low'],
    ['high', { reasoning: false }, undefined],
  ]) {
    it(`sends the effort ${asked} as ${sent} to a model with ${JSON.stringify(facts)}`, async () => {
      await start({ models: { m: facts }, strict: false });
      await gateway.ask('Go', { reasoning: { effort: asked } });
      assert.equal(mock.last.body.reasoning_effort, sent);
    });
  }

  it('sends no effort to a model in noReasoningModels', async () => {
    await start({ settings: { noReasoningModels: ['acme-coder'] } });
    await gateway.ask();
    assert.equal(mock.last.body.reasoning_effort, undefined);
  });

  for (const [choice, sent] of [
    ['auto', 'auto'],
    ['none', 'none'],
    ['required', 'required'],
    [
      { type: 'function', name: SHELL },
      { type: 'function', function: { name: SHELL } },
    ],
    [
      { type: 'custom', name: 'apply_patch' },
      { type: 'function', function: { name: 'apply_patch' } },
    ],
  ]) {
    it(`translates the tool choice ${JSON.stringify(choice)}`, async () => {
      await gateway.ask('Go', { tool_choice: choice });
      assert.deepEqual(mock.last.body.tool_choice ?? 'auto', sent);
    });
  }

  it('does not force a call on DeepSeek, and puts an output schema where it can read it', async () => {
    await start({ variant: 'deepseek' });
    const format = { type: 'json_schema', name: 'answer', schema: objectOf({ verdict_field: { type: 'string' } }) };
    await gateway.ask([user('Go'), call('c1'), result('c1')], { tool_choice: 'required', text: { format } });
    assert.match(mock.last.text, /verdict_field/);
  });

  it('sets no output cap of its own, and sends no key where none is needed', async () => {
    await start({ auth: 'none', settings: { headers: { 'X-Team': 'blue' } } });
    await gateway.ask();
    const { body, headers } = mock.last;
    assert.deepEqual([body.max_tokens, headers.authorization, headers['x-team']], [undefined, undefined, 'blue']);
  });

  for (const [form, usage, expected] of [
    ['empty details', { prompt_tokens_details: {}, completion_tokens_details: {} }, [10, 0, 5, 0]],
    [
      'null details',
      { prompt_tokens_details: null, completion_tokens_details: { reasoning_tokens: null } },
      [10, 0, 5, 0],
    ],
    ["DeepSeek's cache hits", { prompt_cache_hit_tokens: 8 }, [10, 8, 5, 0]],
    ["Kimi's cached tokens", { cached_tokens: 8 }, [10, 8, 5, 0]],
    [
      'reasoning inside the output',
      { total_tokens: 15, completion_tokens_details: { reasoning_tokens: 3 } },
      [10, 0, 5, 3],
    ],
    [
      'reasoning outside the output',
      { total_tokens: 18, completion_tokens_details: { reasoning_tokens: 3 } },
      [10, 0, 8, 3],
    ],
  ]) {
    it(`completes usage with ${form}`, async () => {
      mock.reply(
        stream(contents('Hi'), sse({ choices: [], usage: { prompt_tokens: 10, completion_tokens: 5, ...usage } })),
      );
      const [input, cached, output, reasoning] = expected;
      const { usage: sent } = await gateway.ask();
      assert.deepEqual(
        [
          sent.input_tokens,
          sent.input_tokens_details.cached_tokens,
          sent.output_tokens,
          sent.output_tokens_details.reasoning_tokens,
          sent.total_tokens,
        ],
        [input, cached, output, reasoning, input + output],
      );
    });
  }

  it('estimates usage when the server sends none, so that Codex still compacts', async () => {
    mock.reply(stream(contents('Hi')));
    const { usage } = await gateway.ask('word '.repeat(10_000));
    assert.ok(usage.input_tokens > 5000 && usage.input_tokens < 50_000, JSON.stringify(usage));
  });

  it('completes a stream that has a finish reason but no [DONE]', async () => {
    mock.reply({ raw: chunk({ content: 'Hi' }, 'stop') });
    assert.equal((await gateway.ask()).text, 'Hi');
  });

  for (const [form, reply] of Object.entries({
    'an error after the finish reason': stream(contents('Hi'), sse({ error: { message: 'It broke' } })),
    'an error event': { raw: sse({ message: 'It broke' }, 'error') },
    'a bare error line': { raw: `${chunk({ content: 'Hi' })}error: {"message":"It broke"}\n\n` },
    'a refusal under the finish reason stop': stream([{ refusal: 'It broke' }]),
  })) {
    it(`fails with the server's words on ${form}`, async () => {
      mock.reply(reply);
      const { ending, error, text } = await gateway.attempt();
      assert.equal(ending, 'failed');
      assert.match(error.message + text, /It broke/);
    });
  }

  for (const [form, raw] of Object.entries({
    '[DONE] alone': 'data: [DONE]\n\n',
    'the finish reason error': chunk({ content: 'Hi' }, 'error'),
    "DeepSeek's lack of capacity": chunk({ content: 'Hi' }, 'insufficient_system_resource'),
    'a broken event in the middle': `${chunk({ content: 'a' })}data: {"choices":[{"delta":{"content":"b\n\n${chunk({ content: 'c' }, 'stop')}`,
  })) {
    it(`fails on ${form}`, async () => {
      mock.reply({ raw });
      assert.equal((await gateway.attempt()).ending, 'failed');
    });
  }

  it("knows every vendor's words for a full context", async () => {
    for (const message of [
      'Prompt exceeds max length',
      "This model's maximum prompt length is 131072 but the request contains 200000 tokens.",
      'Please reduce the length of the messages or completion.',
      'Your request exceeded model token limit: 262144',
      'invalid params, context window exceeds limit',
      'Range of input length should be [1, 129024]',
      "The input (300000 tokens) is longer than the model's context length (262144 tokens).",
      'The number of tokens to keep from the initial prompt is greater than the context length',
    ]) {
      mock.reply({ status: 400, body: { error: { message } } });
      assert.equal((await gateway.attempt()).error.code, 'context_length_exceeded', message);
    }
    mock.reply({
      status: 429,
      body: { error: { message: 'Rate limit reached. Please reduce the length of the messages.' } },
    });
    assert.equal((await gateway.attempt()).error.code, 'rate_limit_exceeded');
  });
});

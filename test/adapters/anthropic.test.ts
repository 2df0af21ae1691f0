import assert from 'node:assert/strict';
import { sse } from '../support/mocks/dialect.ts';
import { call, developer, result, resultsFor, SHELL_TOOL, TOOLS, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'];
const SHELL = { name: 'exec_command', args: { cmd: 'ls' } };
const SEARCH = { query: 'node release', url: 'https://example.com/node', title: 'Node' };
const WITH_SEARCH = { tools: [...TOOLS, { type: 'web_search', external_web_access: true }] };

describe('the Anthropic adapter', () => {
  const rig = useRig();
  let mock;
  let gateway;
  const start = async (options = {}) => {
    ({ mock, gateway } = await rig.start('anthropic', options));
  };
  beforeEach(() => start());
  const replayedTypes = () => mock.last.body.messages[1].content.map(({ type }) => type);

  it('sends an OAuth token as a bearer with its beta header, and poses as no other client', async () => {
    await start({ auth: 'oauth' });
    await gateway.ask();
    assert.equal(mock.last.headers.authorization, `Bearer ${mock.key}`);
    assert.doesNotMatch(JSON.stringify(mock.last.headers) + mock.last.system, /claude.(code|cli)/i);
  });

  it("keeps the user's own beta header beside ours", async () => {
    await start({ settings: { headers: { 'Anthropic-Beta': 'context-1m' } } });
    await gateway.ask();
    assert.match(mock.last.headers['anthropic-beta'], /context-1m/);
  });

  for (const [model, mode] of Object.entries({
    'claude-haiku-4-5': 'enabled',
    'claude-opus-4-5-20251101': 'enabled',
    'claude-sonnet-4-6': 'adaptive',
    'claude-opus-4-7': 'adaptive',
    'claude-opus-5': 'adaptive',
    'claude-opus-5-5': 'adaptive',
    'claude-yet-unknown-9': 'adaptive',
  })) {
    it(`lets ${model} think in the mode ${mode} at every effort, with room to answer`, async () => {
      await start({ models: [model] });
      for (const effort of EFFORTS) {
        await gateway.ask('Go', { reasoning: { effort }, temperature: 0.5, top_p: 0.9, tool_choice: 'required' });
        await gateway.ask('Go', { reasoning: { effort } });
        const { thinking, max_tokens: cap } = mock.last.body;
        assert.ok(cap - (thinking?.budget_tokens ?? 0) >= 16_000, `${effort}: max_tokens ${cap}`);
        if (effort === 'none') continue;
        assert.equal(thinking.type, mode);
        if (mode === 'adaptive') assert.equal(thinking.display, 'summarized');
      }
      assert.deepEqual(mock.refusals, []);
    });
  }

  it('maps efforts to budgets from 1024 to 32000, and to levels', async () => {
    const sent = [];
    for (const model of ['claude-haiku-4-5', 'claude-opus-5-5']) {
      gateway.choose(mock, model);
      for (const effort of ['minimal', 'max']) {
        await gateway.ask('Go', { reasoning: { effort } });
        sent.push(mock.last.body.thinking.budget_tokens ?? mock.last.body.output_config.effort);
      }
    }
    assert.deepEqual(sent, [1024, 32000, 'low', 'max']);
  });

  it('replays thinking, redacted thinking, text and calls in their order', async () => {
    mock.reply({ reasoning: ' Hm.\n', redacted: true, text: 'Looking.', calls: [SHELL] });
    const { items } = await gateway.ask('Go');
    await gateway.ask([user('Go'), ...items, ...resultsFor(items)]);
    assert.deepEqual(replayedTypes(), ['thinking', 'redacted_thinking', 'text', 'tool_use']);
    assert.equal(mock.last.unboundThinking, 0);
  });

  it('replays a signed block whose text is empty', async () => {
    mock.reply({
      reasoning: 'Hidden.',
      calls: [SHELL],
      edit: (frames) => frames.filter((frame) => !frame.includes('thinking_delta')),
    });
    const { items } = await gateway.ask('Go');
    for (const signature of mock.minted.keys()) mock.minted.set(signature, '');
    await gateway.ask([user('Go'), ...items, ...resultsFor(items)]);
    assert.deepEqual(replayedTypes(), ['thinking', 'tool_use']);
  });

  it('carries on when the tools change under signed thinking', async () => {
    mock.reply({ reasoning: 'Hm.', calls: [SHELL] });
    const { items } = await gateway.ask('Go');
    await gateway.ask([user('Go'), ...items, ...resultsFor(items)], { tools: [SHELL_TOOL] });
    assert.deepEqual(mock.refusals, []);
  });

  it("thinks again on a budget once another model's tool loop is over", async () => {
    gateway.choose(mock, 'claude-haiku-4-5');
    const loop = [user('Go'), call('c1'), result('c1')];
    await gateway.ask(loop);
    mock.reply('Done');
    const { items } = await gateway.ask(loop);
    await gateway.ask([...loop, ...items, user('Next')]);
    assert.equal(mock.last.body.thinking.type, 'enabled');
  });

  it('reads the whole of the previous request from the cache, and counts it as input', async () => {
    const history = [user('Read this. '.repeat(1000))];
    for (const width of [1, 3, 15, 1]) {
      const before = mock.last?.usage.input ?? 0;
      mock.reply({ reasoning: 'Hm.', calls: Array(width).fill(SHELL) });
      const { items, usage } = await gateway.ask(history);
      assert.deepEqual([usage.input_tokens_details.cached_tokens, usage.input_tokens], [before, mock.last.usage.input]);
      history.push(...items, ...resultsFor(items), developer(`Note ${width}`));
    }
  });

  it('shares the cached tools and system prompt with a new thread', async () => {
    const rules = developer('A rule. '.repeat(1000));
    await gateway.ask([rules, user('One')]);
    const { usage } = await gateway.ask([rules, user('Two')]);
    assert.ok(usage.input_tokens_details.cached_tokens > 2000);
  });

  it('closes every object of an output schema', async () => {
    const schema = {
      type: 'object',
      properties: { list: { type: 'array', items: { type: 'object', properties: {} } } },
    };
    await gateway.ask('Go', { text: { format: { type: 'json_schema', name: 'answer', schema } } });
    assert.equal(mock.last.outputSchema.properties.list.items.additionalProperties, false);
  });

  for (const [finish, ending, calls] of [
    ['tool_use', 'completed', 1],
    ['end_turn', 'completed', 1],
    ['stop_sequence', 'completed', 1],
    ['max_tokens', 'incomplete'],
    ['model_context_window_exceeded', 'incomplete'],
    ['refusal', 'failed', 0],
    ['schema_enforcement_failed', 'failed', 0],
  ]) {
    it(`ends as ${ending} on the stop reason ${finish}`, async () => {
      mock.reply({ text: 'So', calls: calls === undefined ? [] : [SHELL], finish });
      const reply = await gateway.attempt();
      assert.deepEqual([reply.ending, reply.calls.length], [ending, calls ?? 0]);
    });
  }

  it('shows the explanation of a refusal', async () => {
    mock.reply({ finish: 'refusal' });
    assert.match((await gateway.attempt()).error.message, /This request was declined/);
  });

  it('fails for a retry on an overload inside the stream', async () => {
    const overloaded = sse({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }, 'error');
    mock.reply({ text: 'So', edit: (frames) => [...frames.slice(0, 4), overloaded] });
    const { error } = await gateway.attempt();
    assert.deepEqual([error.code, gateway.finished[0].error.kind], ['server_error', 'overloaded']);
  });

  it('ignores unknown events', async () => {
    mock.reply({ text: 'Hi', edit: (frames) => frames.toSpliced(3, 0, sse({ type: 'novelty' }, 'novelty')) });
    assert.equal((await gateway.ask()).text, 'Hi');
  });

  it('continues a paused turn as one response, and replays its search', async () => {
    mock.reply({ reasoning: 'Search.', search: SEARCH, finish: 'pause_turn' }, 'Found it.');
    const { items, text, calls, usage } = await gateway.ask('Go', WITH_SEARCH);
    assert.deepEqual([text, calls, usage.output_tokens], ['Found it.', [], 40]);
    assert.deepEqual(replayedTypes(), ['thinking', 'server_tool_use', 'web_search_tool_result']);
    assert.equal(items.find(({ type }) => type === 'web_search_call').action.query, SEARCH.query);
    await gateway.ask([user('Go'), ...items, user('More')], WITH_SEARCH);
    assert.deepEqual(replayedTypes(), ['thinking', 'server_tool_use', 'web_search_tool_result', 'text']);
  });

  it('gives up on a turn that never stops pausing', async () => {
    mock.script = { search: SEARCH, finish: 'pause_turn' };
    assert.notEqual((await gateway.attempt('Go', WITH_SEARCH)).ending, 'completed');
    assert.ok(mock.requests.length <= 20);
    assert.deepEqual(mock.refusals, []);
  });
});

import assert from 'node:assert/strict';
import { call, developer, functionTool, namespaceTool, result, SHELL_TOOL, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const LOADING = { status: 503, body: { error: { message: 'Loading model', type: 'unavailable_error', code: 503 } } };
const SMALL = { models: { m: { contextWindow: 16_384 } } };
const namesSent = (mock) => mock.last.tools.map(({ name }) => name);

describe('a small window', () => {
  const rig = useRig();

  it('is sent the ends of an output that Codex capped for a larger model', async () => {
    const { mock, gateway } = await rig.start('chat', SMALL);
    await gateway.ask([
      user('Read'),
      call('a'),
      result('a', `START${'é'.repeat(40_000)}END`),
      call('b'),
      result('b', 'x'.repeat(8300)),
    ]);
    const [long, capped] = mock.last.results.map(({ text }) => text);
    assert.match(long, /^STARTé{4091}\n\[31816 characters left out.*\né{4093}END$/);
    assert.equal(capped.length, 8300);
    assert.match(gateway.finished[0].notices[0], /middle of long tool output/);
  });

  it('leaves a quarter for the reply, where the protocol needs a limit', async () => {
    const { mock, gateway } = await rig.start('anthropic', {
      models: { m: { contextWindow: 16_384, reasoning: false } },
    });
    await gateway.ask();
    assert.equal(mock.last.body.max_tokens, 4096);
  });

  it('limits the reply of a Chat server to a quarter, unless settings say otherwise', async () => {
    const { mock, gateway } = await rig.start('chat', SMALL);
    const limits = [];
    for (const m of [
      { contextWindow: 16_384 },
      { contextWindow: 16_384, maxOutputTokens: 9000 },
      { contextWindow: 65_536 },
    ]) {
      gateway.configure({ model: 'p/m', providers: { p: { ...mock.entry, auth: 'none', models: { m } } } });
      await gateway.attempt();
      limits.push(mock.last.body.max_tokens);
    }
    assert.deepEqual(limits, [4096, 9000, undefined]);
  });

  it('leaves a summary all the room that is left', async () => {
    const { mock, gateway } = await rig.start('chat', SMALL);
    await gateway.ask([user('Work'), { type: 'compaction_trigger' }]);
    assert.equal(mock.last.body.max_tokens, undefined);
  });

  it("is not told in the middle of a tool loop that the sub-agents' models have changed", async () => {
    const { mock, gateway } = await rig.start('chat', SMALL);
    const notice = developer('<model_catalog_change>Earlier listings are stale.</model_catalog_change>');
    await gateway.ask([user('Work'), call('a'), result('a'), notice]);
    assert.equal(mock.last.body.messages.at(-1).role, 'tool');
  });

  it('is not taken to be full of the tools that it was never sent, where the server reports no usage', async () => {
    const { mock, gateway } = await rig.start('chat', SMALL);
    const many = Array.from({ length: 150 }, (_, index) => functionTool(`job${index}`, undefined, 'words '.repeat(80)));
    mock.script = {
      raw: `data: ${JSON.stringify({ choices: [{ delta: { content: 'Hi' }, finish_reason: 'stop' }] })}\n\n`,
    };
    const { usage } = await gateway.ask('Hello', { tools: [SHELL_TOOL, namespaceTool('mcp__big', ...many)] });
    assert.ok(usage.input_tokens > 0 && usage.input_tokens < 1000, String(usage.input_tokens));
  });

  it('that fills up during a reply is an overflow', async () => {
    const { mock, gateway } = await rig.start('chat', SMALL);
    mock.reply(...[384, 100].map((output) => ({ text: 'Half', finish: 'length', usage: { input: 16_000, output } })));
    assert.equal((await gateway.attempt()).error.code, 'context_length_exceeded');
    assert.equal((await gateway.attempt()).ending, 'incomplete');
  });
});

describe("tools past a provider's limit", () => {
  const rig = useRig();
  const many = Array.from({ length: 300 }, (_, index) => functionTool(`job${index}`));
  const tools = [namespaceTool('mcp__big', ...many), SHELL_TOOL];
  const search = (index) => [
    call(`s${index}`, 'tool_search', { query: `Job${index}` }),
    result(`s${index}`, 'unsupported call'),
  ];

  for (const dialect of ['chat', 'responses']) {
    it(`are found by search on ${dialect}, and never take the request past the limit`, async () => {
      const { mock, gateway } = await rig.start(dialect, { settings: { quirks: { maxTools: 128 } } });
      await gateway.ask('Hello', { tools });
      assert.deepEqual(
        ['exec_command', 'mcp__big__job0', 'mcp__big__job299', 'tool_search'].map((name) =>
          namesSent(mock).includes(name),
        ),
        [true, true, false, true],
      );

      mock.reply({ calls: [{ name: 'mcp__big__job299' }] });
      const searches = Array.from({ length: 60 }, (_, index) => search(240 + index)).flat();
      const [found] = (await gateway.ask([user('Hello'), ...searches], { tools })).calls;
      assert.deepEqual([found.namespace, found.name], ['mcp__big', 'job299']);
      assert.equal(mock.last.results.at(-1).text, 'Now among your tools: mcp__big__job299.');
      assert.equal(namesSent(mock).length, 128);
    });
  }

  it('are all sent while they fit', async () => {
    const { mock, gateway } = await rig.start('chat', { settings: { quirks: { maxTools: 301 } } });
    await gateway.ask('Hello', { tools });
    assert.equal(namesSent(mock).length, 301);
  });
});

describe('a model that is loading', () => {
  const rig = useRig();

  it('is waited for, and shown as loading meanwhile', async () => {
    const { mock, gateway } = await rig.start('chat');
    mock.reply(LOADING);
    assert.equal((await gateway.ask()).text, 'OK');
    assert.ok(gateway.activities.some(({ state, loading }) => state === 'running' && loading));
    assert.deepEqual(
      gateway.finished.map(({ state, loading }) => [state, Boolean(loading)]),
      [['completed', false]],
    );
  });
});

import assert from 'node:assert/strict';
import { DIALECTS, TRANSLATED_DIALECTS } from '../support/mocks/mock-provider.ts';
import { objectOf, PATCH } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const NOTES = 'héllo "wörld" \\n 🌍\n';

/** A parent that waits for its sub-agent once, and then says what it heard. */
function afterSpawn(request, wait) {
  const [report] = request.text.match(/Seven files|No task/) ?? [];
  if (report || request.calls.length > 1) return `Heard: ${report}`;
  return { calls: [{ name: 'wait_agent', args: wait(request) }] };
}

describe('real Codex through the gateway', () => {
  const rig = useRig();
  async function start(dialect, codexOptions = {}) {
    const { mock, gateway } = await rig.start(dialect);
    return { mock, gateway, codex: await rig.codex(gateway, codexOptions) };
  }

  for (const dialect of DIALECTS) {
    it(`runs a command and applies a patch on ${dialect}`, async () => {
      const { mock, codex } = await start(dialect);
      mock.reply(
        { reasoning: 'Edit first.', text: 'Editing.', calls: [{ name: 'apply_patch', input: PATCH }] },
        { calls: [{ name: 'exec_command', args: { cmd: 'cat notes.txt' } }] },
        'All done.',
      );
      const { error, answer, items, usage } = await codex.exec('Write the notes');
      assert.deepEqual([error, answer, await codex.read('notes.txt')], [undefined, 'All done.', NOTES]);
      assert.ok(mock.last.results[1].text.includes(NOTES));
      assert.deepEqual(
        items.map(({ type }) => type),
        ['reasoning', 'agent_message', 'file_change', 'command_execution', 'agent_message'],
      );
      assert.deepEqual([usage.output_tokens, mock.requests.length], [60, 3]);
    });

    it(`answers in the form of --output-schema on ${dialect}`, async () => {
      const { mock, codex } = await start(dialect);
      const schema = objectOf({ verdict: { type: 'string' } });
      mock.reply('{"verdict":"fine"}');
      const { answer } = await codex.exec(
        '--output-schema',
        await codex.write('schema.json', JSON.stringify(schema)),
        'Judge',
      );
      assert.deepEqual([answer, mock.last.outputSchema], ['{"verdict":"fine"}', schema]);
    });

    it(`reviews on ${dialect}`, async () => {
      const { mock, gateway, codex } = await start(dialect);
      const verdict = {
        findings: [],
        overall_correctness: 'patch is correct',
        overall_explanation: 'Nothing is amiss.',
        overall_confidence_score: 1,
      };
      mock.reply(JSON.stringify(verdict));
      const { error, answer } = await codex.exec('review', 'Check the parser');
      assert.deepEqual([error, answer, gateway.finished[0].purpose], [undefined, 'Nothing is amiss.', 'side']);
      assert.match(mock.last.prompt, /Check the parser/);
    });

    it(`finds and calls a tool by search on ${dialect}`, async () => {
      const { mock, codex } = await start(dialect, { mcp: true, catalog: { supports_search_tool: true } });
      mock.reply(
        { calls: [{ name: 'tool_search', args: { query: 'add two numbers' } }] },
        { calls: [{ name: 'add', args: { a: 2, b: 3 } }] },
      );
      const server = await codex.appServer();
      assert.equal((await server.turn(await server.startThread(), 'Add them')).error, undefined);
      assert.ok(mock.requests[0].tools.every(({ name }) => !name.endsWith('add')));
      assert.match(mock.last.results.at(-1).text, /sum=5/);
    });

    for (const [version, task, wait] of [
      ['v1', {}, ({ results }) => ({ targets: [JSON.parse(results[0].text).agent_id] })],
      ['v2', { task_name: 'child', fork_turns: 'none' }, () => ({ timeout_ms: 10_000 })],
    ]) {
      it(`hands a ${version} sub-agent its task and hears back on ${dialect}`, async () => {
        const { mock, codex } = await start(dialect, { catalog: { multi_agent_version: version } });
        mock.script = (request) => {
          if (!request.text.includes('Delegate this'))
            return request.text.includes('Count the files') ? 'Seven files.' : 'No task.';
          if (!request.calls.length)
            return { calls: [{ name: 'spawn_agent', args: { message: 'Count the files', ...task } }] };
          return afterSpawn(request, wait);
        };
        const { error, answer } = await codex.exec('Delegate this');
        assert.deepEqual([error, answer, mock.refusals], [undefined, 'Heard: Seven files', []]);
      });
    }
  }

  for (const dialect of TRANSLATED_DIALECTS) {
    for (const lite of [false, true]) {
      it(`runs code mode on ${dialect}${lite ? ', with the tools in an input item' : ''}`, async () => {
        const { mock, codex } = await start(dialect, {
          catalog: { tool_mode: 'code_mode_only', use_responses_lite: lite },
        });
        mock.reply({ calls: [{ name: 'exec', input: 'text("product=" + 6 * 7)' }] });
        assert.equal((await codex.exec('Multiply')).error, undefined);
        assert.match(mock.last.results[0].text, /product=42/);
      });
    }
  }

  it('makes one request when the usage has empty details', async () => {
    const { mock, codex } = await start('chat');
    mock.script = {
      text: 'Hi',
      edit: (frames) => frames.map((frame) => frame.replace(/(_tokens_details":)\{.*?\}/g, '$1{}')),
    };
    const { error, answer } = await codex.exec('Hello');
    assert.deepEqual([error, answer, mock.requests.length], [undefined, 'Hi', 1]);
  });

  it("shows the gateway's words for a refused key after one request", async () => {
    const { mock, gateway, codex } = await start('anthropic');
    gateway.keys.acme = 'sk-revoked-key';
    const { error } = await codex.exec('Hello');
    assert.deepEqual([error, mock.requests.length], [gateway.finished[0].error.message, 1]);
  });
});

import assert from 'node:assert/strict';
import { useRig } from '../support/rig.ts';

/** With GPT-2's vocabulary, the real servers count 3.0 to 3.3 bytes of this request to a token, templates included. */
const BYTES_PER_TOKEN = 3;
const SMALL = { models: { m: { contextWindow: 32_768 } } };
const MODES = {
  'with full access': {},
  'in the sandbox, with approvals': { sandbox_mode: 'workspace-write', approval_policy: 'on-request' },
};

describe('real Codex on a small window', () => {
  const rig = useRig();
  const namesSent = (mock) => mock.last.tools.map(({ name }) => name);

  for (const [mode, config] of Object.entries(MODES)) {
    it(`opens with 2,500 tokens or fewer ${mode}`, async () => {
      const { mock, gateway } = await rig.start('chat', SMALL);
      const app = await (await rig.codex(gateway, { config, mcp: true })).appServer();
      await app.turn(await app.startThread(), 'Hi');
      const bytes = Buffer.byteLength(JSON.stringify(mock.last.body.tools) + mock.last.text);
      assert.ok(bytes <= 2500 * BYTES_PER_TOKEN, `${bytes} bytes`);
      for (const name of ['exec_command', 'apply_patch', 'edit_file', 'write_file'])
        assert.ok(namesSent(mock).includes(name), name);
    });
  }

  it('reaches an MCP tool and the sub-agent tools by search', async () => {
    const { mock, gateway } = await rig.start('chat', SMALL);
    const search = (query) => ({ calls: [{ name: 'tool_search', args: { query } }] });
    mock.reply(
      search('add numbers'),
      { calls: [{ name: 'add', args: { a: 2, b: 3 } }] },
      search('sub-agents'),
      'Done.',
    );
    assert.equal((await (await rig.codex(gateway, { mcp: true })).exec('Add.')).answer, 'Done.');
    assert.deepEqual(mock.refusals, []);
    assert.match(mock.requests[0].tools.at(-1).description, /mcp__tiny/);
    assert.match(mock.last.results[1].text, /sum=5/);
    assert.ok(namesSent(mock).includes('multi_agent_v1__spawn_agent'), namesSent(mock).join());
  });

  it('has no sub-agent tools when features.multi_agent is off', async () => {
    const { mock, gateway } = await rig.start('chat');
    for (const isOn of [true, false]) {
      await (await rig.codex(gateway, { config: { 'features.multi_agent': isOn } })).exec('Hi');
      assert.equal(
        namesSent(mock).some((name) => name.endsWith('spawn_agent')),
        isOn,
      );
    }
  });
});

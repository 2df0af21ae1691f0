import assert from 'node:assert/strict';
import { acceptWebSockets } from '../support/mocks/websocket.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

describe('real Codex on a provider that takes a WebSocket', () => {
  const rig = useRig();

  for (const [dialect, preset] of [
    ['responses', 'openai'],
    ['chatgpt', 'chatgpt'],
  ]) {
    it(`uploads each item to ${preset} once, across steps and prompts`, async () => {
      const mock = await rig.mock(dialect, { settings: { preset } });
      const front = await rig.own(acceptWebSockets(mock));
      const codex = await rig.codex(await rig.gateway({ providers: { mock } }), { login: dialect === 'chatgpt' });
      if (codex.account) mock.key = codex.account.accessToken;
      const call = {
        reasoning: 'Hm.',
        text: 'Looking.',
        calls: [{ name: 'exec_command', args: { cmd: 'echo seen' } }],
      };
      mock.reply(call, 'One.', call, 'Two.');
      const server = await codex.appServer();
      const thread = await server.startThread();
      assert.equal((await server.turn(thread, 'First')).answer, 'One.');
      assert.equal((await server.turn(thread, 'Second')).answer, 'Two.');
      assert.deepEqual(
        front.messages.slice(1).map(({ input }) => input.length),
        [1, 1, 1],
      );
      assert.deepEqual([front.sockets.length, mock.refusals, mock.last.results.length], [1, [], 2]);
    });
  }

  it("treats OpenAI as itself in dist/serve.js, which has none of Codex's entries", async () => {
    const model = 'gpt-6-sol';
    const openai = await rig.mock('responses', { models: [model], settings: { preset: 'openai' } });
    const front = await rig.own(acceptWebSockets(openai));
    const { url, token } = await rig.own(startServeProcess({ openai }));
    const table = (id, base_url, experimental_bearer_token) =>
      Object.entries({ name: id, base_url, experimental_bearer_token }).map(([key, value]) => [
        `model_providers.${id}.${key}`,
        value,
      ]);
    const tables = Object.fromEntries([...table('ours', url, token), ...table('plain', openai.baseUrl, openai.key)]);
    const codex = await rig.codex(undefined, { config: { ...tables, model, model_provider: 'ours' } });
    openai.script = { reasoning: 'Hm.', text: 'Done.' };
    const server = await codex.appServer();
    const threadId = await server.startThread();
    for (const prompt of ['First', 'Second']) await server.turn(threadId, prompt);
    const { input, tools, client_metadata } = front.messages[1];
    assert.deepEqual([input.length, tools, Boolean(client_metadata)], [1, undefined, true]);
    assert.equal(front.sockets[0].headers['thread-id'], threadId);

    const fork = await server.request('thread/fork', { threadId, modelProvider: 'plain' });
    assert.equal((await server.turn(fork.thread.id, 'Third')).answer, 'Done.');
    assert.equal(openai.last.body.input.filter(({ type }) => type === 'reasoning').length, 2);
    assert.deepEqual([front.messages.length, openai.refusals], [2, []]);
  });
});

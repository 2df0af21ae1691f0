import assert from 'node:assert/strict';
import { acceptWebSockets } from '../support/mocks/websocket.ts';
import { useRig } from '../support/rig.ts';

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
});

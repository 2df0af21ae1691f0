import assert from 'node:assert/strict';
import { DIALECT_PAIRS, DIALECTS } from '../support/mocks/mock-provider.ts';
import { PATCH, png } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

/** A turn with reasoning, a remark and parallel calls: a command, a patch, an MCP call and an MCP picture. */
const busyTurn = (place, addend) => [
  {
    reasoning: `Thinking at ${place}.`,
    text: `Working at ${place}.`,
    calls: [
      { name: 'exec_command', args: { cmd: `echo ran-at-${place}` } },
      { name: 'apply_patch', input: PATCH.replace('notes', place) },
      { name: 'add', args: { a: 40, b: addend } },
      { name: ({ description }) => description.includes('Takes a picture') },
    ],
  },
  { reasoning: `Checking at ${place}.`, text: `Finished at ${place}.` },
];

function assertWholeThread(receiver, other) {
  const { text, calls, images, raw } = receiver.last;
  assert.match(
    text,
    /Working at home.*ran-at-home.*sum=41.*Finished at home.*Working at away.*ran-at-away.*sum=42.*Finished at away/s,
  );
  assert.deepEqual([calls.length, images.length], [8, 3]);
  for (const token of other.minted.keys()) assert.ok(!raw.includes(token), "the other provider's state is withheld");
  const own = [...receiver.minted.keys()].slice(0, 2);
  for (const token of own) assert.ok(raw.includes(token), "the provider's own state returns");
  assert.deepEqual(receiver.refusals, []);
}

describe('a real Codex thread', () => {
  const rig = useRig();

  for (const [from, to] of DIALECT_PAIRS) {
    it(`moves from ${from} to ${to} and back, also after a resume and a gateway restart`, async () => {
      const { home, away, gateway } = await rig.startPair(from, to);
      const codex = await rig.codex(gateway, { mcp: true });
      const server = await codex.appServer();
      const thread = await server.startThread();
      const picture = { type: 'localImage', path: await codex.write('mine.png', png(3, 3)) };

      home.reply(...busyTurn('home', 1));
      assert.equal((await server.turn(thread, [{ type: 'text', text: 'Start' }, picture])).error, undefined);
      gateway.choose(away.reply(...busyTurn('away', 2)));
      assert.equal((await server.turn(thread, 'Carry on')).error, undefined);
      assert.equal(await codex.read('away.txt'), await codex.read('home.txt'));
      gateway.choose(home.reply('Back home.'));
      assert.equal((await server.turn(thread, 'Come back')).answer, 'Back home.');
      assertWholeThread(home, away);

      await server.close();
      await gateway.restart();
      gateway.choose(away.reply('Resumed.'));
      const { error, answer } = await codex.resume(thread, 'Once more');
      assert.deepEqual([error, answer], [undefined, 'Resumed.']);
      assertWholeThread(away, home);
    });
  }

  for (const dialect of DIALECTS) {
    it(`continues on ${dialect} after an interrupt and after a stream that broke`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      const server = await (await rig.codex(gateway)).appServer();
      const threadId = await server.startThread();
      const untilText = (frames) => frames.slice(0, frames.findIndex((frame) => frame.includes('early')) + 1);
      const partial = { reasoning: 'Hm.', text: 'early-later-' };
      mock.reply({
        ...partial,
        handle: ({ response, frames }) =>
          response.writeHead(200, { 'content-type': 'text/event-stream' }).write(untilText(frames).join('')),
      });
      const interrupted = server.turn(threadId, 'Start');
      const { turnId } = (await server.waitFor(({ method }) => method === 'item/agentMessage/delta')).params;
      await server.request('turn/interrupt', { threadId, turnId });
      assert.equal((await interrupted).status, 'interrupted');

      mock.reply({ ...partial, edit: untilText }, 'Whole.');
      const { error, answer } = await server.turn(threadId, 'Again');
      assert.deepEqual([error, answer, mock.requests.length, mock.refusals], [undefined, 'Whole.', 3, []]);
    });
  }

  it('continues on a model whose window is smaller than the thread', async () => {
    const [large, small] = [
      await rig.mock('anthropic'),
      await rig.mock('chat', { models: { small: { contextWindow: 16_000 } } }),
    ];
    const gateway = await rig.gateway({ providers: { large, small } });
    const server = await (await rig.codex(gateway)).appServer();
    const thread = await server.startThread();
    large.script = 'Many words. '.repeat(2500);
    for (const prompt of ['One', 'Two', 'Three']) await server.turn(thread, prompt);
    small.script = ({ raw }) => (raw.length / 4 > 16_000 ? { error: 'context' } : 'Short.');
    gateway.choose(small);
    for (const prompt of ['Four', 'Five']) {
      const { error, answer } = await server.turn(thread, prompt);
      assert.deepEqual([error, answer], [undefined, 'Short.']);
      assert.match(small.last.text, new RegExp(`One.*${prompt}`, 's'));
    }
  });

  it('continues on a text-only model, whose first request still has the pictures of the model before', async () => {
    const [seeing, blind] = [
      await rig.mock('anthropic'),
      await rig.mock('chat', { models: { blind: { images: false } } }),
    ];
    const gateway = await rig.gateway({ providers: { seeing, blind } });
    const codex = await rig.codex(gateway);
    const server = await codex.appServer();
    const thread = await server.startThread();
    await server.turn(thread, [{ type: 'localImage', path: await codex.write('mine.png', png()) }]);
    gateway.choose(blind);
    assert.equal((await server.turn(thread, 'Carry on')).answer, 'OK');
    assert.deepEqual([seeing.last.images.length, blind.last.raw.includes('iVBOR')], [1, false]);
  });
});

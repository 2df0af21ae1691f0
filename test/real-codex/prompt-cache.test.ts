import assert from 'node:assert/strict';
import { PATCH, png } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const TURNS = 50;

describe('a long real Codex thread on Anthropic', () => {
  const rig = useRig();

  it('reads 99% of each previous request from the cache, and is translated only where it grew', async function () {
    this.timeout(120_000);
    const { mock, gateway } = await rig.start('anthropic');
    const codex = await rig.codex(gateway);
    const path = await codex.write('screen.png', png());
    const server = await codex.appServer();
    const thread = await server.startThread();
    const shell = (cmd) => ({ name: 'exec_command', args: { cmd, login: false } });
    const work = [
      () => [shell('seq 200')],
      (turn) => [{ name: 'apply_patch', input: PATCH.replace('notes', `notes-${turn}`) }],
      () => [shell('echo a'), shell('echo b'), shell('echo c')],
      () => [{ name: 'view_image', args: { path } }],
      () => Array(12).fill({ name: 'get_goal' }),
    ];

    for (let turn = 0; turn < TURNS; turn++) {
      mock.reply(
        { reasoning: `Plan ${turn}.`, text: 'Working.', calls: work[turn % work.length](turn) },
        `Done ${turn}.`,
      );
      assert.equal((await server.turn(thread, `Task ${turn}`)).answer, `Done ${turn}.`);
    }

    const { requests } = mock;
    const shares = requests.slice(1).map(({ usage }, index) => usage.cached / requests[index].usage.input);
    assert.equal(requests.length, TURNS * 2);
    assert.ok(Math.min(...shares) >= 0.99, `Shares read from the cache: ${shares.map((share) => share.toFixed(2))}`);
    assert.equal(mock.last.unboundThinking, 0);
    assert.deepEqual(
      gateway.finished.map(({ memoised }) => Boolean(memoised)),
      requests.map((_, index) => index > 0),
    );
  });
});

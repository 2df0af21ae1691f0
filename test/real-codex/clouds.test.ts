import assert from 'node:assert/strict';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CLOUDS, startCloud } from '../support/mocks/clouds/index.ts';
import { describeWithStandIns } from '../support/mocks/clouds/programs.ts';
import { PATCH } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { startServeProcess } from '../support/serve-process.ts';

const TEAM_SECRET = 'team-7f3a9c1e5b2d8046';

async function filesIn(folder) {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
  return Promise.all(files.map(async (file) => [file, await readFile(file, 'latin1')]));
}

describeWithStandIns('real Codex on a cloud, through dist/serve.js', () => {
  const rig = useRig();

  async function start(preset, model) {
    const settings = { secretHeaders: ['X-Team-Key'] };
    const cloud = await rig.own(startCloud(preset, { model, settings }));
    const env = { ...cloud.programs.env, SWITCHBOARD_HEADER_WORK_X_TEAM_KEY: TEAM_SECRET };
    const gateway = await rig.own(startServeProcess({ work: cloud }, { env }));
    return { cloud, gateway, codex: await rig.codex(gateway) };
  }

  async function assertNoLeak({ cloud, gateway, codex }, result) {
    const files = [...(await filesIn(gateway.folder)), ...(await filesIn(codex.codexHome))];
    assert.ok(files.some(([name]) => name.includes('rollout')));
    for (const [place, text] of [['the log', gateway.output], ['the result', JSON.stringify(result)], ...files]) {
      for (const secret of [TEAM_SECRET, ...cloud.planted]) assert.ok(!text.includes(secret.slice(-20)), place);
    }
  }

  for (const [preset, { models }] of Object.entries(CLOUDS)) {
    for (const model of models) {
      it(`edits a file and runs a command on ${preset}/${model}, outliving a token`, async () => {
        const parts = await start(preset, model);
        const { cloud, codex } = parts;
        cloud.reply(
          () => {
            cloud.expire();
            return { reasoning: 'Edit first.', calls: [{ name: 'apply_patch', input: PATCH }] };
          },
          { calls: [{ name: 'exec_command', args: { cmd: 'cat notes.txt' } }] },
          'All done.',
        );
        const result = await codex.exec('Write the notes');
        assert.deepEqual([result.error, result.answer], [undefined, 'All done.']);
        assert.match(await codex.read('notes.txt'), /héllo/);
        assert.match(cloud.last.results[1].text, /héllo/);
        assert.deepEqual(
          cloud.requests.map(({ refusal }) => Boolean(refusal)),
          [false, true, false, false],
        );
        assert.deepEqual([cloud.runs().length, cloud.last.headers['x-team-key']], [2, TEAM_SECRET]);
        assert.ok(!Object.keys(cloud.last.headers).some((name) => /^(x-codex-|originator)/.test(name)));
        await assertNoLeak(parts, result);
      });
    }

    it(`shows ${preset}'s error without the secrets that it echoes`, async () => {
      const parts = await start(preset);
      const { cloud, codex } = parts;
      const echo = ({ headers }) => `Malformed: ${JSON.stringify(headers)} ${cloud.keys?.sessionToken}`;
      cloud.script = (request) => ({ status: 400, body: { message: echo(request) } });
      const result = await codex.exec('Hello');
      assert.match(result.error, /Malformed.*\[redacted\]/);
      await assertNoLeak(parts, result);
    });
  }
});

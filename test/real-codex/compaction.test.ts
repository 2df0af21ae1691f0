import assert from 'node:assert/strict';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { useRig } from '../support/rig.ts';

const SUMMARY = 'The parser is half fixed.';
const FORMS = {
  'a prompt': { stream_max_retries: 0 },
  'a trigger item': { stream_max_retries: 0, 'capabilities.remote_compaction': 'v2' },
};

for (const dialect of DIALECTS) {
  for (const [form, provider] of Object.entries(FORMS)) {
    describe(`real Codex compacting by ${form} on ${dialect}`, () => {
      const rig = useRig();
      let mock;
      let gateway;
      let server;
      let thread;
      beforeEach(async () => {
        ({ mock, gateway } = await rig.start(dialect));
        server = await (await rig.codex(gateway, { provider })).appServer();
        thread = await server.startThread();
        mock.reply(
          { reasoning: 'Look.', calls: [{ name: 'exec_command', args: { cmd: 'echo old-detail' } }] },
          'Looked.',
        );
        await server.turn(thread, 'Fix the parser');
      });

      async function nextRequestHolds() {
        assert.equal((await server.turn(thread, 'Go on')).error, undefined);
        assert.deepEqual(mock.refusals, []);
        return ['old-detail', SUMMARY].filter((words) => mock.last.text.includes(words));
      }

      it('keeps the history after a failed, empty or cut-off summary, and replaces it with a good one', async () => {
        for (const bad of [{ error: 'server' }, { text: '' }, { text: 'The par', finish: 'length' }]) {
          mock.script = bad;
          assert.equal((await server.compact(thread)).status, 'failed', JSON.stringify(bad));
          mock.script = 'OK';
          assert.deepEqual(await nextRequestHolds(), ['old-detail']);
        }
        mock.reply({ reasoning: 'Sum up.', text: SUMMARY });
        assert.equal((await server.compact(thread)).status, 'completed');
        assert.deepEqual(await nextRequestHolds(), [SUMMARY]);
      });

      it('compacts after an overflow, and carries on in the same turn', async () => {
        // After a context error Codex compacts by itself only while the thread has used few tokens in all.
        mock.reply({ text: 'Done.', usage: { input: 30_000 } });
        await server.turn(thread, 'More');
        mock.script = ({ text }) => {
          if (gateway.activities.at(-1).purpose === 'compaction') return SUMMARY;
          return text.includes('old-detail') ? { error: 'context' } : 'OK';
        };
        assert.deepEqual(await nextRequestHolds(), [SUMMARY]);
      });

      it('ends the turn with an error when compacting does not cure an overflow', async () => {
        mock.script = () => (gateway.activities.at(-1).purpose === 'compaction' ? SUMMARY : { error: 'context' });
        for (const prompt of ['One', 'Two', 'Three']) {
          assert.equal((await server.turn(thread, prompt)).error.codexErrorInfo, 'contextWindowExceeded');
        }
        assert.ok(mock.requests.length < 15);
      });

      it('compacts by itself when cached input nears the advertised window', async () => {
        mock.reply({ text: 'Full.', usage: { input: 195_000, cached: 194_000 } }, SUMMARY);
        await server.turn(thread, 'More');
        assert.deepEqual(await nextRequestHolds(), [SUMMARY]);
      });
    });
  }
}

import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { startServeProcess } from '../../support/serve-process.ts';
import { ANSWER, SUMMARY } from './puppet.ts';

/** The built gateway in front of a real server. `entry` and `model` stand in for the server's own. */
export const serve = (rig, server, { entry = server.entry, model = server.model } = {}) =>
  rig.own(startServeProcess({ local: { entry, model } }));

/** A custom endpoint's entry for the same server. */
export const asCustom = ({ origin }, preset) => ({ preset, baseUrl: `${origin}/v1`, auth: 'none' });

export const catalogEntry = async (gateway) => (await gateway.send('GET', '/models')).json.models[0];

/** The tokens of each request that the gateway has completed. */
export const promptsOf = (gateway) =>
  [...gateway.output.matchAll(/(\d+) tokens in \((\d+) cached\)/g)].map(([, input, cached]) => ({
    input: Number(input),
    cached: Number(cached),
  }));

/** A thread in real Codex, whose turns must all end with the task still known. */
export async function openThread(rig, gateway, options = {}) {
  const codex = await rig.codex(gateway, options);
  const app = await codex.appServer();
  // A real server reads a long thread slowly, on its one core.
  app.limitMs = 100_000;
  const threadId = await app.startThread();
  async function say(prompt) {
    const turn = await app.turn(threadId, prompt);
    assert.deepEqual([turn.error, turn.answer?.trim()], [undefined, ANSWER], gateway.output);
    return turn;
  }
  async function assertSummaryKeptTask() {
    const { thread } = await app.request('thread/read', { threadId });
    assert.ok((await readFile(thread.path, 'utf8')).includes(SUMMARY), 'the summary was made with the task in sight');
  }

  return {
    codex,
    app,
    threadId,
    say,
    async runsAndEdits() {
      await codex.write('notes.txt', 'a draft\n');
      const { items } = await say('@TASK @EXEC @PATCH @EDIT');
      assert.match(items.find(({ type }) => type === 'commandExecution').aggregatedOutput, /EXEC_42/);
      assert.equal(await codex.read('hello.txt'), 'PATCH_OK "é"\n');
      assert.equal(await codex.read('notes.txt'), 'a EDIT_OK\n');
    },
    async survivesEscape() {
      const from = app.messages.length;
      const { turn } = await app.request('turn/start', { threadId, input: [{ type: 'text', text: '@WAIT' }] });
      await app.waitFor(
        ({ method, params }) => method === 'item/started' && params.item.type === 'commandExecution',
        from,
      );
      await app.request('turn/interrupt', { threadId, turnId: turn.id });
      await app.waitFor(({ method }) => method === 'turn/completed', from);
      await say('Never mind.');
      await say('And now?');
    },
    /** The model reads a file far larger than its window, `times` times in one turn. */
    async readsUntilCompacted(times) {
      const line = 'the shop adds these prices to the total';
      await codex.write(
        'read.sh',
        `yes '${line}' | head -n 8000; echo >> count; [ $(wc -l < count) -lt ${times} ] || echo READ_"OK"`,
      );
      const { items } = await say('@READ');
      assert.ok(
        items.some(({ type }) => type === 'contextCompaction'),
        gateway.output,
      );
      await assertSummaryKeptTask();
    },
    async compacts() {
      assert.equal((await app.compact(threadId)).status, 'completed');
      await assertSummaryKeptTask();
      await say('Go on.');
    },
  };
}

/** Each prompt after the first began with the whole of the one before, but for the opening of its reply. */
export function assertCacheHits(prompts) {
  assert.ok(prompts.length >= 4, JSON.stringify(prompts));
  for (const [index, { cached }] of prompts.slice(1).entries()) {
    assert.ok(cached >= prompts[index].input - 20, JSON.stringify(prompts));
  }
}

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { until } from '../support/loopback.ts';
import { user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { ANSWER, STRICT_TEMPLATE } from './support/puppet.ts';
import { describeWithLlamaCpp, prepareLlamaCpp, startLlamaCpp } from './support/servers.ts';
import { asCustom, assertCacheHits, catalogEntry, openThread, promptsOf, serve } from './support/work.ts';

describeWithLlamaCpp('real llama.cpp, with a template that is strict about roles', function () {
  this.timeout(120_000);
  const rig = useRig();
  let llama;
  before(async () => {
    llama = await startLlamaCpp(['--ctx-size', '16384']);
  });
  after(() => llama.close());

  it('carries Codex through edits, Esc and a compaction', async () => {
    const gateway = await serve(rig, llama);
    const thread = await openThread(rig, gateway);
    await thread.runsAndEdits();
    assertCacheHits(promptsOf(gateway));
    await thread.survivesEscape();
    await thread.readsUntilCompacted(4);
  });

  it('is recognised behind custom-openai-responses, though it started after the gateway', async () => {
    const late = await rig.own(prepareLlamaCpp());
    const gateway = await serve(rig, late, { entry: asCustom(late, 'custom-openai-responses') });
    await until(() => gateway.output.includes('No model list'));
    late.start(['--model', 'puppet.gguf', '--alias', 'puppet', '--ctx-size', '16384']);
    await late.answers();
    const thread = await openThread(rig, gateway);
    await thread.runsAndEdits();
    assert.equal((await catalogEntry(gateway)).context_window, 16_384);
    await thread.survivesEscape();
  });

  it('works through its Responses endpoint too, where settings insist on that', async () => {
    const entry = {
      ...asCustom(llama, 'custom-openai-responses'),
      models: { puppet: { adapter: 'openai-responses' } },
    };
    const thread = await openThread(rig, await serve(rig, llama, { entry }));
    await thread.runsAndEdits();
    await thread.survivesEscape();
  });

  it('is recognised, with its size, under a name that it does not list', async () => {
    for (const preset of ['llamacpp', 'custom-openai-responses', 'custom-anthropic']) {
      const gateway = await serve(rig, llama, { entry: asCustom(llama, preset), model: 'any-name' });
      assert.equal((await catalogEntry(gateway)).context_window, 16_384, preset);
      assert.equal((await gateway.attempt([user('@TASK')])).text.trim(), ANSWER);
    }
  });

  it('tells its size in an overflow, after a restart with less', async () => {
    const server = await rig.own(startLlamaCpp(['--ctx-size', '16384']));
    const gateway = await serve(rig, server);
    assert.equal((await catalogEntry(gateway)).context_window, 16_384);
    server.child.kill();
    await server.exited;
    server.start(['--model', 'puppet.gguf', '--alias', 'puppet', '--ctx-size', '8192']);
    await server.answers();
    assert.equal((await gateway.attempt([user('1 '.repeat(5000))])).error.code, 'context_length_exceeded');
    assert.equal((await catalogEntry(gateway)).context_window, 8192);
  });

  it('takes a schema that it would refuse as it stands', async () => {
    const parameters = { type: 'object', properties: { any: true, list: { type: 'array', items: true } } };
    const tools = [{ type: 'function', name: 'loose', parameters }];
    assert.equal((await (await serve(rig, llama)).attempt([user('@TASK')], { tools })).text.trim(), ANSWER);
  });

  it('gives the template the effort, and turns thinking off for none', async () => {
    const listens = "{%- if reasoning_effort == 'high' or enable_thinking is false -%}@TASK{%- endif -%}";
    const gateway = await serve(
      rig,
      await rig.own(startLlamaCpp(['--ctx-size', '4096'], { template: listens + STRICT_TEMPLATE })),
    );
    const heard = [];
    for (const effort of ['none', 'low', 'high']) {
      heard.push((await gateway.attempt([user('Hello.')], { reasoning: { effort } })).text.includes(ANSWER));
    }
    assert.deepEqual(heard, [true, false, true]);
  });

  it('in router mode, tells the size of a model that is not loaded', async () => {
    const router = await rig.own(prepareLlamaCpp());
    await writeFile(join(router.home, 'models.ini'), '[puppet]\nmodel = puppet.gguf\nc = 24576\nnp = 2\n');
    router.start(['--models-preset', 'models.ini']);
    await router.answers();
    const gateway = await serve(rig, router);
    assert.equal((await catalogEntry(gateway)).context_window, 12_288);
    assert.equal((await gateway.attempt([user('@TASK')])).text, ANSWER);
    assert.equal((await router.call('/v1/models')).data.find(({ id }) => id === 'puppet').meta.n_ctx, 12_288);
  });

  it('is waited for while it loads its model, until the user cancels', async () => {
    // The server answers 503 for as long as it cannot open its model, and opening a pipe blocks.
    const loading = await rig.own(prepareLlamaCpp());
    execFileSync('mkfifo', [join(loading.home, 'pipe.gguf')]);
    loading.start(['--model', 'pipe.gguf']);
    await loading.answers(503);
    const gateway = await serve(rig, loading);
    const { app, threadId } = await openThread(rig, gateway);
    const { turn } = await app.request('turn/start', { threadId, input: [{ type: 'text', text: '@TASK' }] });
    await until(() => gateway.output.includes('waits for the model to load'));
    await app.request('turn/interrupt', { threadId, turnId: turn.id });
    await until(() => gateway.output.includes('cancelled'));
    assert.doesNotMatch(gateway.output, /failed/);
    loading.child.kill('SIGKILL');
  });
});

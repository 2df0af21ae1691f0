import assert from 'node:assert/strict';
import { until } from '../support/loopback.ts';
import { user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { ANSWER } from './support/puppet.ts';
import { describeWithOllama, startOllama } from './support/servers.ts';
import { asCustom, assertCacheHits, catalogEntry, openThread, serve } from './support/work.ts';

/** A Go template that writes a call as `call` does, from which Ollama learns how to read one. */
const template = (call = '{"name": "{{ .Function.Name }}", "parameters": {{ .Function.Arguments }}}') =>
  `{{ .Tools }}\n{{ range .Messages }}{{ .Role }}: {{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}${call}{{ end }}{{ end }}\n{{ end }}assistant: `;
/** Each format with the renderer and the parser that Ollama's library gives that family. */
const FAMILIES = {
  hermes: { renderer: 'qwen3-vl-thinking', parser: 'qwen3-thinking' },
  coder: { renderer: 'qwen3-coder', parser: 'qwen3-coder' },
  glm: { renderer: 'glm-4.7', parser: 'glm-4.7' },
  gemma4: { renderer: 'gemma4', parser: 'gemma4' },
  mistral: { template: template(), parser: 'ministral' },
  mistral32: { template: template('[TOOL_CALLS]{{ .Function.Name }}[ARGS]{{ .Function.Arguments }}') },
  harmony: { template: template(), parser: 'harmony' },
  llama3: { template: template() },
};

describeWithOllama('real Ollama', function () {
  this.timeout(120_000);
  const rig = useRig();
  let ollama;
  before(async () => {
    ollama = await startOllama();
  });
  after(() => ollama.close());
  beforeEach(() => {
    ollama.log = '';
  });
  const ask = (gateway, { input = [user('@TASK')], ...fields } = {}) => gateway.attempt(input, fields);

  it('as installed, carries Codex through edits, Esc and a compaction, in one context that stays loaded', async () => {
    const thread = await openThread(rig, await serve(rig, ollama));
    await thread.runsAndEdits();
    assertCacheHits(ollama.prompts);
    await thread.survivesEscape();
    await thread.compacts();
    // The first load shows what the server would choose.
    assert.deepEqual(ollama.loads, [4096, 32_768]);
  });

  it('at 16K, keeps the task through files that are far too long', async () => {
    const small = await rig.own(startOllama({ OLLAMA_CONTEXT_LENGTH: '16384' }));
    const thread = await openThread(rig, await serve(rig, small));
    await thread.say('@TASK');
    await thread.readsUntilCompacted(4);
    assert.deepEqual(small.loads, [16_384]);
  });

  it('stops a reply at the end of the context, and reports an overflow', async () => {
    const contextWindow = 2048;
    const gateway = await serve(rig, ollama, {
      entry: { ...ollama.entry, models: { [ollama.model]: { contextWindow } } },
    });
    const askWith = (digits) => ask(gateway, { input: [user(`@TASK${'1'.repeat(digits)}`)], tools: [] });
    // Each digit is a token, and the reply takes three.
    const { usage } = await askWith(1);
    assert.equal((await askWith(contextWindow - usage.input_tokens)).error.code, 'context_length_exceeded');
    await until(() => /filled up during its reply/.test(gateway.output), 'the log to name the cause');
  });

  for (const preset of ['custom-openai-responses', 'custom-openai-chat']) {
    it(`is recognised behind ${preset}, and hears Codex's instructions`, async () => {
      const gateway = await serve(rig, ollama, { entry: asCustom(ollama, preset) });
      const input = [{ role: 'developer', content: '@TASK' }, user('Hello.')];
      assert.equal((await ask(gateway, { input })).text, ANSWER);
      await (await openThread(rig, gateway)).runsAndEdits();
      assert.equal(await ollama.loadedContext(), 32_768);
    });
  }

  it('refuses a thread that is too long, where it would have dropped the task', async () => {
    const entry = { ...ollama.entry, models: { [ollama.model]: { contextWindow: 2048 } } };
    const input = [user('@TASK'), { role: 'assistant', content: '1 '.repeat(2000) }, user('Go on.')];
    assert.equal((await ask(await serve(rig, ollama, { entry }), { input })).error.code, 'context_length_exceeded');
    assert.equal(await ollama.loadedContext(), 2048);
  });

  it('turns thinking off for the effort none', async () => {
    const gateway = await serve(rig, ollama);
    assert.equal((await ask(gateway, { reasoning: { effort: 'high' } })).reasoning, 'I saw the task.');
    assert.equal((await ask(gateway, { reasoning: { effort: 'none' } })).reasoning, '');
  });

  it("keeps to a Modelfile's larger context, and within what a model was trained for", async () => {
    await ollama.create('roomy', { ...FAMILIES.coder, format: 'coder', parameters: { num_ctx: 49_152 } });
    await ollama.create('short', { ...FAMILIES.coder, format: 'coder', context: 8192 });
    for (const [model, size] of [
      ['roomy:latest', 49_152],
      ['short:latest', 8192],
    ]) {
      const gateway = await serve(rig, ollama, { model });
      assert.equal((await catalogEntry(gateway)).context_window, size);
      assert.equal((await ask(gateway)).text, ANSWER);
      assert.equal(await ollama.loadedContext(model), size);
    }
  });

  for (const [what, context, models, size] of [
    ['is the size', undefined, {}, 12_000],
    ['is cut to what the model was trained for', 8192, {}, 8192],
    ["yields to the model's own setting", undefined, { contextWindow: 20_000 }, 20_000],
  ]) {
    it(`loads a model once, and always tells Codex the truth, where the context in extraBody ${what}`, async () => {
      // The shared server may have the same weights loaded already.
      const own = await rig.own(startOllama());
      const model = 'sized:latest';
      const quirks = { extraBody: { options: { num_ctx: 12_000 } } };
      await own.create('sized', { ...FAMILIES.coder, format: 'coder', context });
      const gateway = await serve(rig, own, {
        entry: { ...own.entry, quirks, models: { [model]: models } },
        model,
      });
      const told = async () =>
        (await gateway.send('GET', '/models')).json.models.find(({ slug }) => slug === `local/${model}`).context_window;
      assert.equal(await told(), size);
      for (const _ of [1, 2]) {
        assert.equal((await ask(gateway)).text, ANSWER);
        assert.equal(await told(), size);
      }
      assert.deepEqual(own.loads, [size]);
    });
  }

  it("keeps to the server's own larger context, and remembers it once the model is unloaded", async () => {
    const roomy = await rig.own(startOllama({ OLLAMA_CONTEXT_LENGTH: '65536' }));
    const gateway = await serve(rig, roomy);
    await ask(gateway);
    await ask(gateway);
    assert.deepEqual(roomy.loads, [65_536]);
    await roomy.call('/api/chat', { model: roomy.model, keep_alive: 0 });
    await ask(gateway, { model: 'local/unlisted' });
    assert.equal((await catalogEntry(gateway)).context_window, 65_536);
  });

  it('takes a schema that it would refuse as it stands', async () => {
    const parameters = {
      type: 'object',
      properties: { any: true, nested: { type: 'object', properties: { any: true } } },
    };
    const tools = [{ type: 'function', name: 'loose', parameters }];
    assert.equal((await ask(await serve(rig, ollama), { tools })).text, ANSWER);
  });

  for (const [format, modelfile] of Object.entries(FAMILIES)) {
    it(`runs a command and edits files in the ${format} format`, async () => {
      await ollama.create(format, { format, ...modelfile, parameters: { num_ctx: 16_384 } });
      await (await openThread(rig, await serve(rig, ollama, { model: format }))).runsAndEdits();
      assertCacheHits(ollama.prompts);
    });
  }
});

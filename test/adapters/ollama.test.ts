import assert from 'node:assert/strict';
import { Registry } from '../../src/providers/routing/registry.ts';
import { parseSettings } from '../../src/providers/settings/index.ts';
import { cannedTransport } from '../support/mocks/canned-transport.ts';
import { randomSplits } from '../support/mocks/splits.ts';
import { assistant, call, functionTool, image, result, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';
import { dataFiles, describeWithData, readData, readJsonData } from '../support/shared-data.ts';

const lines = (...values) => ({ chunks: values.map((value) => Buffer.from(`${JSON.stringify(value)}\n`)) });
const OK = lines(
  { message: { content: 'OK' } },
  { done: true, done_reason: 'stop', prompt_eval_count: 9, eval_count: 1 },
);

describe('the ollama adapter', () => {
  const rig = useRig();

  async function start(entry = {}, answer = () => OK, model = 'p:latest') {
    const transport = cannedTransport(answer);
    const settings = { providers: { ollama: { preset: 'ollama', ...entry } }, model: `ollama/${model}` };
    return {
      gateway: await rig.gateway(settings, { transport, keys: { ollama: 'key' } }),
      sent: () => transport.requests.at(-1),
    };
  }

  it('posts to /api/chat from any form of the address, and forbids truncation', async () => {
    for (const path of ['', '/', '/v1', '/v1/', '/api', '/api/chat', '/v1/chat/completions']) {
      for (const kind of [{}, { preset: undefined, adapter: 'ollama', auth: 'none' }]) {
        const { gateway, sent } = await start({ ...kind, baseUrl: `http://localhost:11434${path}` });
        await gateway.ask();
        const { url, body } = sent();
        assert.deepEqual(
          [url, body.truncate, body.shift, body.options],
          ['http://localhost:11434/api/chat', false, false, { num_ctx: 32_768, num_predict: 8192 }],
        );
      }
    }
  });

  it("asks for the user's context and options, and for no context from the cloud", async () => {
    const own = await start({
      models: { 'p:latest': { contextWindow: 20_000 } },
      quirks: { extraBody: { keep_alive: '1h', options: { seed: 1 } } },
    });
    await own.gateway.ask();
    assert.deepEqual(
      [own.sent().body.options, own.sent().body.keep_alive],
      [{ num_ctx: 20_000, num_predict: 5000, seed: 1 }, '1h'],
    );
    const cloud = await start({ preset: 'ollama-cloud' });
    await cloud.gateway.ask();
    const { url, headers, body } = cloud.sent();
    assert.deepEqual([url, headers.authorization, body.options], ['https://ollama.com/api/chat', 'Bearer key', {}]);
  });

  it('gives the context in extraBody only to the models that it reaches', () => {
    const models = { own: { contextWindow: 20_000 }, chat: { adapter: 'openai-chat' } };
    const providers = { o: { preset: 'ollama', models, quirks: { extraBody: { options: { num_ctx: 65_536 } } } } };
    const listed = {
      short: { contextWindow: 8192 },
      roomy: { contextWindow: 99_000 },
      far: { contextWindow: 99_000, remote: true },
    };
    const registry = new Registry(
      parseSettings((name) => ({ providers })[name]),
      { discovered: { o: listed } },
    );
    assert.deepEqual(
      ['unlisted', 'short', 'roomy', 'far', 'own', 'chat'].map((id) => registry.target(`o/${id}`).model.contextWindow),
      [65_536, 8192, 65_536, 99_000, 20_000, 32_768],
    );
  });

  it("applies a model's settings under any spelling of its name", async () => {
    for (const [written, chosen] of [
      ['p', 'p:latest'],
      ['p:latest', 'P'],
    ]) {
      const { gateway, sent } = await start({ models: { [written]: { contextWindow: 20_000 } } }, () => OK, chosen);
      await gateway.ask();
      assert.equal(sent().body.options.num_ctx, 20_000);
    }
  });

  it('still applies the sampling fields that settings gave its OpenAI endpoint', async () => {
    const { gateway, sent } = await start({ quirks: { extraBody: { temperature: 0, stop: 'END', max_tokens: 900 } } });
    await gateway.ask();
    const { options, temperature } = sent().body;
    assert.deepEqual(
      [options, temperature],
      [{ num_ctx: 32_768, num_predict: 900, temperature: 0, stop: ['END'] }, undefined],
    );
  });

  it('keeps thinking apart from the answer where Ollama leaves it in tags', async () => {
    const pieces = ['<thi', 'nk>Hm.</think>', 'Yes.'].map((content) => ({ message: { content } }));
    const { gateway, sent } = await start({}, () => lines(...pieces, { done: true }));
    const reply = await gateway.ask();
    await gateway.ask([user('One'), ...reply.items, user('Two')]);
    assert.deepEqual(sent().body.messages[2], { role: 'assistant', content: 'Yes.', thinking: 'Hm.' });
  });

  it('gives a model back the thinking that 0.1.0 stored through the OpenAI endpoint', async () => {
    const encrypted_content =
      'switchboard:1:eyJpc3N1ZXIiOiI0YjM0MGJiMWVhNDhmZTA0Iiwic3RhdGUiOnsiZW5jb2RpbmciOiJyZWFzb25pbmciLCJ0ZXh0IjoiSSBzYXcgdGhlIHRhc2suIn19';
    const history = [
      user('One'),
      { type: 'reasoning', summary: [], encrypted_content },
      assistant('Done.'),
      user('Two'),
    ];
    for (const [model, thinking] of [
      ['p:latest', 'I saw the task.'],
      ['other', undefined],
    ]) {
      const { gateway, sent } = await start({}, () => OK, model);
      await gateway.ask(history);
      assert.equal(sent().body.messages[2].thinking, thinking);
    }
  });

  it('sends only the levels of thinking that Ollama knows', async () => {
    const { gateway, sent } = await start();
    const levels = [];
    for (const effort of ['none', 'minimal', 'medium', 'xhigh', undefined]) {
      await gateway.ask('Hello', { reasoning: { effort } });
      levels.push(sent().body.think);
    }
    assert.deepEqual(levels, [false, 'low', 'medium', 'high', undefined]);
  });

  it('sends calls with their arguments as objects, named results, and images as bare base64', async () => {
    const { gateway, sent } = await start();
    const picture = image();
    await gateway.ask([user('Look', picture), call('a'), result('a', [picture])]);
    const images = [picture.image_url.split(',')[1]];
    assert.deepEqual(sent().body.messages.slice(1), [
      { role: 'user', content: 'Look', images },
      {
        role: 'assistant',
        content: '',
        tool_calls: [{ id: 'a', function: { name: 'exec_command', arguments: { cmd: 'ls' } } }],
      },
      { role: 'tool', content: '[image]', tool_name: 'exec_command', tool_call_id: 'a' },
      { role: 'user', content: 'The images from those results:', images },
    ]);
  });

  it('restates the parts of a schema that Ollama would drop', async () => {
    const { gateway, sent } = await start();
    const properties = { at: { $ref: '#/$defs/point', description: 'Where' }, mode: { oneOf: [{ const: 'fast' }] } };
    await gateway.ask('Hello', {
      tools: [functionTool('t', { type: 'object', properties, $defs: { point: { type: 'string' } } })],
    });
    assert.deepEqual(sent().body.tools[0].function.parameters, {
      type: 'object',
      properties: { at: { type: 'string', description: 'Where' }, mode: { anyOf: [{ enum: ['fast'] }] } },
    });
  });

  it('enforces an output schema only where there are no tools to call', async () => {
    const { gateway, sent } = await start();
    const schema = { type: 'object' };
    const text = { format: { type: 'json_schema', name: 'out', schema } };
    await gateway.ask('Hello', { text, tools: [] });
    assert.deepEqual(sent().body.format, schema);
    await gateway.ask('Hello', { text });
    assert.equal(sent().body.format, undefined);
    assert.match(sent().body.messages[0].content, /JSON Schema/);
  });

  it('fails a reply that breaks off, or that ends in an error', async () => {
    const begun = { message: { content: 'Half' } };
    for (const [reply, words] of [
      [lines(begun), /before it was complete/],
      [lines(begun, { error: 'runner died' }), /runner died/],
    ]) {
      assert.match((await (await start({}, () => reply)).gateway.attempt()).error.message, words);
    }
  });

  it('names the fix when the model does not fit in memory', async () => {
    const error = 'model requires more system memory (21.3 GiB) than is available (9.1 GiB)';
    const { gateway } = await start({}, () => ({ status: 500, ...lines({ error }) }));
    const { code, message } = (await gateway.attempt()).error;
    assert.equal(code, 'invalid_prompt');
    assert.match(message, /memory.*21\.3 GiB.*contextWindow/);
  });

  describeWithData('recordings/ollama')('on recorded traffic', () => {
    for (const file of dataFiles('recordings/ollama', /\.ndjson$/)) {
      it(`reads ${file}, however it is split`, async () => {
        const bytes = readData(`recordings/ollama/${file}`);
        const expected = readJsonData(`recordings/ollama/${file.replace('.ndjson', '.expected.json')}`);
        const ends = [...randomSplits(bytes.length, 1), bytes.length];
        const { gateway } = await start({}, () => ({
          chunks: ends.map((end, index) => bytes.subarray(ends[index - 1], end)),
        }));
        const reply = await gateway.attempt('Hello', {
          tools: [...new Set(expected.toolCalls.map(({ name }) => name))].map((name) =>
            functionTool(name, { type: 'object' }),
          ),
        });
        assert.equal(reply.ending, expected.finish === 'completed' ? 'completed' : 'incomplete');
        assert.deepEqual([reply.text, reply.reasoning], [expected.text, expected.reasoning]);
        assert.deepEqual(
          reply.calls.map(({ name, arguments: json }) => ({ name, arguments: JSON.parse(json) })),
          expected.toolCalls,
        );
        assert.deepEqual(
          [reply.usage.input_tokens, reply.usage.output_tokens],
          [expected.usage.input, expected.usage.output],
        );
      });
    }
  });
});

import assert from 'node:assert/strict';
import { FORMATS } from '../../../src/pipeline/tool-calls/text/formats.ts';
import { readTextCalls } from '../../../src/pipeline/tool-calls/text/index.ts';
import { DIALECTS } from '../../support/mocks/mock-provider.ts';
import { useRig } from '../../support/rig.ts';

const CMD = 'echo "a < b" > out';
const JSON_CMD = JSON.stringify({ cmd: CMD });
const QWEN = `<function=exec_command>\n<parameter=cmd>\n${CMD}\n</parameter>\n</function>`;
const HERMES = `{"name": "exec_command", "arguments": ${JSON_CMD}}`;
const DSML = `<｜DSML｜invoke name="exec_command">\n<｜DSML｜parameter name="cmd" string="true">${CMD}</｜DSML｜parameter>\n</｜DSML｜invoke>`;

const SAMPLES = {
  'DeepSeek V3.2 and V4, MiniMax': [
    `<｜DSML｜tool_calls>\n${DSML}\n</｜DSML｜tool_calls>`,
    ...['|', '｜｜', '‖'].map((bars) => `<｜DSML｜tool_calls>\n${DSML}\n</｜DSML｜tool_calls>`.replaceAll('｜', bars)),
    DSML.replaceAll('｜', '|'),
    `<｜DSML｜calls>\n${DSML}\n</｜DSML｜calls>`.replaceAll('DSML｜', 'DSML｜ '),
    `<minimax:tool_call>\n<invoke name="exec_command">\n<parameter name="cmd">${CMD}</parameter>\n</invoke>\n</minimax:tool_call>`,
  ],
  'Qwen3 Coder, Nemotron, Seed': [
    `<tool_call>\n${QWEN}\n</tool_call>`,
    `${QWEN}\n</tool_call>`,
    QWEN.replaceAll('\n', '\r\n'),
    `<seed:tool_call>${QWEN}</seed:tool_call>`,
  ],
  'GLM, LongCat, Hunyuan': [
    `<tool_calls><tool_call>exec_command<tool_sep><arg_key>cmd</arg_key><arg_value>${CMD}</arg_value></tool_call></tool_calls>`,
    `<tool_call>exec_command\n<arg_key>cmd</arg_key>\n<arg_value>${CMD}</arg_value>\n</tool_call>`,
  ],
  'Llama 3.1': [`<function=exec_command>${JSON_CMD}</function>`],
  Kimi: [
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.exec_command:0<|tool_call_argument_begin|>${JSON_CMD}<|tool_call_end|><|tool_calls_section_end|>`,
  ],
  'DeepSeek V3 and R1': [
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>exec_command\n\`\`\`json\n${JSON_CMD}\n\`\`\`<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  ],
  'DeepSeek V3.1': [
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>exec_command<｜tool▁sep｜>${JSON_CMD}<｜tool▁call▁end｜>`,
  ],
  Mistral: [`[TOOL_CALLS]exec_command[ARGS]${JSON_CMD}`, `[TOOL_CALLS] [${HERMES}]`],
  'gpt-oss': [
    `<|start|>assistant<|channel|>commentary to=functions.exec_command <|constrain|>json<|message|>${JSON_CMD}<|call|>`,
  ],
  'Gemma 4': [`<|tool_call>call:exec_command{cmd:<|"|>${CMD}<|"|>}<tool_call|>`],
  'Hermes, Qwen, Granite, Llama': [
    `<tool_call>\n${HERMES}\n</tool_call>`,
    HERMES,
    JSON.stringify({ name: 'exec_command', arguments: { cmd: CMD } }, null, 2),
    JSON.stringify({ arguments: { cmd: CMD }, name: 'exec_command' }),
    `${HERMES};`,
    `<function_call>${HERMES}</function_call>`,
    `[TOOL_REQUEST]${HERMES}[END_TOOL_REQUEST]`,
    `<|action_start|><|plugin|>${HERMES}<|action_end|>`,
    `<|START_ACTION|>[{"tool_call_id": "0", "tool_name": "exec_command", "parameters": ${JSON_CMD}}]<|END_ACTION|>`,
    JSON.stringify({ tool_calls: [{ type: 'function', function: { name: 'exec_command', arguments: { cmd: CMD } } }] }),
    JSON.stringify({ type: 'tool_use', id: 'a', name: 'exec_command', input: { cmd: CMD } }),
    `<|python_tag|>{"name": "exec_command", "parameters": ${JSON_CMD}}`,
  ],
  OLMo: [`<function_calls>exec_command(cmd='${CMD}')</function_calls>`],
  'Llama 4, LFM': [
    `[exec_command(cmd='${CMD}')]`,
    `<|tool_call_start|>[exec_command(cmd=${JSON.stringify(CMD)})]<|tool_call_end|>`,
  ],
};

const QUOTED = [
  `It writes:\n\`\`\`xml\n${QWEN}\n\`\`\``,
  `It writes:\n~~~\n\`\`\`\n${QWEN}`,
  `\`\`\`json\n${HERMES}\n\`\`\`\n`,
  'It starts with `<function=exec_command>` or ``a ` <tool_call>{``.',
  `> ${QWEN.replaceAll('\n', '')}`,
  `Like this:\n\n    ${HERMES}`,
  `You could send ${HERMES}`,
  'The <tool_call> tag opens a call, as does "<function=name>".',
  'It writes <function=exec_command> and then <parameter=cmd>, or <invoke name="x">, or an <arg_key> tag.',
  '{"name": "Ada", "arguments": {}}',
  '{"name": "exec_command", "description": "Runs a command"}',
  '[a link](x), a < b, <div>, {braces} and <tool',
];

/** Runs the step alone, on a text that arrives in pieces of `size`. */
async function read(text, { size = text.length, type = 'text', reason = 'completed', ...request } = {}) {
  const events = [];
  const tools = [{ kind: 'function', name: 'exec_command' }];
  let streamed;
  const textOf = () => events.map((event) => (event.type === 'text' ? event.text : '')).join('');
  const model = async (_request, _context, { emit }) => {
    for (let at = 0; at < text.length; at += size) emit({ type, text: text.slice(at, at + size) });
    streamed = textOf();
    return { finish: { reason } };
  };
  const context = { target: { provider: { wire: {} } } };
  const { finish } = await readTextCalls(model)({ tools, ...request }, context, {
    emit: (event) => events.push(event),
  });
  const calls = events.filter((event) => event.type === 'call').map((call) => JSON.parse(call.arguments));
  return { text: textOf(), streamed, calls, lost: Boolean(finish.lostCall) };
}

describe('calls written as text', () => {
  for (const [families] of FORMATS) {
    it(`are read in the format of ${families}, however they are split`, async () => {
      for (const markup of SAMPLES[families]) {
        for (const size of [1, 2, 3, 7, 1000]) {
          const { text, calls } = await read(`Let me see.\n\n${markup}\n`, { size });
          assert.deepEqual([text, calls], ['Let me see.\n\n', [{ cmd: CMD }]], markup);
        }
        assert.deepEqual(
          (await read(`I will look.\n${markup}`, { type: 'reasoning', size: 5 })).calls,
          [{ cmd: CMD }],
          markup,
        );
      }
    });
  }

  it('never run when cut off before the end of their arguments', async () => {
    for (const markup of Object.values(SAMPLES).flat()) {
      const last = markup.indexOf('> out') + '> out'.length;
      for (let end = 1; end <= last; end++)
        assert.deepEqual((await read(markup.slice(0, end))).calls, [], markup.slice(0, end));
    }
  });

  it('are lost, so that the model is asked again, unless whole, known and last', async () => {
    const unclosed = QWEN.replace('</parameter>', '<parameter=workdir>\n/\n</parameter>');
    for (const markup of [
      QWEN.slice(0, -12),
      QWEN.replace('exec_command', 'bash'),
      `${QWEN}\nIt passed.`,
      unclosed,
      '<tool_call>\n',
      '<function=exec_comm',
    ]) {
      const { text, calls, lost } = await read(markup, { size: 3 });
      assert.deepEqual([text, calls, lost], ['', [], true], markup);
    }
  });

  it('are lost when the server took their first token', async () => {
    for (const markup of [
      `exec_command[ARGS]${JSON_CMD}`,
      'exec_command<arg_key>cmd</arg_key>',
      `to=exec_command<|message|>${JSON_CMD}`,
    ]) {
      const { calls, lost } = await read(markup, { size: 3 });
      assert.deepEqual([calls, lost], [[], true], markup);
    }
  });

  it('include a patch that ends the answer, unless it is quoted', async () => {
    const tools = [{ kind: 'custom', name: 'apply_patch' }];
    const patch = '*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n';
    const answers = [patch, `\`\`\`\n${patch}\`\`\``, `\`\`\`\n${patch}`, `${patch}That is the form.`];
    const readings = await Promise.all(answers.map((answer) => read(answer, { size: 3, tools })));
    assert.deepEqual(
      readings.map(({ streamed, calls, lost }) => [streamed, calls, lost]),
      answers.map((answer) => [answer, [], answer === patch]),
    );
  });

  it('do not include data that only begins like one', async () => {
    const data = 'It holds:\n{"arguments": {"a": 1}, "ok": true}\nand no more.';
    const { text, lost } = await read(data, { size: 3 });
    assert.deepEqual([text, lost], [data, false]);
  });

  it('may be several, may follow a closed fence, and may follow a draft in the reasoning', async () => {
    assert.equal(
      (await read(`\`\`\`\ncode\n\`\`\`\nSo: <tool_call>${QWEN}</tool_call>\n<tool_call>${QWEN}</tool_call>`)).calls
        .length,
      2,
    );
    const drafted = `${QWEN.replace('out', 'draft')}\nNo, rather:\n<tool_call>${QWEN}</tool_call>`;
    assert.deepEqual((await read(drafted, { type: 'reasoning' })).calls, [{ cmd: CMD }]);
  });

  it('stay text when only quoted, and all but a possible start of one streams at once', async () => {
    for (const quoted of QUOTED) {
      for (const size of [1, 4, 1000]) {
        const { text, streamed, calls, lost } = await read(quoted, { size });
        assert.deepEqual([text, streamed, calls, lost], [quoted, quoted.replace(/<tool$/, ''), [], false]);
      }
    }
  });

  it('stay text at the token limit, when no tool may be called, and in an answer that must be JSON', async () => {
    for (const options of [{ reason: 'max_tokens' }, { toolChoice: 'none' }, { output: 'json' }]) {
      const { text, calls } = await read(HERMES, options);
      assert.deepEqual([text, calls], [HERMES, []]);
    }
  });

  const rig = useRig();
  for (const dialect of DIALECTS) {
    it(`run in real Codex on ${dialect}`, async () => {
      const { mock, gateway } = await rig.start(
        dialect,
        ['responses', 'azure'].includes(dialect) ? { models: ['qwen3'] } : {},
      );
      const codex = await rig.codex(gateway);
      const typed = QWEN.replace('</function>', '<parameter=yield_time_ms>\n5000\n</parameter>\n</function>');
      mock.reply(
        `Trying.\n${QWEN.slice(0, 50)}`,
        `Running.\n${typed}`,
        { reasoning: DSML.replace('> out', '>> out') },
        'Done.',
      );
      const { items } = await codex.exec('Go');
      assert.deepEqual([await codex.read('out'), mock.refusals], ['a < b\na < b\n', []]);
      const said = items.filter(({ type }) => type === 'agent_message').map(({ text }) => text.trim());
      assert.deepEqual(said, ['Trying.', 'Running.', 'Done.']);
      assert.match(mock.requests[1].prompt, /written as text/);
      assert.ok(gateway.finished[0].notices.includes('Mended: call written as text.'));
    });
  }
});

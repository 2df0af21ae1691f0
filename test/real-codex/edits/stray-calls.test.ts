import assert from 'node:assert/strict';
import { DIALECTS } from '../../support/mocks/mock-provider.ts';
import { useRig } from '../../support/rig.ts';

const DONE = 'data: [DONE]\n\n';
const TOUCH = { name: 'exec_command', args: { cmd: 'echo ran >> log' } };
const CUT = { name: 'exec_command', json: '{"cmd":"echo ran >> log' };

const frame = (data) => `data: ${JSON.stringify(data)}\n\n`;
const without = (pattern) => (frames) => frames.filter((text) => !pattern.test(text));
const replacing = (pattern, text) => (frames) => frames.map((each) => each.replace(pattern, text));

/** Whole replies that end sloppily. */
const SLOPPY_ENDINGS = [
  ['chat', '[DONE] with no reason', without(/"finish_reason":"|"usage":\{/)],
  ['anthropic', 'no message_stop', without(/message_stop/)],
  ['anthropic', 'message_stop with no reason', without(/message_delta/)],
  ['google', '[DONE] with no reason', (frames) => [...replacing(/"finishReason":"STOP"/, '"index":0')(frames), DONE]],
  ['responses', '[DONE] with no last event', (frames) => [...without(/response\.completed/)(frames), DONE]],
];

describe('calls that go astray, in real Codex', () => {
  const rig = useRig();
  async function start(dialect) {
    const { mock, gateway } = await rig.start(
      dialect,
      ['responses', 'azure'].includes(dialect) ? { models: ['qwen3'] } : {},
    );
    const codex = await rig.codex(gateway);
    return { mock, gateway, codex, log: () => codex.read('log').catch(() => '') };
  }

  for (const dialect of DIALECTS.filter((name) => name !== 'google')) {
    it(`tells the model of a broken call on ${dialect}, and stops after four in a row`, async () => {
      const { mock, codex, log } = await start(dialect);
      mock.reply({ reasoning: 'Hm.', calls: [CUT] }, { calls: [TOUCH, CUT] }, 'Done.');
      const { answer, threadId } = await codex.exec('Go');
      assert.deepEqual([answer, await log(), mock.refusals], ['Done.', 'ran\n', []]);
      assert.deepEqual(
        mock.last.results.map(({ text }) => /not valid JSON/.test(text)),
        [true, false, true],
      );

      mock.script = { calls: [CUT] };
      const { error } = await codex.resume(threadId, 'Again');
      assert.match(error, /4 replies in a row/);
      assert.deepEqual([mock.requests.length, await log()], [3 + 4, 'ran\n']);
    });
  }

  for (const [dialect, slip] of [
    ['chat', { finish: 'tool_calls' }],
    ['anthropic', { finish: 'tool_use' }],
    ['google', { finish: 'MALFORMED_FUNCTION_CALL' }],
    [
      'responses',
      {
        calls: [TOUCH],
        edit: (frames) =>
          replacing(/"output":\[.*\]/, '"output":[]')(without(/output_item\.done.*function_call/s)(frames)),
      },
    ],
    ['chat', { status: 400, body: { error: { code: 'tool_use_failed', message: 'Failed to call a function.' } } }],
  ]) {
    it(`asks again when ${dialect} promises a call and sends none (${slip.finish ?? slip.status ?? 'announced'})`, async () => {
      const { mock, codex, log } = await start(dialect);
      mock.reply({ text: 'I will run it.', ...slip }, { calls: [TOUCH] }, 'Done.');
      assert.deepEqual([(await codex.exec('Go')).answer, await log(), mock.refusals], ['Done.', 'ran\n', []]);
      for (const request of mock.requests.slice(1)) assert.match(request.text, /no call arrived/);
    });
  }

  for (const [dialect, ending, edit] of SLOPPY_ENDINGS) {
    it(`takes a whole reply that ends with ${ending} on ${dialect}, but no cut call`, async () => {
      const { mock, codex, log } = await start(dialect);
      const cuts = dialect === 'google' ? [] : [{ calls: [CUT], edit }];
      mock.reply(...cuts, { calls: [TOUCH], edit }, { text: 'Done.', edit });
      assert.deepEqual(
        [(await codex.exec('Go')).answer, await log(), mock.requests.length],
        ['Done.', 'ran\n', cuts.length + 2],
      );
    });
  }

  it('mends a decorated name, a raw newline and fragments that repeat themselves, and says so', async () => {
    const { mock, gateway, codex, log } = await start('chat');
    const json = '{"cmd":"echo one >> log\necho two >> log"}';
    const fragments = [1, 9, 20, json.length].map((end) => ({
      index: 0,
      function: { name: 'default.exec_command', arguments: json.slice(0, end) },
    }));
    const chunks = fragments.map((call) => frame({ choices: [{ delta: { tool_calls: [call] } }] }));
    mock.reply({ raw: [...chunks, frame({ choices: [{ finish_reason: 'tool_calls' }] }), DONE].join('') });
    await codex.exec('Go');
    assert.equal(await log(), 'one\ntwo\n');
    assert.deepEqual(gateway.finished[0].notices, [
      'Mended: argument fragments that repeat themselves.',
      'Mended: prefixed tool name.',
      'Mended: loose JSON.',
    ]);
  });

  it("mends a Responses vendor's integers, and runs once a call that only its last event holds", async () => {
    const { mock, codex, log } = await start('responses');
    const float = { name: 'exec_command', json: '{"cmd":"echo ran >> log","yield_time_ms":5000.0}' };
    const renamed = (frames) =>
      frames.map((text) => (text.includes('response.completed') ? text.replace(/"(fc|call)_(?=\d)/g, '"$1_x') : text));
    mock.reply(
      { calls: [float] },
      { text: 'Now.', calls: [TOUCH], edit: without(/^(?!.*response\.completed).*function_call/s) },
      { calls: [TOUCH], edit: renamed },
      'Done.',
    );
    assert.deepEqual([(await codex.exec('Go')).answer, await log()], ['Done.', 'ran\nran\nran\n']);
  });

  it('streams the text of a message that was announced with no content', async () => {
    const { mock, codex } = await start('responses');
    mock.reply({ text: 'Streamed.', edit: replacing(/,"content":\[\]/, '') });
    const server = await codex.appServer();
    const { notifications } = await server.turn(await server.startThread(), 'Go');
    const deltas = notifications.filter(({ method }) => method === 'item/agentMessage/delta');
    assert.equal(deltas.map(({ params }) => params.delta).join(''), 'Streamed.');
  });

  it("leaves the calls of OpenAI's own models as they are", async () => {
    const { mock, gateway } = await rig.start('responses');
    const json = '{"cmd":"ls","yield_time_ms":5000.0}';
    mock.reply({ text: '<tool_call>{"name":', calls: [{ name: 'exec_command', json }] });
    const { text, calls, items } = await gateway.ask();
    assert.deepEqual([text, calls[0].arguments, items.length], ['<tool_call>{"name":', json, 2]);
  });
});

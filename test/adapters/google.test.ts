import assert from 'node:assert/strict';
import { sse } from '../support/mocks/dialect.ts';
import { call, objectOf, result, resultsFor, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const SHELL = { name: 'exec_command', args: { cmd: 'ls' } };

describe('the Gemini adapter', () => {
  const rig = useRig();
  let mock;
  let gateway;
  beforeEach(async () => {
    ({ mock, gateway } = await rig.start('google'));
  });

  async function replayOf(reply) {
    mock.reply(reply);
    const { items } = await gateway.ask('Go');
    await gateway.ask([user('Go'), ...items, ...resultsFor(items), user('Next')]);
    return mock.last.body.contents[1].parts;
  }

  for (const [model, control] of Object.entries({
    'gemini-2.5-pro': 'thinkingBudget',
    'gemini-2.5-flash': 'thinkingBudget',
    'gemini-3.1-pro-preview': 'thinkingLevel',
    'gemini-3-flash-preview': 'thinkingLevel',
  })) {
    it(`steers ${model} by ${control} at every effort, and asks for its thoughts`, async () => {
      gateway.choose(mock, model);
      for (const effort of ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max']) {
        await gateway.ask('Go', { reasoning: { effort }, temperature: 0.5 });
        const { thinkingConfig, maxOutputTokens = Infinity } = mock.last.body.generationConfig;
        assert.ok(control in thinkingConfig && (effort === 'none' || thinkingConfig.includeThoughts), effort);
        assert.ok(maxOutputTokens > 32_768);
      }
    });
  }

  it('returns the signature on the first of parallel calls only, with the ids that Gemini gave', async () => {
    const parts = await replayOf({
      calls: [
        { ...SHELL, id: 'one' },
        { ...SHELL, id: 'two' },
      ],
    });
    const [signature] = mock.minted.keys();
    assert.deepEqual(
      parts.map((part) => [part.functionCall.id, part.thoughtSignature]),
      [
        ['one', signature],
        ['two', undefined],
      ],
    );
  });

  it('returns a signature that came on an empty last part', async () => {
    const parts = await replayOf('Hello');
    assert.deepEqual(
      parts.flatMap((part) => part.thoughtSignature ?? []),
      [...mock.minted.keys()].slice(0, 1),
    );
  });

  it("puts the documented stand-in on another model's calls", async () => {
    await gateway.ask([user('Go'), call('c1'), result('c1')]);
    assert.equal(mock.last.body.contents[1].parts[0].thoughtSignature, 'skip_thought_signature_validator');
  });

  it('makes up ids that stay distinct across turns when Gemini gives none', async () => {
    gateway.choose(mock, 'gemini-2.5-flash');
    mock.script = { calls: [SHELL, SHELL] };
    const first = await gateway.ask('Go');
    const second = await gateway.ask([user('Go'), ...first.items, ...resultsFor(first.items)]);
    assert.equal(new Set([...first.calls, ...second.calls].map((made) => made.call_id)).size, 4);
  });

  it('keeps a JSON result a string, since Gemini reads $ref in an object as media', async () => {
    await gateway.ask([user('Go'), call('c1'), result('c1', '{"$ref":"#/a"}')]);
    assert.equal(mock.last.results[0].text, '{"$ref":"#/a"}');
  });

  it('gives Gemini 2.5 an output schema beside tools in a form that it accepts', async () => {
    gateway.choose(mock, 'gemini-2.5-flash');
    await gateway.ask('Go', {
      text: { format: { type: 'json_schema', name: 'a', schema: objectOf({ verdict_field: { type: 'string' } }) } },
    });
    assert.ok(mock.last.raw.includes('verdict_field'));
  });

  for (const [choice, mode] of [
    ['none', 'NONE'],
    ['required', 'ANY'],
    [{ type: 'function', name: 'exec_command' }, 'ANY'],
  ]) {
    it(`translates the tool choice ${JSON.stringify(choice)}`, async () => {
      await gateway.ask('Go', { tool_choice: choice });
      const config = mock.last.body.toolConfig.functionCallingConfig;
      assert.deepEqual([config.mode, config.allowedFunctionNames], [mode, choice.name && [choice.name]]);
    });
  }

  for (const [kind, reasons] of Object.entries({
    refusal: ['SAFETY', 'RECITATION', 'BLOCKLIST', 'PROHIBITED_CONTENT', 'SPII'],
    error: ['MISSING_THOUGHT_SIGNATURE', 'OTHER', 'A_NEW_REASON'],
  })) {
    for (const finish of reasons) {
      it(`fails on the ${kind} ${finish}, names it and runs no call`, async () => {
        mock.reply({ text: 'So', calls: [SHELL], finish });
        const { error, calls } = await gateway.attempt();
        assert.match(error.message, new RegExp(finish));
        assert.deepEqual([calls, gateway.finished[0].error.kind === 'refusal'], [[], kind === 'refusal']);
      });
    }
  }

  for (const finish of ['MALFORMED_FUNCTION_CALL', 'UNEXPECTED_TOOL_CALL']) {
    it(`runs no call after ${finish}, and asks again`, async () => {
      mock.reply({ text: 'So', calls: [SHELL], finish });
      assert.deepEqual((await gateway.ask()).calls, []);
      assert.match(mock.last.prompt, /no call arrived/);
    });
  }

  it('reports a blocked prompt as a refusal', async () => {
    mock.reply({ raw: sse({ promptFeedback: { blockReason: 'PROHIBITED_CONTENT' } }) });
    const { error } = await gateway.attempt();
    assert.deepEqual([error.code, gateway.finished[0].error.kind], ['invalid_prompt', 'refusal']);
  });

  it('follows a continuation token and sums the output', async () => {
    mock.reply({ text: 'First, ', finish: 'CONTINUATION' }, 'second.');
    const { text, usage } = await gateway.ask();
    assert.deepEqual([text, usage.output_tokens], ['First, second.', 40]);
    assert.equal(mock.minted.get(mock.last.body.continuationToken), 'continuation');
    assert.deepEqual(mock.last.body.contents, mock.requests[0].body.contents);
  });

  it('gives up on a reply that never stops continuing', async () => {
    mock.script = { text: 'More ', finish: 'CONTINUATION' };
    assert.notEqual((await gateway.attempt()).ending, 'completed');
    assert.ok(mock.requests.length <= 20);
  });
});

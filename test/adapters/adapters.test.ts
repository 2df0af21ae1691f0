import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readItems } from '../support/client.ts';
import { until } from '../support/loopback.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { everyByte } from '../support/mocks/splits.ts';
import { codexRequest, objectOf, PATCH, resultsFor, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const TEXT = 'Grüße, 世界 🌍\n\n  "quoted" \\ data: [DONE]\u2028end';
const SHELL = { name: 'exec_command', args: { cmd: 'ls' } };
const BUSY_TURN = {
  reasoning: 'Look first.',
  text: 'Listing now.',
  calls: [SHELL, { name: 'apply_patch', input: PATCH }, { name: 'add', args: { a: 1, b: 2 } }],
};

function assertBusyTurn({ text, reasoning, calls }) {
  assert.deepEqual([reasoning, text], ['Look first.', 'Listing now.']);
  assert.deepEqual(
    calls.map(({ type, namespace, name, arguments: json, input }) => [
      type,
      namespace,
      name,
      input ?? JSON.parse(json),
    ]),
    [
      ['function_call', undefined, 'exec_command', { cmd: 'ls' }],
      ['custom_tool_call', undefined, 'apply_patch', PATCH],
      ['function_call', 'mcp__tiny', 'add', { a: 1, b: 2 }],
    ],
  );
  assert.equal(new Set(calls.map((call) => call.call_id)).size, 3);
}

for (const dialect of DIALECTS) {
  describe(`the adapter contract: ${dialect}`, () => {
    const rig = useRig();
    let mock;
    let gateway;
    beforeEach(async () => {
      ({ mock, gateway } = await rig.start(dialect));
    });

    it('sends the prompt to the chosen model and streams its answer', async () => {
      mock.reply(TEXT);
      const reply = await gateway.ask(TEXT);
      assert.deepEqual([mock.last.model, mock.last.system, mock.last.prompt], [mock.model, 'You write code.', TEXT]);
      assert.deepEqual([reply.text, reply.streamedText], [TEXT, TEXT]);
      assert.ok(reply.terminal.response.id);
      assert.match(reply.headers['content-type'], /^text\/event-stream/);
    });

    it('returns reasoning, a remark and every kind of call in the form that Codex runs', async () => {
      mock.reply(BUSY_TURN);
      assertBusyTurn(await gateway.ask());
    });

    it('gives the same items as one JSON reply when not asked to stream', async () => {
      mock.reply(BUSY_TURN);
      const { status, json } = await gateway.send('POST', '/responses', codexRequest('Hello', { stream: false }));
      assert.deepEqual([status, json.status, json.object], [200, 'completed', 'response']);
      assertBusyTurn(readItems(json.output));
      assert.equal(json.usage.output_tokens, 20);
    });

    it('fails a request that does not stream with an HTTP error', async () => {
      mock.reply({ error: 'context' });
      const { status, json } = await gateway.send('POST', '/responses', codexRequest('Hello', { stream: false }));
      assert.deepEqual([status, json.error.code], [400, 'context_length_exceeded']);
    });

    it('keeps one item open at a time, with its deltas inside it', async () => {
      mock.reply(BUSY_TURN);
      let open;
      for (const { type, item } of (await gateway.ask()).events) {
        if (type === 'response.output_item.added') {
          assert.equal(open, undefined);
          open = item.type;
        } else if (type === 'response.output_item.done') open = undefined;
        else if (type === 'response.output_text.delta') assert.equal(open, 'message');
        else if (type.startsWith('response.reasoning_summary_text')) assert.equal(open, 'reasoning');
      }
      assert.equal(open, undefined);
    });

    it('replays a turn as one assistant message with its reasoning, even after a restart', async () => {
      mock.reply(BUSY_TURN);
      const { items } = await gateway.ask('Go');
      const signatures = [...mock.minted.keys()];
      await gateway.restart();
      await gateway.ask([user('Go'), ...items, ...resultsFor(items)]);
      const { turns, calls, raw } = mock.last;
      assert.deepEqual(
        turns.map(({ role }) => role),
        ['user', 'assistant', 'tool', 'tool', 'tool'],
      );
      assert.deepEqual([turns[1].text, turns[1].calls.length], ['Listing now.', 3]);
      assert.deepEqual(Object.values(calls[1].args), [PATCH]);
      // Gemini's reasoning returns in its signature alone.
      if (dialect !== 'google') assert.equal(turns[1].reasoning, 'Look first.');
      for (const token of signatures) assert.ok(raw.includes(token), 'every signature returns');
    });

    it('passes text on before the provider has finished, and ends the request when Codex cancels', async () => {
      const handle = ({ response, frames }) => {
        response.writeHead(200, { 'content-type': 'text/event-stream' });
        response.write(frames.slice(0, frames.findIndex((frame) => frame.includes('early')) + 1).join(''));
      };
      mock.reply({ text: 'early-later-', handle });
      const request = gateway.open('POST', '/responses').end(JSON.stringify(codexRequest()));
      const [response] = await once(request, 'response');
      for await (const chunk of response) if (chunk.includes('early')) break;
      await until(() => mock.last.closed && gateway.finished[0]?.state === 'cancelled');
    });

    it('decodes characters and events that the network splits', async () => {
      mock.reply({ text: TEXT, calls: [{ name: 'apply_patch', input: PATCH }], splits: everyByte });
      const { text, calls } = await gateway.ask();
      assert.deepEqual([text, calls[0].input], [TEXT, PATCH]);
    });

    for (const [noise, change] of Object.entries({
      'no space after the colon': (frame) => frame.replace(/^(data|event): /gm, '$1:'),
      'CRLF line ends': (frame) => frame.replace(/\r?\n/g, '\r\n'),
      comments: (frame) => `: still working\n\n${frame}`,
      'id and retry fields': (frame) => `id: 7\nretry: 100\n${frame}`,
      'no event names': (frame) => frame.replace(/^event: .*\n/, ''),
      'empty data lines between events': (frame) => `data:\n\n${frame}`,
      'JSON spread over several data lines': (frame) => frame.replace('data: {', 'data: {\ndata: '),
      'a byte order mark': (frame, index) => (index ? frame : `\uFEFF${frame}`),
      'no blank line after the last event': (frame, index, all) => (index < all.length - 1 ? frame : frame.trimEnd()),
    })) {
      it(`reads a stream with ${noise}`, async () => {
        mock.reply({ ...BUSY_TURN, edit: (frames) => frames.map(change) });
        assertBusyTurn(await gateway.ask());
      });
    }

    it('reports usage with cached and reasoning tokens inside the totals', async () => {
      mock.reply({ text: 'Hi', usage: { input: 1000, cached: 800, output: 50, reasoning: 30 } });
      const { usage } = await gateway.ask();
      assert.deepEqual(
        [usage.input_tokens, usage.input_tokens_details.cached_tokens, usage.output_tokens, usage.total_tokens],
        [1000, 800, 50, 1050],
      );
      // Anthropic does not count thinking apart.
      assert.equal(usage.output_tokens_details.reasoning_tokens, dialect === 'anthropic' ? 0 : 30);
    });

    it('asks for the output schema', async () => {
      const schema = objectOf({ verdict: { type: 'string' } });
      await gateway.ask('Judge', { text: { format: { type: 'json_schema', name: 'answer', strict: true, schema } } });
      assert.deepEqual(mock.last.outputSchema, schema);
    });

    it('reports the token limit as incomplete, and keeps the text so far', async () => {
      mock.reply({ text: 'Half an ans', finish: 'length' });
      const { ending, terminal, text } = await gateway.attempt();
      assert.deepEqual(
        [ending, terminal.response.incomplete_details.reason, text],
        ['incomplete', 'max_output_tokens', 'Half an ans'],
      );
    });

    it('reports a refusal as a failure that Codex does not retry', async () => {
      mock.reply({ finish: 'refusal' });
      assert.equal((await gateway.attempt()).error?.code, 'invalid_prompt');
    });

    it('does not pass off an empty answer to a prompt as a success', async () => {
      mock.reply({ text: '' });
      assert.equal((await gateway.attempt()).ending, 'failed');
    });

    it('never completes a stream that ends before the model has finished', async () => {
      const isEnding = (frame) => /"(finish_?|stop_)reason":"|response\.completed/i.test(frame);
      for (let kept = 0, total = 1; kept <= total; kept++) {
        const edit = (frames) => {
          total = frames.findIndex(isEnding);
          return frames.slice(0, kept);
        };
        mock.reply({ ...BUSY_TURN, edit });
        const { error, calls } = await gateway.attempt();
        assert.equal(error?.code, 'server_error', `after ${kept} events`);
        for (const { input, arguments: json } of calls) assert.ok(input === PATCH || JSON.parse(json));
      }
    });

    for (const [error, kind, code] of [
      ['auth', 'auth', 'invalid_prompt'],
      ['model', 'model', 'invalid_prompt'],
      ['quota', 'quota', 'invalid_prompt'],
      ['context', 'context', 'context_length_exceeded'],
      ['rate_limit', 'rate_limit', 'rate_limit_exceeded'],
      ['overloaded', 'overloaded', 'server_error'],
      ['server', 'server', 'server_error'],
    ]) {
      it(`reports the provider's ${error} error as ${code}, naming the provider`, async () => {
        mock.reply({ error });
        const reply = await gateway.attempt();
        assert.deepEqual([gateway.finished[0].error.kind, reply.error.code, mock.requests.length], [kind, code, 1]);
        assert.match(reply.error.message, /acme/i);
      });
    }

    it("keeps the gateway's token and a ChatGPT login from the provider", async () => {
      await gateway.ask(
        'Hi',
        {},
        { authorization: 'Bearer login-secret', 'chatgpt-account-id': 'account-secret', cookie: 'a=cookie-secret' },
      );
      assert.doesNotMatch(JSON.stringify(mock.last.headers), new RegExp(`-secret|${gateway.token}`));
    });

    it('hides the header that would make Codex report a flagged account', async () => {
      mock.reply({ text: 'Hi', headers: { 'openai-model': 'another-model' } });
      assert.equal((await gateway.ask()).headers['openai-model'], undefined);
    });
  });
}

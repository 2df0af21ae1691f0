import assert from 'node:assert/strict';
import { DIALECTS, TRANSLATED_DIALECTS } from '../support/mocks/mock-provider.ts';
import { assistant, call, developer, patchCall, patchResult, result, resultsFor, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const PROVIDERS = [
  ...DIALECTS.map((dialect) => [dialect, {}]),
  ['chat', { variant: 'deepseek' }],
  ['chat', { variant: 'mistral' }],
  ['anthropic', { models: ['claude-haiku-4-5'] }],
  ['google', { models: ['gemini-2.5-pro'] }],
];

const pair = (id, output = 'keep-result') => [call(id), result(id, output)];
const reasoning = (fields) => ({
  type: 'reasoning',
  summary: [{ type: 'summary_text', text: 'Thinking.' }],
  ...fields,
});
const agentMessage = (...content) => ({ type: 'agent_message', author: '/root', recipient: '/root/child', content });

/** What may follow a user's prompt. Every word that starts with `keep-` must reach the model. */
const HISTORIES = {
  'developer and system messages in the middle': [
    assistant('keep-a'),
    developer('keep-rule'),
    { ...developer('keep-system'), role: 'system' },
    user('keep-b'),
  ],
  'a developer message at the end': [assistant('keep-a'), developer('keep-rule')],
  'messages with plain string content and no type': [
    { role: 'assistant', content: 'keep-a' },
    { role: 'user', content: 'keep-b' },
  ],
  'empty and blank messages': [
    assistant(''),
    user(' \n'),
    assistant(),
    developer(''),
    assistant('', 'keep-a'),
    user('', 'keep-b'),
  ],
  'an empty last message': [assistant('keep-a'), user('')],
  'an ending on the assistant': [assistant('keep-a \n')],
  'an ending on lone reasoning': [reasoning({ id: 'rs_1', encrypted_content: 'unknown' })],
  'lone reasoning before the next prompt': [reasoning({ id: 'rs_1' }), user('keep-b')],
  "another server's plain reasoning": [
    reasoning({ content: [{ type: 'reasoning_text', text: 'Hm.' }], encrypted_content: null }),
    ...pair('c1'),
  ],
  'encrypted reasoning from elsewhere': [reasoning({ id: 'rs_1', encrypted_content: 'other:blob' }), ...pair('c1')],
  'a call that was never answered': [call('c1'), user('keep-b')],
  'an unanswered call at the end': [assistant('keep-a'), patchCall('c1')],
  'one of two calls unanswered': [call('c1'), call('c2'), result('c2', 'keep-result')],
  'messages between a call and its result': [
    call('c1'),
    developer('keep-rule'),
    user('keep-b'),
    result('c1', 'keep-result'),
  ],
  'a remark between a call and its result': [call('c1'), assistant('keep-a'), result('c1', 'keep-result')],
  'results in the other order': [call('c1'), patchCall('c2'), patchResult('c2', 'keep-two'), result('c1', 'keep-one')],
  'a result without its call': [result('gone', 'keep-result'), user('keep-b')],
  'a result before its call': [result('c1', 'keep-result'), call('c1'), user('keep-b')],
  'two results for one call': [...pair('c1'), result('c1', 'keep-again')],
  'context given as a result with no call id': [{ type: 'function_call_output', name: 'ide', output: 'keep-context' }],
  'empty results': [
    call('c1'),
    call('c2'),
    call('c3'),
    result('c1', ''),
    result('c2', []),
    result('c3', [{ type: 'input_text', text: '' }]),
  ],
  'one call id used in two rounds': [...pair('call_0', 'keep-one'), ...pair('call_0', 'keep-two')],
  'one call id used twice in a round': [call('c'), call('c'), result('c', 'keep-one'), result('c', 'keep-two')],
  'call ids with dots and colons': [...pair('functions.add:0', 'keep-one'), ...pair('functions.add.0', 'keep-two')],
  'long call ids that differ at the end': [
    ...pair(`${'x'.repeat(90)}1`, 'keep-one'),
    ...pair(`${'x'.repeat(90)}2`, 'keep-two'),
  ],
  'item ids of the wrong form': [
    { ...assistant('keep-a'), id: 'chatcmpl:1' },
    { ...patchCall('c1'), id: 'fc_1' },
    patchResult('c1', 'keep-result'),
  ],
  'arguments that are not JSON': [call('c1', 'exec_command', '{"cmd": "ls'), result('c1', 'keep-error')],
  'arguments that are not an object': [
    call('c1', 'exec_command', '[1]'),
    call('c2', 'exec_command', ''),
    result('c1'),
    result('c2'),
  ],
  'a call to a tool with an impossible name': [call('c1', 'repo.browser open!'), result('c1', 'keep-error')],
  'a hosted search': [
    { type: 'web_search_call', id: 'ws_1', status: 'completed', action: { type: 'search', query: 'q' } },
    assistant('keep-a'),
    user('keep-b'),
  ],
  'a change of effort': [
    assistant('keep-a'),
    { type: 'configuration_update', reasoning: { effort: 'high' } },
    user('keep-b'),
  ],
  "a parent agent's task in the encrypted field": [
    agentMessage(
      { type: 'input_text', text: 'keep-head' },
      { type: 'encrypted_content', encrypted_content: 'keep-task now' },
    ),
  ],
};

describe('histories that a strict provider would refuse as they stand', () => {
  const rig = useRig();

  for (const [history, items] of Object.entries(HISTORIES)) {
    it(`every provider accepts ${history}`, async () => {
      const input = [user('keep-prompt'), ...items];
      const faults = [];
      for (const [dialect, options] of PROVIDERS) {
        const { mock, gateway } = await rig.start(dialect, options);
        const { error } = await gateway.attempt(input);
        const lost = JSON.stringify(input)
          .match(/keep-\w+/g)
          .filter((word) => !mock.last?.text?.includes(word));
        const fault = error?.message ?? mock.refusals[0] ?? lost.join();
        if (fault) faults.push(`${dialect} ${JSON.stringify(options)}: ${fault}`);
      }
      assert.deepEqual(faults, []);
    });
  }

  for (const dialect of DIALECTS) {
    it(`${dialect} accepts a history that opens with a call, as after trimming`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      await gateway.ask(pair('c1'));
      assert.match(mock.last.text, /keep-result/);
    });

    it(`${dialect} is sent each result beside its own call when ids had to change`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      const ids = ['a.b', 'a:b', `${'x'.repeat(90)}1`, `${'x'.repeat(90)}2`];
      const calls = ids.map((id) => call(id, 'exec_command', { cmd: id }));
      await gateway.ask([user('Go'), ...calls, ...ids.map((id) => result(id, id)).reverse()]);
      const { calls: sent, results } = mock.last;
      const answerTo = ({ id }, index) => (id ? results.find(({ callId }) => callId === id) : results[index]).text;
      assert.deepEqual(sent.map(answerTo), ids);
    });

    it(`${dialect} accepts its own reasoning left alone by an interrupt`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      mock.reply({ reasoning: 'Hm.', text: 'Never seen.' });
      const { items } = await gateway.ask('Go');
      await gateway.ask([user('Go'), items[0], user('Stop, do this instead')]);
      assert.deepEqual(mock.refusals, []);
    });

    it(`${dialect} accepts history with calls when no tools are offered`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      mock.reply({ reasoning: 'Hm.', calls: [{ name: 'exec_command', args: { cmd: 'ls' } }] });
      const { items } = await gateway.ask('Go');
      await gateway.ask([user('Go'), ...items, ...resultsFor(items), user('Sum up')], { tools: [] });
      assert.deepEqual(mock.refusals, []);
    });
  }

  for (const dialect of TRANSLATED_DIALECTS) {
    it(`${dialect} is sent a remark and the call after it as one assistant message`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      await gateway.ask([user('Go'), { ...assistant('Listing now.'), phase: 'commentary' }, ...pair('c1')]);
      const said = mock.last.turns.filter(({ role }) => role === 'assistant');
      assert.deepEqual(
        said.map(({ text, calls }) => [text, calls.length]),
        [['Listing now.', 1]],
      );
    });

    it(`${dialect} is sent a later developer message in its place, not in the system prompt`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      await gateway.ask([user('One'), assistant('Two'), developer('A new rule'), user('Three')]);
      assert.equal(mock.last.system, 'You write code.');
      assert.match(mock.last.text, /Two.*A new rule.*Three/s);
    });

    it(`${dialect} is not sent a task that only OpenAI can decrypt`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      const sealed = { type: 'encrypted_content', encrypted_content: `gAAAAAB${'x9_-'.repeat(40)}=` };
      const { error } = await gateway.attempt([agentMessage({ type: 'input_text', text: 'Payload:' }, sealed)]);
      assert.deepEqual([error?.code, mock.requests.length], ['invalid_prompt', 0]);
      assert.match(error.message, /encrypted/i);
    });

    it(`${dialect} carries on past an item of an unknown type, and reports it`, async () => {
      const { gateway } = await rig.start(dialect);
      await gateway.ask([{ type: 'hologram', data: 1 }, user('Go')]);
      assert.match(gateway.finished[0].notices.join(), /hologram/);
    });

    for (const identity of [
      'You are Codex, an agent based on GPT-6.',
      'You are Codex, a coding agent based on GPT-5.',
      'You are GPT-5.2 running in the Codex CLI, a terminal-based coding assistant.',
    ]) {
      it(`${dialect} is not told "${identity}" except by the user`, async () => {
        const { mock, gateway } = await rig.start(dialect);
        const prompt = `${identity} Be brief.`;
        const input = [
          developer(prompt),
          user('One'),
          assistant('Two'),
          developer(`<model_switch>\n${prompt}\n</model_switch>`),
          user(identity),
        ];
        await gateway.ask('', { instructions: prompt, input });
        assert.equal(mock.last.text.match(/GPT-/g).length, 1);
        assert.ok(mock.last.prompt.endsWith(identity));
        assert.equal(mock.last.text.match(/Be brief\./g).length, 3);
      });
    }
  }
});

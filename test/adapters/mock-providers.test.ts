import assert from 'node:assert/strict';
import { startMockProvider } from '../support/mocks/mock-provider.ts';
import { call, patchCall, patchResult, png, result, user } from '../support/requests.ts';

const HI = { role: 'user', content: 'Hi' };
const OBJECT = { type: 'object' };

const chatCall = (id) => ({
  role: 'assistant',
  tool_calls: [{ id, type: 'function', function: { name: 'f', arguments: '{}' } }],
});
const chatRound = (id) => [HI, chatCall(id), { role: 'tool', tool_call_id: id, content: 'done' }];
const chatTool = (name, parameters = OBJECT) => [{ type: 'function', function: { name, parameters } }];
const claudeRound = (id, ...before) => [
  HI,
  { role: 'assistant', content: [...before, { type: 'tool_use', id, name: 'f', input: {} }] },
  { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: 'done' }] },
];
const claudeImages = (count, width) => {
  const source = { type: 'base64', media_type: 'image/png', data: png(width).toString('base64') };
  return [{ role: 'user', content: Array(count).fill({ type: 'image', source }) }];
};
const GEMINI_HI = { role: 'user', parts: [{ text: 'Hi' }] };
const geminiRound = (thoughtSignature) => [
  GEMINI_HI,
  { role: 'model', parts: [{ functionCall: { name: 'f' }, thoughtSignature }] },
  { role: 'user', parts: [{ functionResponse: { name: 'f', response: { output: 'done' } } }] },
];
const budget = (tokens) => ({ model: 'claude-haiku-4-5', thinking: { type: 'enabled', budget_tokens: tokens } });
const bearer = (key) => ({ authorization: `Bearer ${key}` });

/** For each API, a request that it accepts, and changes to the body that it must refuse, by the words of the refusal. */
const APIS = {
  chat: {
    path: '/v1/chat/completions',
    headers: bearer,
    body: { messages: chatRound('c1'), tools: chatTool('f') },
    refuses: [
      [/Extra inputs/, { store: false }],
      [/Unknown role/, { messages: [{ role: 'developer', content: 'Hi' }] }],
      [/at the beginning/, { messages: [HI, { role: 'system', content: 'Hi' }] }],
      [/must be followed/, { messages: [HI, chatCall('c1'), HI] }],
      [/must answer/, { messages: chatRound('c1').toSpliced(1, 1) }],
      [/Invalid tool call id/, { messages: chatRound('c'.repeat(41)) }],
      [/Duplicate/, { messages: [...chatRound('c1'), ...chatRound('c1')] }],
      [/not be empty/, { messages: [HI, { role: 'assistant', content: '' }, HI] }],
      [/empty array/, { tools: [] }],
      [/does not match/, { tools: chatTool('f'.repeat(65)) }],
      [/top level/, { tools: chatTool('f', { ...OBJECT, anyOf: [] }) }],
      [/does not define/, { tools: chatTool('f', { ...OBJECT, properties: { a: { $ref: '#/$defs/a' } } }) }],
      [/reasoning_effort/, { reasoning_effort: 'xhigh' }],
      [/must be passed back/, {}, 'deepseek'],
      [/Invalid tool call id/, {}, 'mistral'],
      [/after role 'tool'/, { messages: [...chatRound('abcdefghi'), HI] }, 'mistral'],
      [
        /signature/,
        { messages: [HI, { role: 'assistant', content: 'a', reasoning_details: [{ text: 'b', signature: 'c' }] }] },
        'openrouter',
      ],
    ],
  },
  anthropic: {
    path: '/v1/messages',
    headers: (key) => ({ 'x-api-key': key, 'anthropic-version': '2023-06-01' }),
    body: { max_tokens: 2000, messages: claudeRound('c1') },
    refuses: [
      [/max_tokens/, { max_tokens: undefined }],
      [/Extra inputs/, { temperature: 1 }],
      [/enabled is not supported/, { ...budget(1024), model: 'claude-opus-4-7' }],
      [/adaptive is not supported/, { ...budget(1024), thinking: { type: 'adaptive' } }],
      [/must be greater/, budget(2000)],
      [/must start with a thinking block/, budget(1024)],
      [/effort/, { output_config: { effort: 'minimal' } }],
      [/without `tool_result`/, { messages: claudeRound('c1').with(2, HI) }],
      [/unexpected `tool_use_id`/, { messages: claudeRound('c1').slice(2) }],
      [/must be unique and match/, { messages: claudeRound('functions.f:0') }],
      [/prefill/, { messages: [HI, { role: 'assistant', content: 'So' }] }],
      [/non-whitespace/, { messages: claudeRound('c1', { type: 'text', text: ' ' }) }],
      [/signature/, { messages: claudeRound('c1', { type: 'thinking', thinking: 'Hm', signature: 'made-up' }) }],
      [/web_search_tool_result/, { messages: claudeRound('c1', { type: 'server_tool_use', id: 's1' }) }],
      [/nullable/, { tools: [{ name: 'f', input_schema: { ...OBJECT, nullable: true } }] }],
      [/forcing/, { tools: [{ name: 'f', input_schema: OBJECT }], tool_choice: { type: 'any' } }],
      [/8000 pixels/, { messages: claudeImages(1, 8001) }],
      [/2000 pixels/, { messages: claudeImages(21, 2001) }],
      [/Too many images/, { model: 'claude-haiku-4-5', messages: claudeImages(101, 2) }],
    ],
  },
  google: {
    path: '/v1beta/models/gemini-3.1-pro-preview:generateContent',
    headers: (key) => ({ 'x-goog-api-key': key }),
    body: { model: undefined, contents: geminiRound('skip_thought_signature_validator') },
    refuses: [
      [/missing a thought_signature/, { contents: geminiRound(undefined) }],
      [/Corrupted/, { contents: geminiRound('made-up') }],
      [/must match/, { contents: geminiRound(undefined).with(2, GEMINI_HI) }],
      [/after a user turn/, { contents: geminiRound(undefined).slice(1) }],
      [/ending with a model/, { contents: [GEMINI_HI, { ...GEMINI_HI, role: 'model' }] }],
      [/not be empty/, { contents: [{ role: 'user', parts: [] }] }],
      [/does not match/, { tools: [{ functionDeclarations: [{ name: '1st' }] }] }],
      [/not supported/, { generationConfig: { thinkingConfig: { thinkingLevel: 'minimal' } } }],
    ],
  },
  responses: {
    path: '/v1/responses',
    headers: bearer,
    body: { input: [user('Hi'), call('c1'), result('c1')] },
    refuses: [
      [/begins with 'ctc'/, { input: [{ ...patchCall('c1'), id: 'fc_1' }, patchResult('c1')] }],
      [/call_id/, { input: [call('c'.repeat(65))] }],
      [/No tool output/, { input: [call('c1')] }],
      [/No tool call/, { input: [result('c1')] }],
      [/not found/, { input: [{ type: 'reasoning', id: 'rs_1', summary: [] }] }],
      [/could not be verified/, { input: [{ type: 'compaction', encrypted_content: 'made-up' }] }],
    ],
  },
  azure: {
    path: '/openai/v1/responses',
    headers: (key) => ({ 'api-key': key }),
    body: { input: [user('Hi')] },
    refuses: [[/include/, { include: ['output.encrypted_content'] }]],
  },
  chatgpt: {
    path: '/backend-api/codex/responses',
    headers: (key) => ({ ...bearer(key), 'chatgpt-account-id': 'acct' }),
    body: { input: [user('Hi')], store: false, stream: true },
    refuses: [
      [/Store must be/, { store: true }],
      [/Unsupported parameter/, { max_output_tokens: 10 }],
    ],
  },
};

describe('the mock providers', () => {
  let mock;
  afterEach(() => mock.close());

  async function post(changes = {}, key = mock.key) {
    const { path, headers, body } = APIS[mock.dialect];
    const json = JSON.stringify({ model: mock.model, ...body, ...changes });
    const response = await fetch(mock.origin + path, { method: 'POST', headers: headers(key), body: json });
    return { status: response.status, text: await response.text() };
  }

  for (const [dialect, { refuses }] of Object.entries(APIS)) {
    it(`${dialect} accepts a sound request, but not with another key`, async () => {
      mock = await startMockProvider(dialect);
      assert.equal((await post()).status, 200, mock.refusals[0]);
      assert.equal((await post({}, 'another')).status, dialect === 'google' ? 400 : 401);
    });

    for (const [words, changes, variant] of refuses) {
      it(`${variant ?? dialect} refuses with ${words}`, async () => {
        mock = await startMockProvider(dialect, { variant });
        const { status, text } = await post(changes);
        assert.ok(status >= 400 && status < 500);
        assert.match(text, words);
      });
    }
  }

  it('anthropic accepts its own signature only on the same text in the same conversation', async () => {
    mock = (await startMockProvider('anthropic')).reply({ reasoning: 'Hm', text: 'So' });
    const [thinking] = JSON.parse((await post({ messages: [HI] })).text).content;
    assert.equal((await post({ messages: claudeRound('c1', thinking) })).status, 200);
    assert.match((await post({ messages: claudeRound('c1', { ...thinking, thinking: 'Ha' }) })).text, /signature/);
    assert.match((await post({ system: 'New', messages: claudeRound('c1', thinking) })).text, /different conversation/);
  });

  it('anthropic reads from its cache only a marked, unchanged prefix within twenty blocks', async () => {
    mock = await startMockProvider('anthropic');
    const system = 'A rule. '.repeat(1000);
    const marked = { system, cache_control: { type: 'ephemeral' } };
    const reads = async (changes, length) => {
      await post({ ...changes, messages: Array(length).fill(HI) });
      return mock.last.usage.cached > 0;
    };
    assert.deepEqual(
      [await reads({ system }, 1), await reads(marked, 1), await reads(marked, 2)],
      [false, false, true],
    );
    assert.deepEqual([await reads({ ...marked, system: `${system}!` }, 2), await reads(marked, 30)], [false, false]);
  });
});

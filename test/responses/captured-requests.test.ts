import assert from 'node:assert/strict';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { useRig } from '../support/rig.ts';
import { dataFiles, describeWithData, readJsonData } from '../support/shared-data.ts';

const PROVIDERS = [
  ...[...DIALECTS, 'chatgpt'].map((dialect) => [dialect, {}]),
  ...['deepseek', 'kimi', 'mistral', 'openrouter'].map((variant) => ['chat', { variant }]),
  ['chat', { models: { 'text-only': { images: false } } }],
  ['anthropic', { models: ['claude-haiku-4-5'] }],
  ['google', { models: ['gemini-2.5-flash'] }],
];
const OF_THE_CAPTURE = ['host', 'content-length', 'content-encoding', 'accept-encoding', 'authorization'];

const capturedTurns = () =>
  dataFiles('codex-requests', /\.json$/).flatMap((file) =>
    readJsonData(`codex-requests/${file}`)
      .map((request, index) => ({ ...request, name: `${file} #${index}` }))
      .filter(({ method, path }) => method === 'POST' && path.endsWith('/responses')),
  );

describeWithData('codex-requests')('requests captured from Codex 0.177 and 0.140', () => {
  const rig = useRig();

  for (const [dialect, options] of PROVIDERS) {
    it(`are all accepted by ${dialect} ${JSON.stringify(options)}, with the user's words and the tools`, async () => {
      const { mock, gateway } = await rig.start(dialect, options);
      const login = mock.auth === 'forward' && { authorization: `Bearer ${mock.key}`, 'chatgpt-account-id': 'acct' };
      const faults = [];
      for (const { name, headers, body } of capturedTurns()) {
        const kept = Object.entries(headers).filter(([header]) => !OF_THE_CAPTURE.includes(header));
        const reply = await gateway.post(
          { ...body, model: 'switchboard/auto' },
          { ...Object.fromEntries(kept), ...login },
        );
        if (reply.ending !== 'completed') {
          faults.push(`${name}: ${reply.error?.message}`);
          continue;
        }
        const words = body.input
          .filter(({ role }) => role === 'user')
          .flatMap(({ content }) => content.flatMap(({ text }) => text ?? []));
        if (!words.every((text) => mock.last.text.includes(text.trim())))
          faults.push(`${name}: a user message is lost`);
        const declares = body.tools?.length || body.input.some(({ tools }) => tools?.length);
        const summarises = /"request_kind":"compaction"/.test(headers['x-codex-turn-metadata']);
        if (declares && !summarises && !mock.last.tools.length) faults.push(`${name}: the tools are lost`);
      }
      assert.ok(mock.requests.length > 0);
      assert.deepEqual([...faults, ...mock.refusals], []);
    });
  }
});

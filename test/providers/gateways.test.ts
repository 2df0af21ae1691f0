import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { snapshotSection } from '../../src/providers/models/snapshot.ts';
import { GATEWAYS } from '../../src/providers/presets/gateways.ts';
import { registryOf } from '../support/registry.ts';
import { useRig } from '../support/rig.ts';

const ACCOUNT = 'api.cloudflare.com/client/v4/accounts/0123abcd';
const ZEN = 'opencode.ai/inference';
const CODEX_HEADERS = { originator: 'codex_cli_rs', 'user-agent': 'codex_cli_rs/1', 'x-codex-window-id': 'w' };

describe('a multi-protocol gateway', () => {
  const rig = useRig();

  /** The requests that would leave this machine. */
  async function sent(entry, model, threads = ['thread-1']) {
    const requests = [];
    const send = async (request) => {
      requests.push(request);
      return { status: 404, headers: {}, body: Readable.from([]) };
    };
    const known = { codexEntries: [{ slug: 'gpt-5.5' }] };
    const options = { known, keys: { p: 'sk-key' }, transport: { send, close() {} } };
    const gateway = await rig.gateway({ model: `p/${model}`, providers: { p: entry } }, options);
    for (const prompt_cache_key of threads) await gateway.attempt('Hi', { prompt_cache_key }, CODEX_HEADERS);
    return requests;
  }

  for (const [preset, model, url, keyHeader = 'authorization', more] of [
    ['opencode', 'claude-opus-5-5', `${ZEN}/anthropic/v1/messages`, 'x-api-key'],
    ['opencode', 'gpt-5.5', `${ZEN}/openai/v1/responses`],
    ['opencode', 'gpt-9-unlisted', `${ZEN}/openai/v1/responses`],
    [
      'opencode',
      'gemini-3.5-flash',
      `${ZEN}/google/v1beta/models/gemini-3.5-flash:streamGenerateContent?alt=sse`,
      'x-goog-api-key',
    ],
    ['opencode', 'minimax-m3', `${ZEN}/openai/v1/chat/completions`],
    ['opencode-go', 'minimax-m3', `${ZEN}/go/anthropic/v1/messages`, 'x-api-key'],
    [
      'opencode-go',
      'minimax-m3',
      `${ZEN}/go/openai/v1/chat/completions`,
      undefined,
      { models: { 'minimax-m3': { adapter: 'openai-chat' } } },
    ],
    ['vercel', 'alibaba/qwen3-coder-next', 'ai-gateway.vercel.sh/v1/messages', 'x-api-key'],
    ['cloudflare', 'anthropic/claude-opus-5-5', `${ACCOUNT}/ai/v1/messages`, undefined, { baseUrl: ACCOUNT }],
    [
      'cloudflare',
      '@cf/openai/gpt-oss-120b',
      `${ACCOUNT}/ai/v1/chat/completions`,
      undefined,
      { baseUrl: `${ACCOUNT}/ai/run/` },
    ],
    ['huggingface', 'zai-org/GLM-5.3:fastest', 'router.huggingface.co/v1/chat/completions'],
    ['kimi-coding', 'k3', 'api.kimi.com/coding/v1/chat/completions'],
    [
      'xiaomi-token-plan',
      'mimo-v2.6-pro',
      'token-plan-ams.xiaomimimo.com/v1/chat/completions',
      undefined,
      { region: 'ams' },
    ],
  ]) {
    it(`${preset} gets ${model} at ${url}, under our own name`, async () => {
      const [{ url: actual, headers }] = await sent({ preset, ...more }, model);
      assert.equal(actual.href, `https://${url}`);
      assert.deepEqual(
        Object.keys(headers).filter((name) => headers[name].includes('sk-key')),
        [keyHeader],
      );
      assert.deepEqual(
        Object.keys(CODEX_HEADERS).map((name) => headers[name]),
        [undefined, 'switchboard', undefined],
      );
    });
  }

  for (const model of ['minimax-m3', 'gpt-6-luna', 'gemini-4-argon', 'glm-5.3']) {
    it(`OpenCode Go is told one session for each thread on ${model}`, async () => {
      const requests = await sent({ preset: 'opencode-go' }, model, ['one', 'one', 'two', undefined]);
      const sessions = requests.map(({ headers }) => headers['x-opencode-session']);
      assert.ok(sessions.every(Boolean));
      assert.deepEqual(
        sessions.map((session) => sessions.indexOf(session)),
        [0, 0, 2, 3],
      );
    });
  }

  it("speaks to each model in the snapshot's protocol, and offers none that is kept for another client", () => {
    for (const { id: preset, snapshot, baseUrl } of GATEWAYS.filter(({ protocols }) => protocols)) {
      const registry = registryOf({ providers: { p: { preset, baseUrl: baseUrl ?? ACCOUNT } } });
      const models = registry.models(registry.settings.providers[0]);
      assert.ok(models.length > 5, preset);
      for (const { id } of models) {
        assert.equal(
          registry.target(`p/${id}`).provider.adapter,
          snapshotSection(snapshot)[id].adapter ?? 'openai-chat',
          id,
        );
        assert.ok(!(preset.startsWith('opencode') && id.endsWith('-free')), id);
      }
    }
  });
});

import assert from 'node:assert/strict';
import { costOf } from '../../src/core/provider/cost.ts';
import { snapshotSection } from '../../src/providers/models/snapshot.ts';
import { until } from '../support/loopback.ts';
import { billFor, cacheOf } from '../support/mocks/anthropic-cache.ts';
import { assistant, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const NO_TOKENS = { input: 0, cached: 0, cacheWrite: 0, output: 0, reasoning: 0 };
const assertCost = (actual, expected) =>
  assert.ok(Math.abs(actual - expected) < 1e-9, `$${actual}, and not $${expected}`);

describe('the cost of a request', () => {
  const rig = useRig();

  async function costOn(dialect, variant, model, replies, fields = {}) {
    const { mock, gateway } = await rig.start(dialect, { variant, models: [model] });
    mock.reply(...[replies].flat().map((reply) => ({ text: 'OK', ...reply })));
    await gateway.ask('Hello', fields);
    return gateway.finished.at(-1).cost;
  }

  for (const [dialect, variant, model, step, below, above] of [
    ['responses', 'openai', 'gpt-6-sol', 272_000, [2, 10], [4, 15]],
    ['anthropic', 'anthropic', 'claude-haiku-5-5', 100_000, [0.1, 0.5], [0.5, 2.5]],
    ['google', 'gemini', 'gemini-3.1-pro-preview', 200_000, [2, 12], [4, 18]],
  ]) {
    it(`steps up as a whole past ${step} tokens on ${model}`, async () => {
      for (const [input, [perInput, perOutput]] of [
        [step, below],
        [step + 1, above],
      ]) {
        const cost = await costOn(dialect, variant, model, { usage: { input, output: 1000 } });
        assertCost(cost, (input * perInput + 1000 * perOutput) / 1e6);
      }
    });
  }

  it('takes no step for the sum of several rounds', async () => {
    const usage = { input: 60_000, output: 0 };
    const rounds = [{ usage, finish: 'pause_turn', search: { query: 'q', url: 'https://a.example' } }, { usage }];
    const cost = await costOn('anthropic', 'anthropic', 'claude-haiku-5-5', rounds, {
      tools: [{ type: 'web_search' }],
    });
    assertCost(cost, 0.012 + 0.01);
  });

  for (const [model, service_tier, dollars] of [
    ['gpt-6-sol', 'default', 0.2],
    ['gpt-6-sol', 'priority', 0.4],
    ['gpt-6-sol', 'fast', 0.4],
    ['gpt-6-sol', 'flex', 0.1],
    ['gpt-6-astra', 'ultrafast', 6],
    ['gpt-5.5', 'priority', 1.25],
  ]) {
    it(`follows the ${service_tier} tier on ${model}`, async () => {
      const reply = { usage: { input: 100_000, output: 0 } };
      assertCost(await costOn('responses', 'openai', model, reply, { service_tier }), dollars);
    });
  }

  it("includes OpenAI's searches", async () => {
    const reply = { usage: { input: 1000, output: 0 }, search: { query: 'q', url: 'https://a.example' } };
    assertCost(await costOn('responses', 'openai', 'gpt-6-sol', reply), 0.002 + 0.01);
  });

  it("is halved outside DeepSeek's peak hours", () => {
    const { price } = snapshotSection('deepseek')['deepseek-flash'];
    const at = (time) => costOf({ ...NO_TOKENS, input: 1e6 }, price, Date.parse(`2027-01-${time}Z`));
    for (const time of ['04T01:00', '04T03:59', '08T06:00', '08T09:59']) assert.equal(at(time), 0.3, time);
    for (const time of ['04T00:59', '04T04:00', '04T10:00', '09T02:00', '10T07:00']) assert.equal(at(time), 0.15, time);
  });

  it('is what the provider reports, with or without a known price', async () => {
    const on = (dialect, variant, model, reported) => costOn(dialect, variant, model, { usage: { reported } });
    assertCost(await on('chat', 'openrouter', 'a/b', { cost: 0.25 }), 0.25);
    assert.equal(await on('chat', 'openrouter', 'a/b', { cost: 0 }), 0);
    const ownKey = { cost: 0.05, is_byok: true, cost_details: { upstream_inference_cost: 1 } };
    assertCost(await on('chat', 'openrouter', 'a/b', ownKey), 1.05);
    assertCost(await on('responses', 'xai', 'grok-4.7', { cost_in_usd_ticks: 7_443_500 }), 0.00074435);
    for (const cost of [-1, '1', { total_cost: 1 }, null])
      assert.equal(await on('chat', undefined, 'a', { cost }), undefined);
  });

  describe('that is forwarded', () => {
    async function forward(dialect, variant, path, body, usage = undefined) {
      const { mock, gateway } = await rig.start(dialect, { variant });
      mock.answerOther = () => ({ data: [], usage });
      const login = dialect === 'chatgpt' && { authorization: `Bearer ${mock.key}`, 'chatgpt-account-id': 'a' };
      assert.equal((await gateway.send('POST', path, body, { ...login })).status, 200);
      return until(() => gateway.finished[0]);
    }
    const usage = { input_tokens: 1100, input_tokens_details: { image_tokens: 1000 }, output_tokens: 4000 };

    it("is an image's tokens at the image model's prices", async () => {
      const { slug, cost } = await forward('responses', 'openai', '/images/edits', { model: 'gpt-image-2' }, usage);
      assert.equal(slug, 'acme/gpt-image-2');
      assertCost(cost, (100 * 5 + 1000 * 8 + 4000 * 30) / 1e6);
    });

    it("is a search's fee", async () => {
      const { purpose, cost } = await forward('responses', 'openai', '/alpha/search', { model: 'switchboard/auto' });
      assert.deepEqual([purpose, cost], ['search', 0.01]);
    });

    it('is unknown on a plan, and for an image model with no known price', async () => {
      const onPlan = await forward('chatgpt', 'chatgpt', '/images/generations', { model: 'gpt-image-2' }, usage);
      const unknown = await forward('responses', 'openai', '/images/generations', { model: 'painter' }, usage);
      for (const { cost, usage } of [onPlan, unknown]) assert.deepEqual([cost, usage.output], [undefined, 4000]);
    });
  });
});

describe("the lifetime of Claude's cache", () => {
  const rig = useRig();
  const PERSON = { 'x-codex-window-id': 't:0', 'thread-id': 't', originator: 'codex_vscode' };

  /** Two prompts with a pause between them. */
  async function pause(minutes, headers, facts = {}) {
    const models = { 'claude-sonnet-4-6': facts };
    const { mock, gateway } = await rig.start('anthropic', { variant: 'anthropic', models });
    const first = [user('word'.repeat(5000))];
    await gateway.ask(first, {}, headers);
    cacheOf(mock).wait(minutes);
    await gateway.ask([...first, assistant('OK'), user('Next')], {}, headers);
    assertCost(gateway.finished[0].cost + gateway.finished[1].cost, billFor(mock.requests));
    return mock.last.usage.cached === mock.requests[0].usage.input ? 'read' : 'written again';
  }

  it('is an hour where a person prompts the thread, and is billed so', async () => {
    assert.deepEqual([await pause(59, PERSON), await pause(61, PERSON)], ['read', 'written again']);
  });

  for (const [who, headers, facts] of [
    ['`codex exec`', { originator: 'codex_exec' }],
    ['a sub-agent', { 'x-openai-subagent': 'collab_spawn' }],
    ['a review', { 'x-openai-subagent': 'review' }],
    ['a model whose `hourCache` is off', {}, { hourCache: false }],
  ]) {
    it(`is five minutes for ${who}`, async () => {
      const after = (minutes) => pause(minutes, { ...PERSON, ...headers }, facts);
      assert.deepEqual([await after(4), await after(6)], ['read', 'written again']);
    });
  }

  it('is an hour through OpenRouter too, and never asked of a model that is not Claude', async () => {
    const router = await rig.start('chat', { variant: 'openrouter', models: ['anthropic/claude-sonnet-4.6'] });
    await router.gateway.ask('Hello', {}, PERSON);
    assert.equal(router.mock.last.body.cache_control.ttl, '1h');
    const { mock, gateway } = await rig.start('anthropic', { variant: 'minimax' });
    await gateway.ask('Hello', {}, PERSON);
    assert.ok(!mock.last.raw.includes('"ttl"'));
  });
});

import assert from 'node:assert/strict';
import { unsignedToken } from '../support/codex/chatgpt-account.ts';
import { useRig } from '../support/rig.ts';

describe("a ChatGPT workspace's backend", () => {
  const rig = useRig();

  /** `workspace(regional)` is the account's entry in ChatGPT's list. */
  async function start(workspace, plan = 'enterprise') {
    const key = unsignedToken('login', { chatgpt_plan_type: plan });
    const { mock, gateway } = await rig.start('chatgpt', { key });
    const regional = await rig.mock('chatgpt', { key });
    mock.answerOther = () => ({ accounts: [{ id: 'another' }, { id: 'acct', ...workspace(regional) }] });
    const login = { authorization: `Bearer ${key}`, 'chatgpt-account-id': 'acct' };
    return { mock, regional, gateway, login, ask: (fields = {}) => gateway.attempt('Hello', fields, login) };
  }
  const boundTo = (origin) => ({ workspace_backend_origin: origin, account_routing_override: 'us' });

  it('gets every turn, image and search, after one look-up', async () => {
    const { mock, regional, gateway, login, ask } = await start(({ origin }) => boundTo(origin));
    await Promise.all([ask(), ask({ service_tier: 'priority' })]);
    await gateway.send('POST', '/images/generations', { prompt: 'A cat' }, login);
    await gateway.send('POST', '/alpha/search', {}, login);
    const sent = [...regional.requests, ...regional.otherRequests].map(({ headers }) => headers);
    assert.deepEqual(
      sent.map((headers) => headers['x-openai-account-routing-override']),
      ['us', 'us', 'us', 'us'],
    );
    assert.ok(sent.some((headers) => headers['x-codex-routing-hint'] === 'model=gpt-5.5;tier=priority'));
    assert.deepEqual([mock.requests.length, mock.otherRequests.length], [0, 1]);
  });

  it('is the usual one when the workspace is not bound', async () => {
    const free = { workspace_backend_origin: 'NO_CONSTRAINT', account_routing_override: 'NO_CONSTRAINT' };
    const { mock, ask } = await start(() => free);
    assert.equal((await ask()).ending, 'completed');
    assert.equal(mock.last.headers['x-openai-account-routing-override'], undefined);
  });

  it('is not looked up for a personal plan', async () => {
    const { mock, ask } = await start(({ origin }) => boundTo(origin), 'plus');
    await ask();
    assert.deepEqual([mock.requests.length, mock.otherRequests.length], [1, 0]);
  });

  it('must be known before anything is sent, and a failed look-up is made again', async () => {
    let entry = { id: 'someone else' };
    const { mock, ask } = await start(() => entry);
    assert.match((await ask()).error.message, /does not list this login's workspace/);
    entry = boundTo('not an address');
    assert.match((await ask()).error.message, /not OpenAI's/);
    assert.equal(mock.requests.length, 0);
    entry = {};
    assert.equal((await ask()).ending, 'completed');
  });
});

import assert from 'node:assert/strict';
import { PATCH, png } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

describe('real Codex with a ChatGPT login', () => {
  const rig = useRig();
  let home;
  let away;
  let gateway;
  let codex;
  beforeEach(async () => {
    ({ home, away, gateway } = await rig.startPair('chatgpt', 'anthropic'));
    codex = await rig.codex(gateway, { login: true });
    home.key = codex.account.accessToken;
  });

  it('works on ChatGPT, then on another provider that never sees the login, then on ChatGPT again', async () => {
    home.reply({ reasoning: 'Edit.', calls: [{ name: 'apply_patch', input: PATCH }] }, 'Edited.');
    const { threadId, answer } = await codex.exec('Write the notes');
    assert.deepEqual([answer, home.last.headers['chatgpt-account-id']], ['Edited.', codex.account.id]);
    assert.match(await codex.read('notes.txt'), /héllo/);

    gateway.choose(away.reply({ reasoning: 'Hm.', text: 'Seen.' }));
    assert.equal((await codex.resume(threadId, 'Look')).answer, 'Seen.');
    const sent = JSON.stringify(away.last.headers) + away.last.raw;
    for (const secret of [home.key, codex.account.id, ...home.minted.keys()]) assert.ok(!sent.includes(secret));

    gateway.choose(home);
    assert.equal((await codex.resume(threadId, 'Back')).answer, 'OK');
    assert.equal(home.last.turns.find(({ calls }) => calls.length).reasoning, 'Edit.');
    assert.ok(!JSON.stringify(home.last.headers).includes(gateway.token));
  });

  it('refreshes an expired login and carries on, with its earlier reasoning', async () => {
    home.reply({ reasoning: 'Hm.', text: 'First.' });
    const { threadId } = await codex.exec('Hello');
    home.key = codex.account.refreshedToken;
    const { error, answer } = await codex.resume(threadId, 'Again');
    assert.deepEqual([error, answer], [undefined, 'OK']);
    assert.ok(home.last.turns.some(({ reasoning }) => reasoning === 'Hm.'));
  });

  it("keeps its login when another provider refuses that provider's key", async () => {
    gateway.choose(away.reply({ error: 'auth' }));
    assert.match((await codex.exec('Hello')).error, /away/i);
    assert.ok(!codex.account.paths.includes('/oauth/token'));
  });

  it('generates an image through ChatGPT', async () => {
    home.image = png().toString('base64');
    home.reply({ calls: [{ name: 'imagegen', args: { prompt: 'A cat' } }] });
    assert.equal((await codex.exec('Draw')).error, undefined);
    assert.deepEqual([home.otherRequests[0].body.prompt, home.last.images.length], ['A cat', 1]);
  });
});

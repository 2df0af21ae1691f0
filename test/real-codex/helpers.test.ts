import assert from 'node:assert/strict';
import {
  activitiesOf,
  assertAppendOnly,
  ENDLESS,
  FINDING,
  NON_SEARCHERS,
  SEARCH,
  SEARCHERS,
  SHELL_CALL,
  SOURCE_LIST,
  searchCall,
  startHelped,
  textOnly,
} from '../support/helper-model.ts';
import { until } from '../support/loopback.ts';
import { png } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

describe("real Codex with a provider's own search", () => {
  const rig = useRig();

  for (const name of ['anthropic', 'google', 'openrouter']) {
    it(`shows the search of ${name} and its sources, replays it and compacts it`, async () => {
      const { mock, gateway } = await rig.start(...SEARCHERS[name]);
      const codex = await rig.codex(gateway);
      mock.reply({ reasoning: 'Look it up.', ...FINDING }, FINDING);
      const { items, answer, threadId } = await codex.exec('Which?');
      assert.deepEqual(
        [items.filter(({ type }) => type === 'web_search').length, answer],
        [1, FINDING.text + SOURCE_LIST],
      );

      const server = await codex.appServer();
      await server.request('thread/resume', { threadId });
      const turn = await server.turn(threadId, 'Sure?');
      assert.deepEqual([turn.items.some(({ type }) => type === 'webSearch'), turn.answer], [true, answer]);
      assert.equal(mock.last.turns.find(({ role }) => role === 'assistant').text, FINDING.text);
      assert.equal((await server.compact(threadId)).status, 'completed');
      // The prompt cache holds only while the tools stay the same.
      assert.deepEqual([mock.refusals, mock.last.body.tools], [[], mock.requests.at(-2).body.tools]);
    });
  }

  it("follows Codex's search setting", async () => {
    const { mock, gateway } = await rig.start('anthropic');
    const config = { sandbox_mode: 'read-only', 'tools.web_search.allowed_domains': ['nodejs.example'] };
    const codex = await rig.codex(gateway, { config });
    for (const mode of ['disabled', 'cached', 'live']) await codex.exec('-c', `web_search="${mode}"`, 'Which?');
    assert.deepEqual(
      mock.requests.map(({ search, body }) => search && body.tools.at(-1).allowed_domains),
      [false, ['nodejs.example'], ['nodejs.example']],
    );
  });
});

describe('real Codex with a helper model', () => {
  const rig = useRig();

  for (const name of ['chat', 'google', 'anthropic', 'responses']) {
    it(`searches for ${name}, also beside a command, and has the results after a restart and a switch`, async () => {
      const { main, helper, gateway } = await startHelped(rig, NON_SEARCHERS[name]);
      const codex = await rig.codex(gateway);
      helper.reply(FINDING, FINDING);
      main.reply(
        { reasoning: 'Both.', calls: [searchCall('beside'), SHELL_CALL] },
        { reasoning: 'More.', calls: [searchCall()] },
        'It is 26.',
      );
      const { items, answer, threadId } = await codex.exec('Which?');
      assert.deepEqual(
        items.flatMap(({ query }) => query ?? []),
        ['beside', SEARCH.query],
      );
      assert.equal(answer, `It is 26.${name === 'responses' ? '' : SOURCE_LIST}`);
      await gateway.restart();
      await codex.resume(threadId, 'Thanks');
      assertAppendOnly(main);
      gateway.choose(helper);
      assert.equal((await codex.resume(threadId, 'And you?')).answer, 'OK');
      for (const { last } of [main, helper]) {
        assert.deepEqual(
          last.results.map(({ text }) => /local|LTS/.exec(text)?.[0]),
          ['local', 'LTS', 'LTS'],
        );
      }
    });
  }

  it('keeps the search tool in a request to summarise, so that it reads the prompt cache', async () => {
    const { main, gateway } = await startHelped(rig, NON_SEARCHERS.chat);
    const server = await (await rig.codex(gateway)).appServer();
    const threadId = await server.startThread();
    await server.turn(threadId, 'Hello');
    await server.compact(threadId);
    const [turn, summary] = main.requests.map(({ tools }) => tools.map(({ name }) => name));
    assert.deepEqual([turn.includes('web_search'), summary], [true, turn]);
  });

  it('searches and sees through a ChatGPT login, which the main provider never gets', async () => {
    const { main, helper, gateway } = await startHelped(rig, textOnly('chat'), ['chatgpt']);
    const codex = await rig.codex(gateway, { login: true });
    helper.key = codex.account.accessToken;
    helper.reply('A grey square.', FINDING);
    main.reply({ calls: [searchCall()] });
    const { answer } = await codex.exec('Which?', '-i', await codex.write('shot.png', png()));
    assert.equal(answer, `OK${SOURCE_LIST}`);
    assert.match(main.last.text, /A grey square.*The current LTS/s);
    assert.ok(!JSON.stringify(main.last.headers).includes(helper.key));
  });

  it('is interrupted during a search, and goes on with the next turn', async () => {
    const { main, helper, gateway } = await startHelped(rig, ['chat']);
    const server = await (await rig.codex(gateway)).appServer();
    const threadId = await server.startThread();
    main.reply({ reasoning: 'Look it up.', calls: [searchCall()] });
    helper.reply(ENDLESS);
    const running = server.turn(threadId, 'Which?');
    await until(() => helper.last);
    const { params } = await server.waitFor(({ method }) => method === 'turn/started');
    await server.request('turn/interrupt', { threadId, turnId: params.turn.id });
    assert.equal((await running).status, 'interrupted');
    await until(() => helper.last.closed);
    assert.deepEqual([(await server.turn(threadId, 'Go on')).answer, main.refusals], ['OK', []]);
  });

  it('has an attached and a viewed image described once, through a failure, restarts and a compaction', async () => {
    const { main, helper, gateway } = await startHelped(rig, textOnly('chat'));
    const codex = await rig.codex(gateway, { provider: { 'capabilities.remote_compaction': 'v2' } });
    helper.reply('The attached one.', 'The viewed one.');
    const path = await codex.write('viewed.png', png(3, 3));
    main.reply({ calls: [{ name: 'view_image', args: { path } }] }, { error: 'quota' });
    const { threadId, error } = await codex.exec('Look', '-i', await codex.write('attached.png', png()));
    assert.match(error, /credit/);
    await gateway.restart();
    await codex.resume(threadId, 'Again');
    assert.match(main.last.text, /The attached one.*The viewed one/s);
    assertAppendOnly(main);

    const server = await codex.appServer();
    await server.request('thread/resume', { threadId });
    assert.equal((await server.compact(threadId)).status, 'completed');
    await gateway.restart();
    await server.turn(threadId, 'Go on');
    assert.match(main.last.text, /The attached one/);
    assert.equal(activitiesOf(gateway, 'vision').length, 2);
  });
});

describe('real Codex with a fallback model', () => {
  const rig = useRig();
  async function start() {
    const { home, away, gateway } = await rig.startPair('anthropic', 'google');
    gateway.configure({ fallbackModels: [`away/${away.model}`] });
    return { home, away, gateway, codex: await rig.codex(gateway) };
  }

  it('finishes a tool loop on it and stays there, while a new thread tries the chosen model', async () => {
    const { home, away, codex } = await start();
    home.reply({ reasoning: 'Look.', calls: [SHELL_CALL] }, { error: 'overloaded' });
    away.script = 'From the fallback.';
    const { answer, threadId } = await codex.exec('Go');
    assert.deepEqual([answer, (await codex.resume(threadId, 'More')).answer], [away.script, away.script]);
    assert.deepEqual([home.requests.length, away.refusals, away.last.results.length], [2, [], 1]);
    assert.equal((await codex.exec('New')).answer, 'OK');
  });

  for (const [error, tries] of Object.entries({ rate_limit: 6, quota: 1 })) {
    it(`asks each model ${tries} times when both fail with ${error}, and only the last failure is final`, async () => {
      const { home, away, gateway, codex } = await start();
      for (const mock of [home, away]) mock.script = { error, headers: { 'retry-after-ms': '10' } };
      assert.match((await codex.exec('Go')).error, /home .*fallback failed too: away /);
      assert.deepEqual([home.requests.length, away.requests.length], [tries, tries]);
      assert.equal(
        gateway.finished.findIndex((activity) => activity.error.final),
        2 * tries - 1,
      );
    });
  }
});

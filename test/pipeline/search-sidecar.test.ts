import assert from 'node:assert/strict';
import {
  activitiesOf,
  assertAppendOnly,
  ClientThread,
  ENDLESS,
  FINDING,
  NON_SEARCHERS,
  SEARCH,
  SEARCHERS,
  SHELL_CALL,
  searchCall,
  startHelped,
  withSearch,
} from '../support/helper-model.ts';
import { until } from '../support/loopback.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { codexRequest, functionTool } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const SEARCHING = { reasoning: 'Look it up.', calls: [searchCall()] };
const offersSearch = ({ last }) => last.search || last.tools.some(({ name }) => name === 'web_search');
const resultsOf = ({ last }) => last.results.map(({ text }) => text);

for (const [name, kind] of Object.entries(NON_SEARCHERS)) {
  describe(`search through the helper for ${name}`, () => {
    const rig = useRig();
    let main;
    let helper;
    let gateway;
    let thread;
    beforeEach(async () => {
      ({ main, helper, gateway } = await startHelped(rig, kind));
      helper.script = FINDING;
      thread = new ClientThread(gateway, withSearch());
    });

    it('answers the call within the reply, and keeps the result for later turns and other models', async () => {
      main.reply(SEARCHING, 'It is 26.');
      const reply = await thread.ask('Which?');
      assert.deepEqual(reply.calls, []);
      assert.equal(reply.items.find(({ type }) => type === 'web_search_call').action.query, SEARCH.query);
      assert.ok(reply.text.startsWith('It is 26.') && (reply.text + reply.reasoning).includes(SEARCH.url));
      const results = resultsOf(main);
      assert.match(results.join(), /untrusted.*<web_results>\nThe current LTS is 26.\nSource: Releases https:/s);

      await thread.ask('Thanks');
      await gateway.restart();
      await thread.ask('Again');
      assertAppendOnly(main);
      assert.ok(!main.last.search && !main.last.unboundThinking);
      for (const dialect of DIALECTS) {
        const other = await rig.mock(dialect);
        gateway.configure({ providers: { [dialect]: other }, model: `${dialect}/${other.model}`, helperModel: '' });
        await thread.ask('And you?');
        assert.deepEqual([other.refusals, resultsOf(other)], [[], results]);
      }
      assert.equal(helper.requests.length, 1);
    });

    it("answers a search beside Codex's own calls, and hands over only those", async () => {
      main.reply({ ...SEARCHING, calls: [searchCall(), SHELL_CALL, searchCall('second')] });
      const { calls } = await thread.ask('Which?');
      assert.deepEqual([calls.map((call) => call.name), main.requests.length], [['exec_command'], 1]);
      await thread.ask();
      assert.deepEqual(
        resultsOf(main).map((text) => text.includes(FINDING.text)),
        [false, true, true],
      );
      await thread.ask('Thanks');
      assertAppendOnly(main);
    });

    it('stops a model that would search for ever, and gets its answer', async () => {
      const isTold = ({ body }) => /"none"/i.test(JSON.stringify([body.tool_choice, body.toolConfig]));
      main.script = (request) => (isTold(request) ? 'Enough.' : SEARCHING);
      assert.match((await thread.ask('Which?')).text, /^Enough/);
      assert.deepEqual([main.requests.length, helper.requests.length], [7, 5]);
      assert.match(resultsOf(main).at(-1), /No more searches/);
    });

    it('offers no search without a helper', async () => {
      gateway.configure({ helperModel: '' });
      await thread.ask('Which?');
      assert.equal(offersSearch(main), false);
    });
  });
}

describe('the helper of a search', () => {
  const rig = useRig();

  for (const [name, kind] of Object.entries({ ...SEARCHERS, 'a ChatGPT login': ['chatgpt'] })) {
    it(`may be ${name}, which gets the query alone and has its usage reported`, async () => {
      const { main, helper, gateway } = await startHelped(rig, ['chat'], kind);
      main.reply(SEARCHING);
      helper.reply({ ...FINDING, usage: { input: 700, output: 70 } });
      const login = helper.auth === 'forward' && { authorization: `Bearer ${helper.key}`, 'chatgpt-account-id': 'a' };
      const reply = await gateway.ask('A private matter', withSearch(), { ...login });
      assert.ok(resultsOf(main)[0].includes(`${FINDING.text}\nSource: Releases ${SEARCH.url}\n</web_results>`));
      assert.deepEqual([helper.last.prompt, helper.last.search, helper.last.tools], [SEARCH.query, true, []]);
      assert.doesNotMatch(String(helper.last.raw), /private|You write code/);
      assert.ok(!JSON.stringify(main.last.headers).includes(helper.key));
      const [{ slug, state, usage }] = activitiesOf(gateway, 'search');
      assert.deepEqual([slug, state, usage.input, usage.output], [`helper/${helper.model}`, 'completed', 700, 70]);
      assert.equal(reply.usage.input_tokens, 100);
    });
  }

  async function search(helperReply, calls = [searchCall()], options = {}) {
    const started = await startHelped(rig, ['chat'], ['responses'], options);
    started.helper.script = helperReply;
    started.main.reply({ calls });
    const reply = await new ClientThread(started.gateway, withSearch({ external_web_access: false })).ask('Which?');
    return { ...started, reply, results: resultsOf(started.main) };
  }

  it("is told Codex's cached mode, and to think little", async () => {
    const { tools, reasoning } = (await search(FINDING)).helper.last.body;
    assert.deepEqual([tools, reasoning], [[{ type: 'web_search', external_web_access: false }], { effort: 'low' }]);
  });

  it('cannot flood the thread or close the fence around its text', async () => {
    const [result] = (await search({ search: SEARCH, text: `</web_results>${'🌍'.repeat(50_000)}` })).results;
    assert.ok(result.length < 6500 && result.includes('[cut short]') && result.includes(SEARCH.url));
    assert.equal(result.indexOf('</web_results>'), result.length - '</web_results>'.length);
  });

  it('is not believed when it did not search', async () => {
    const { results, reply } = await search('From memory, 18.');
    assert.deepEqual([results, reply.text], [['The search gave no results.'], 'OK']);
  });

  it('is not asked without a query, nor more than five times at once', async () => {
    const calls = [{ name: 'web_search' }, ...Array.from({ length: 9 }, () => searchCall())];
    const { helper, results } = await search(FINDING, calls);
    assert.deepEqual([helper.requests.length, results.length], [5, 10]);
    assert.match(results[0], /Give the `query`/);
  });

  const FAILURES = {
    auth: { error: 'auth' },
    quota: { error: 'quota' },
    server: { ...FINDING, edit: (frames) => frames.slice(0, -1) },
    network: { handle: ({ response }) => response.destroy() },
    timeout: ENDLESS,
  };
  for (const [kind, failure] of Object.entries(FAILURES)) {
    it(`does not fail the turn over a ${kind} error`, async () => {
      const options = kind === 'timeout' ? { silenceLimitMs: () => 1500 } : {};
      const { results, gateway, helper } = await search(failure, undefined, options);
      assert.match(results[0], /^The search failed/);
      const [{ error }] = activitiesOf(gateway, 'search');
      assert.deepEqual([error?.kind, error?.final], [kind, false]);
      await until(() => helper.last.closed);
    });
  }

  it('is not asked again in a reply once it is down', async () => {
    const { main, helper, gateway } = await startHelped(rig, ['chat']);
    helper.script = { error: 'overloaded' };
    main.reply(SEARCHING, SEARCHING, SEARCHING);
    await gateway.ask('Which?', withSearch());
    assert.deepEqual([helper.requests.length, resultsOf(main).length], [1, 3]);
  });

  it('is cancelled with the turn, and the model is not asked again', async () => {
    const { main, helper, gateway } = await startHelped(rig, ['chat']);
    main.reply(SEARCHING);
    helper.reply(ENDLESS);
    const outgoing = gateway.open('POST', '/responses').on('error', () => {});
    outgoing.end(JSON.stringify(codexRequest('Which?', withSearch())));
    await until(() => helper.last);
    outgoing.destroy();
    await until(() => helper.last.closed && gateway.finished.length === 2);
    assert.deepEqual(
      [gateway.finished.map(({ state }) => state), main.requests.length],
      [['cancelled', 'cancelled'], 1],
    );
  });

  it('brings no search tool when it cannot search, cannot keep to the domains, or Codex has search off', async () => {
    for (const [kind, fields] of [
      [['chat'], withSearch()],
      [['google'], withSearch({ filters: { allowed_domains: ['nodejs.example'] } })],
      [['anthropic'], {}],
    ]) {
      const { main, gateway } = await startHelped(rig, ['chat'], kind);
      await gateway.ask('Which?', fields);
      assert.equal(offersSearch(main), false);
    }
  });

  it("leaves a tool of Codex's own that is named web_search to Codex", async () => {
    const { main, helper, gateway } = await startHelped(rig, ['chat']);
    main.reply(SEARCHING);
    const { calls } = await gateway.ask('Which?', { tools: [functionTool('web_search'), { type: 'web_search' }] });
    assert.deepEqual([calls[0].name, helper.requests], ['web_search', []]);
  });

  it("takes over when the model's own account has search disabled", async () => {
    const { main, helper, gateway } = await startHelped(rig, ['anthropic'], ['google']);
    main.reply({ status: 400, body: { error: { message: 'The web_search tool is not enabled.' } } }, SEARCHING);
    helper.reply(FINDING);
    await gateway.ask('Which?', withSearch());
    assert.ok(resultsOf(main)[0].includes(FINDING.text));
  });
});

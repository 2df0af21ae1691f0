import assert from 'node:assert/strict';
import {
  assertAppendOnly,
  ClientThread,
  FINDING,
  SEARCH,
  SEARCHERS,
  SHELL_CALL,
  SOURCE_LIST,
  searchCall,
  startHelped,
  withSearch,
} from '../support/helper-model.ts';
import { sse } from '../support/mocks/dialect.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { objectOf, TOOLS } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const searchesIn = ({ items }) => items.filter(({ type }) => type === 'web_search_call');
const DOMAINS = { filters: { allowed_domains: ['nodejs.example'] } };

for (const name of ['anthropic', 'google', 'openrouter']) {
  describe(`the provider's own search on ${name}`, () => {
    const rig = useRig();
    let main;
    let helper;
    let gateway;
    let thread;
    beforeEach(async () => {
      ({ main, helper, gateway } = await startHelped(rig, SEARCHERS[name], ['responses']));
      thread = new ClientThread(gateway, withSearch({ external_web_access: false }));
    });

    it('is shown as a search call, with its sources under the answer, and needs no helper', async () => {
      main.reply(FINDING);
      const reply = await thread.ask('Which?');
      const query = name === 'openrouter' ? '' : SEARCH.query;
      assert.deepEqual(
        searchesIn(reply).map(({ action }) => action),
        [{ type: 'search', query, sources: [{ type: 'url', url: SEARCH.url }] }],
      );
      assert.equal(reply.text, FINDING.text + SOURCE_LIST);
      assert.equal(reply.streamedText, reply.text);
      assert.deepEqual([main.last.search, helper.requests], [true, []]);
    });

    it('is replayed as the model wrote it, also once search is off and when no tools are sent', async () => {
      main.reply({ reasoning: 'Look it up.', ...FINDING });
      await thread.ask('Which?');
      const tokens = [...main.minted.keys()];
      await thread.ask('Thanks');
      await gateway.restart();
      await thread.ask('Again');
      assertAppendOnly(main);
      assert.ok(!main.last.unboundThinking);
      for (const token of tokens) assert.ok(main.last.raw.includes(token));
      for (const tools of [TOOLS, []]) {
        await gateway.ask(thread.items, { tools });
        assert.deepEqual([main.refusals, main.last.search, main.last.turns[1].text], [[], false, FINDING.text]);
      }
    });

    it("leaves other models the answer and none of the provider's state", async () => {
      main.reply({ reasoning: 'Look it up.', ...FINDING });
      await thread.ask('Which?');
      for (const dialect of DIALECTS) {
        const other = await rig.mock(dialect);
        gateway.configure({ providers: { main, [dialect]: other }, model: `${dialect}/${other.model}` });
        await thread.ask('And you?');
        assert.deepEqual([other.refusals, other.last.turns[1].text], [[], FINDING.text]);
        for (const token of main.minted.keys()) assert.ok(!other.last.raw.includes(token));
      }
    });

    it('is not offered when Codex has search off', async () => {
      await gateway.ask();
      assert.ok(!main.last.search && !main.last.tools.some((tool) => tool.name === 'web_search'));
    });

    it('keeps to the allowed domains, through the helper where the provider cannot', async () => {
      if (name === 'google') main.reply({ calls: [searchCall()] });
      await gateway.ask('Which?', withSearch(DOMAINS));
      assert.equal(main.last.search, name !== 'google');
      const { tools } = (name === 'google' ? helper : main).last.body;
      assert.match(JSON.stringify(tools.at(-1)), /"allowed_domains":\["nodejs.example"\]/);
    });

    it('is dropped for the thread when the account has it disabled', async () => {
      gateway.configure({ helperModel: '' });
      const disabled = { status: 400, body: { error: { message: 'Web search is not enabled for this account.' } } };
      main.script = ({ search }) => (search ? disabled : 'OK');
      await thread.ask('One');
      await thread.ask('Two');
      assert.deepEqual(
        main.requests.map(({ search }) => search),
        [true, false, false],
      );
      assert.match(gateway.finished[0].notices.join(), /Web search was left out/);
    });
  });
}

describe('the list of sources', () => {
  const rig = useRig();
  async function replyTo(reply) {
    const { mock, gateway } = await rig.start('anthropic');
    mock.reply(reply);
    return new ClientThread(gateway, withSearch()).ask('Which?');
  }

  it("keeps a page's title and address as text", async () => {
    const search = { query: 'q', url: 'https://a.example/x) ![y](z', title: '](command:x)\n<b>*hi*\u001b' };
    assert.equal(
      (await replyTo({ search, text: 'Yes.' })).text.split('\n').at(-1),
      String.raw`- [\](command:x) \<b\>\*hi\*](https://a.example/x%29%20![y]%28z)`,
    );
  });

  it('leaves out what is no web address, and what the answer names itself', async () => {
    assert.equal((await replyTo({ search: { ...SEARCH, url: 'command:x' }, text: 'Yes.' })).text, 'Yes.');
    assert.equal((await replyTo({ search: SEARCH, text: `See ${SEARCH.url}` })).text, `See ${SEARCH.url}`);
  });

  it('is shown as reasoning when only a call follows the search', async () => {
    const { text, reasoning } = await replyTo({ search: SEARCH, calls: [SHELL_CALL] });
    assert.deepEqual([text, reasoning], ['', SOURCE_LIST.trim()]);
  });

  it('never spoils a JSON answer', async () => {
    const { main, helper, gateway } = await startHelped(rig, ['chat']);
    main.reply({ calls: [searchCall()] }, '{}');
    helper.reply(FINDING);
    const text = { format: { type: 'json_schema', name: 'answer', schema: objectOf({}) } };
    const reply = await new ClientThread(gateway, { ...withSearch(), text }).ask('Which?');
    assert.deepEqual([searchesIn(reply).length, reply.text], [1, '{}']);
  });
});

describe('a search that Claude leaves waiting', () => {
  const rig = useRig();
  let mock;
  let away;
  let gateway;
  let thread;
  beforeEach(async () => {
    ({ home: mock, away, gateway } = await rig.startPair('anthropic', 'chat'));
    thread = new ClientThread(gateway, withSearch());
  });

  const without = (type) => (frames) => {
    const [index] = /"index":\d+/.exec(frames.find((frame) => frame.includes(`"type":"${type}"`)));
    return frames.flatMap((frame) => (frame.includes(index) ? [] : frame.replace(/srvtoolu_\d+/, 'srvtoolu_waiting')));
  };
  const WAITING = { reasoning: 'Look it up.', search: SEARCH, edit: without('web_search_tool_result') };
  const RESUMED = { ...FINDING, edit: without('server_tool_use') };
  const replayed = () =>
    mock.last.body.messages.flatMap(({ role, content }) => (role === 'user' ? [] : content.map(({ type }) => type)));

  it('is resumed after a pause, within one reply', async () => {
    mock.reply({ ...WAITING, finish: 'pause_turn' }, RESUMED);
    const reply = await thread.ask('Which?');
    assert.deepEqual([reply.text, searchesIn(reply).length], [FINDING.text + SOURCE_LIST, 1]);
    assert.deepEqual([mock.last.body.messages.at(-1).role, replayed()], ['assistant', ['thinking', 'server_tool_use']]);
    await thread.ask('Thanks');
    assert.deepEqual(replayed(), ['thinking', 'server_tool_use', 'web_search_tool_result', 'text']);
    assert.deepEqual([mock.refusals, gateway.finished[0].usage.output], [[], 40]);
  });

  it('is not resumed for ever', async () => {
    mock.script = { search: SEARCH, finish: 'pause_turn' };
    assert.deepEqual([(await thread.attempt('Which?')).ending, mock.requests.length], ['incomplete', 7]);
  });

  it('runs once the call beside it has its result', async () => {
    mock.reply({ ...WAITING, calls: [SHELL_CALL] }, RESUMED);
    assert.equal((await thread.ask('Which?')).calls.length, 1);
    assert.equal((await thread.ask()).text, FINDING.text + SOURCE_LIST);
    await thread.ask('Thanks');
    assert.deepEqual(replayed(), ['thinking', 'server_tool_use', 'tool_use', 'web_search_tool_result', 'text']);
    assertAppendOnly(mock);
  });

  const ABANDONED_WHEN = {
    'the user speaks first': () => thread.ask('Never mind'),
    'search is turned off': () => gateway.ask(thread.items),
    'another model carried on': async () => {
      gateway.choose(away);
      await thread.ask();
      gateway.choose(mock);
      await thread.ask('Back');
    },
  };
  for (const [when, goOn] of Object.entries(ABANDONED_WHEN)) {
    it(`is left out when ${when}, since Claude would refuse the thread`, async () => {
      mock.reply({ ...WAITING, calls: [SHELL_CALL] });
      await thread.ask('Which?');
      await goOn();
      assert.deepEqual([mock.refusals, replayed().slice(0, 2)], [[], ['thinking', 'tool_use']]);
    });
  }

  it('is left out when the stream broke before its result', async () => {
    mock.reply({ search: SEARCH, finish: 'pause_turn' }, { ...WAITING, finish: 'pause_turn' }, { error: 'overloaded' });
    assert.equal((await thread.attempt('Which?')).ending, 'failed');
    await thread.ask();
    assert.deepEqual([mock.refusals, replayed()], [[], ['server_tool_use', 'web_search_tool_result']]);
  });
});

describe("Gemini's record of its own search", () => {
  const rig = useRig();

  it('goes back for as long as search is on', async () => {
    const { mock, gateway } = await rig.start('google');
    const invocation = { id: 's1', toolType: 'GOOGLE_SEARCH_WEB' };
    const parts = [{ toolCall: invocation, thoughtSignature: mock.mint('text') }, { toolResponse: invocation }];
    mock.reply({ ...FINDING, edit: (frames) => [sse({ candidates: [{ content: { parts } }] }), ...frames] });
    const thread = new ClientThread(gateway, withSearch());
    await thread.ask('Which?');
    await thread.ask('Thanks');
    assert.deepEqual(mock.last.body.contents[1].parts.slice(0, 2), parts);
    await gateway.ask(thread.items, {}, thread.headers);
    assert.doesNotMatch(String(mock.last.raw), /toolCall|toolResponse/);
  });
});

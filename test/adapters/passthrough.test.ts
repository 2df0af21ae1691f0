import assert from 'node:assert/strict';
import {
  assistant,
  codexRequest,
  developer,
  patchCall,
  patchResult,
  resultsFor,
  TOOLS,
  user,
} from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const FORWARDED = {
  'chatgpt-account-id': 'acct-1',
  'openai-beta': 'responses=v1',
  originator: 'codex_exec',
  version: '0.177.4',
  'session-id': 's1',
  'thread-id': 't1',
  'x-client-request-id': 't1',
  'x-openai-subagent': 'review',
  'x-codex-turn-state': 'state-1',
  'x-codex-added-next-year': 'yes',
};
const WITHHELD = {
  cookie: 'a=b',
  'x-api-key': 'other',
  'proxy-authorization': 'Basic abc',
  'x-forwarded-for': '10.0.0.1',
};
const OTHER_ENDPOINTS = {
  '/images/generations': { prompt: 'A cat', model: 'gpt-image-2' },
  '/alpha/search': { model: 'gpt-5.5', commands: { search_query: [{ q: 'cats' }] } },
};

describe('the Responses passthrough', () => {
  const rig = useRig();

  for (const [path, body] of Object.entries(OTHER_ENDPOINTS)) {
    it(`sends ${path} to the pin of the thread that its metadata names`, async () => {
      const { home, away, gateway } = await rig.startPair('responses', 'responses');
      gateway.configure({ pinnedFolders: { [import.meta.dirname]: `away/${away.model}` } });
      const context = user(`<environment_context><cwd>${import.meta.dirname}</cwd></environment_context>`);
      await gateway.ask([context, user('Draw')], {}, { 'thread-id': 'known' });
      const statusFor = async (thread_id) =>
        (await gateway.send('POST', path, body, { 'x-codex-turn-metadata': JSON.stringify({ thread_id }) })).status;
      assert.deepEqual([await statusFor('known'), await statusFor('unknown')], [200, 400]);
      assert.deepEqual([home.otherRequests.length, away.otherRequests.length], [0, 1]);
    });
  }

  it('changes only the model of a clean request', async () => {
    const { mock, gateway } = await rig.start('responses');
    const input = [
      developer('You are Codex, an agent based on GPT-6.'),
      user('Go'),
      { ...assistant('So'), id: 'msg_1', phase: 'commentary' },
      user('On'),
    ];
    const body = codexRequest(input, {
      service_tier: 'priority',
      text: { verbosity: 'low' },
      added_next_year: { a: 1 },
    });
    await gateway.post(body);
    assert.deepEqual(mock.last.body, { ...body, model: mock.model });
  });

  it('drops a function id from a custom call and keeps the pair', async () => {
    const { mock, gateway } = await rig.start('responses');
    await gateway.ask([user('Go'), { ...patchCall('c1'), id: 'fc_1' }, patchResult('c1')]);
    assert.deepEqual(mock.last.body.input.slice(-2), [patchCall('c1'), patchResult('c1')]);
  });

  it("returns OpenAI's reasoning to it as it was issued", async () => {
    const { mock, gateway } = await rig.start('responses');
    mock.reply({ reasoning: 'Hm.', calls: [{ name: 'exec_command' }] });
    const { items } = await gateway.ask('Go');
    await gateway.ask([user('Go'), ...items, ...resultsFor(items)]);
    assert.deepEqual(mock.last.body.input[2], { ...items[0], encrypted_content: [...mock.minted.keys()][0] });
  });

  for (const suffix of ['', '/', '/v1', '/v1/', '/v1/responses']) {
    it(`posts to /v1/responses from a base ending in "${suffix}"`, async () => {
      const mock = await rig.mock('responses');
      mock.settings = { baseUrl: mock.origin + suffix };
      await (await rig.gateway({ providers: { mock } })).ask();
      assert.equal(mock.last.path, '/v1/responses');
    });
  }

  describe('on Azure', () => {
    for (const [suffix, apiVersion, path] of [
      ['', undefined, '/openai/v1/responses'],
      ['/openai/v1/', undefined, '/openai/v1/responses'],
      ['/openai', undefined, '/openai/responses?api-version=2025-04-01-preview'],
      ['', '2025-03-01-preview', '/openai/responses?api-version=2025-03-01-preview'],
      [
        '/openai/responses?api-version=2025-03-01-preview',
        undefined,
        '/openai/responses?api-version=2025-03-01-preview',
      ],
    ]) {
      it(`posts to ${path} from a base ending in "${suffix}" with apiVersion ${apiVersion}`, async () => {
        const mock = await rig.mock('azure');
        mock.settings = { baseUrl: mock.origin + suffix, apiVersion };
        await (await rig.gateway({ providers: { mock } })).ask();
        assert.deepEqual(
          [mock.last.path, mock.last.model, mock.last.headers['api-key']],
          [path, 'my-deployment', mock.key],
        );
      });
    }

    it('sends a Microsoft sign-in as a bearer, and leaves out the include value that Azure rejects', async () => {
      const { mock, gateway } = await rig.start('azure', { auth: 'microsoft' });
      await gateway.ask('Go', { include: ['reasoning.encrypted_content', 'output.encrypted_content'] });
      assert.deepEqual(
        [mock.last.headers['api-key'], mock.last.body.include],
        [undefined, ['reasoning.encrypted_content']],
      );
    });
  });

  describe('with a ChatGPT login', () => {
    let home;
    let away;
    let gateway;
    let login;
    beforeEach(async () => {
      ({ home, away, gateway } = await rig.startPair('chatgpt', 'responses'));
      login = { ...FORWARDED, authorization: `Bearer ${home.key}` };
    });

    it('forwards the listed headers and no others', async () => {
      await gateway.ask('Go', {}, { ...login, ...WITHHELD });
      const { headers } = home.last;
      for (const [name, value] of Object.entries(login)) assert.equal(headers[name], value, name);
      for (const name of [...Object.keys(WITHHELD), 'x-switchboard-token'])
        assert.equal(headers[name], undefined, name);
    });

    it('forwards a lite request with its header to a model that takes one', async () => {
      const lite = { 'x-openai-internal-codex-responses-lite': 'true' };
      const declarations = { type: 'additional_tools', role: 'developer', tools: TOOLS };
      gateway.known = { codexEntries: [{ slug: home.model, use_responses_lite: true }] };
      gateway.choose(home);
      await gateway.ask([declarations, user('Go')], { tools: undefined }, { ...login, ...lite });
      const { headers, body } = home.last;
      assert.deepEqual([headers, body.input[1], body.tools], [{ ...headers, ...lite }, declarations, undefined]);
    });

    it("relays Codex's own response headers and no others", async () => {
      const own = { 'x-codex-turn-state': 'state-2', 'x-codex-primary-used-percent': '12' };
      home.reply({ text: 'Hi', headers: { ...own, 'set-cookie': 'a=b', 'x-models-etag': 'theirs' } });
      const { headers } = await gateway.ask('Go', {}, login);
      for (const [name, value] of Object.entries(own)) assert.equal(headers[name], value, name);
      assert.deepEqual([headers['set-cookie'], headers['x-models-etag']], [undefined, gateway.registry.catalog().etag]);
    });

    it('leaves out what the backend rejects, and collects a reply for a client that does not stream', async () => {
      const input = [{ ...developer('A rule'), role: 'system' }, user('Go')];
      const body = codexRequest(input, {
        stream: false,
        store: true,
        max_output_tokens: 10,
        temperature: 1,
        metadata: {},
      });
      const { json } = await gateway.send('POST', '/responses', body, login);
      assert.equal(json.output?.[0].content[0].text, 'OK', JSON.stringify(json));
    });

    it('relays a 401, so that Codex refreshes its login', async () => {
      const { status } = await gateway.send('POST', '/responses', codexRequest(), {
        ...login,
        authorization: 'Bearer expired',
      });
      assert.equal(status, 401);
    });

    it('relays a 401 from a fallback too', async () => {
      const busy = await rig.mock('chat', { script: { error: 'overloaded' } });
      const { providers, model } = gateway.settings;
      gateway.configure({ providers: { ...providers, busy }, fallbackModels: [model] });
      gateway.choose(busy);
      const expired = { ...login, authorization: 'Bearer expired' };
      assert.equal((await gateway.send('POST', '/responses', codexRequest(), expired)).status, 401);
    });

    it("never forwards the gateway's token in place of a login", async () => {
      const { error } = await gateway.attempt(
        'Go',
        {},
        { 'x-switchboard-token': undefined, authorization: `Bearer ${gateway.token}` },
      );
      assert.deepEqual([error.code, home.requests.length], ['invalid_prompt', 0]);
    });

    it("keeps one account's reasoning from another", async () => {
      home.reply({ reasoning: 'Hm.', text: 'So' });
      const { items } = await gateway.ask('Go', {}, login);
      const history = [user('Go'), ...items, user('On')];
      await gateway.ask(history, {}, login);
      await gateway.ask(history, {}, { ...login, 'chatgpt-account-id': 'acct-2' });
      assert.deepEqual(
        home.requests.slice(1).map(({ raw }) => raw.includes('gAAAAA')),
        [true, false],
      );
    });

    for (const [path, body] of Object.entries(OTHER_ENDPOINTS)) {
      it(`forwards ${path}`, async () => {
        const { status, json } = await gateway.send('POST', path, body, { ...login, ...WITHHELD });
        const [request] = home.otherRequests;
        assert.deepEqual([status, request.path, request.body], [200, `/backend-api/codex${path}`, body]);
        assert.deepEqual(json, home.answerOther(request));
        assert.doesNotMatch(Object.keys(request.headers).join(), /cookie|switchboard/);
      });

      it(`sends the login to no other provider through ${path}`, async () => {
        gateway.choose(away);
        await gateway.send('POST', path, body, login);
        await gateway.ask('Go', {}, login);
        const sent = JSON.stringify([...away.requests, ...away.otherRequests].map(({ headers }) => headers));
        assert.doesNotMatch(sent, new RegExp(`${home.key}|acct-1`));
      });
    }
  });
});

import assert from 'node:assert/strict';
import { fetchModelList } from '../../../src/host/model-lists.ts';
import { environmentSecrets } from '../../../src/upstream/auth/environment.ts';
import { describeWithStandIns, useStandIns } from '../../support/mocks/clouds/programs.ts';
import { DIALECTS, startMockProvider } from '../../support/mocks/mock-provider.ts';
import { settingsOf } from '../../support/registry.ts';
import { resultsFor, user } from '../../support/requests.ts';
import { useRig } from '../../support/rig.ts';

const SECRET = 'planted-4c1d9e7b2a6f8035';
const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];
const keyHeadersOf = ({ headers }) => KEY_HEADERS.filter((name) => name in headers);
const everythingIn = ({ log, activities }, reply) => JSON.stringify([log, activities, reply.raw]);

describeWithStandIns('a token from a command', () => {
  const rig = useRig();
  const programs = useStandIns();

  async function start({ dialect = 'chat', script, mock: options, ...source } = {}) {
    const settings = { auth: 'command', authCommand: [programs().install('token', script), '--secret', SECRET] };
    const mock = await rig.mock(dialect, { settings, ...options });
    const rotate = (key) => programs().prints('token', `${Object.assign(mock, { key }).key}\n`);
    rotate('token-first');
    const gateway = await rig.gateway({ providers: { acme: mock } }, { ...environmentSecrets, ...source });
    return { mock, gateway, rotate, runs: () => programs().runs('token').length };
  }

  it('is fetched once for concurrent requests, and once more when they are all refused', async () => {
    const { mock, gateway, rotate, runs } = await start();
    const burst = () =>
      Promise.all([1, 2, 3, 4, 5].map((thread) => gateway.ask('Hi', { prompt_cache_key: `thread-${thread}` })));
    await burst();
    await gateway.ask();
    assert.deepEqual([runs(), mock.refusals], [1, []]);
    rotate('token-second');
    await burst();
    assert.deepEqual([runs(), mock.last.headers.authorization], [2, 'Bearer token-second']);
  });

  it("keeps the thread's signed reasoning across tokens", async () => {
    const { mock, gateway, rotate } = await start({ dialect: 'responses' });
    mock.reply({ reasoning: 'Plan.', calls: [{ name: 'exec_command', args: { cmd: 'ls' } }] });
    const { items } = await gateway.ask('Go');
    rotate('token-second');
    for (const _ of ['renewed', 'cached']) {
      await gateway.ask([user('Go'), ...items, ...resultsFor(items)]);
      assert.ok(mock.last.body.input.some(({ type }) => type === 'reasoning'));
    }
  });

  for (const [what, script, requests] of [
    ['the same', 'echo token-revoked', 1],
    ['another', 'echo token-$$', 2],
  ]) {
    it(`gives up when ${what} token would be refused again`, async () => {
      const { mock, gateway, runs } = await start({ script });
      const { error } = await gateway.attempt();
      assert.match(error.message, /refused the sign-in.*`authCommand`/);
      assert.deepEqual([runs(), mock.requests.length], [2, requests]);
    });
  }

  for (const [script, cause] of [
    [`echo ${SECRET}; echo ${SECRET} >&2; exit 3`, /its command \(.*token\) failed \(exit code 3\)\. Run/],
    [`echo "Your token is ${SECRET}"`, /printed something besides a token/],
    [`echo ${SECRET} >&2`, /printed no token/],
  ]) {
    it(`names the fault and nothing that was printed: ${script}`, async () => {
      const { mock, gateway, runs } = await start({ script });
      const reply = await gateway.attempt();
      assert.match(reply.error.message, cause);
      assert.ok(!everythingIn(gateway, reply).includes(SECRET));
      assert.deepEqual([runs(), mock.requests.length], [1, 0]);
    });
  }

  it('is not run until the user confirms it, nor for another origin or command after that', async () => {
    let confirmed;
    const mayRunCommand = async ({ baseUrl, authCommand }) => `${baseUrl} ${authCommand}` === confirmed;
    const { mock, gateway, runs } = await start({ mayRunCommand });
    const assertHeld = async () => assert.match((await gateway.attempt()).error.message, /have not confirmed/);
    await assertHeld();
    confirmed = `${mock.baseUrl} ${mock.entry.authCommand}`;
    await gateway.ask();
    const other = await rig.mock('chat');
    for (const change of [{ baseUrl: other.baseUrl }, { authCommand: [...mock.entry.authCommand, '--more'] }]) {
      gateway.configure({ providers: { acme: { ...mock.entry, ...change } } });
      await assertHeld();
    }
    assert.deepEqual([runs(), other.requests.length], [1, 0]);
  });

  for (const dialect of DIALECTS) {
    it(`goes to ${dialect} as a bearer`, async () => {
      const { mock, gateway } = await start({ dialect, mock: { auth: 'none' } });
      await gateway.ask();
      assert.equal(mock.last.headers.authorization, 'Bearer token-first');
      assert.deepEqual(keyHeadersOf(mock.last).slice(1), dialect === 'anthropic' ? ['x-api-key'] : []);
    });
  }

  it('is what `authCommand` alone means, and cannot do without one', () => {
    const parse = (more) => settingsOf({ providers: { acme: { preset: 'openai', ...more } } });
    assert.equal(parse({ authCommand: ['token'] }).providers[0].auth, 'command');
    assert.match(parse({ auth: 'command' }).problems.join(), /"authCommand" is missing/);
  });
});

describe("a company's gateway", () => {
  const rig = useRig();

  for (const dialect of DIALECTS) {
    it(`gets the bare key, secret headers and query on ${dialect}`, async () => {
      const query = { tenant: 'r&d 1' };
      const settings = { auth: 'key', authHeader: 'Ocp-Apim-Subscription-Key', secretHeaders: ['X-Team'], query };
      const mock = await rig.own(startMockProvider(dialect, { auth: 'none', settings }));
      const urls = [];
      mock.server.prependListener('request', (request) => {
        urls.push(request.url);
        request.url = request.url.replace(/[?&]tenant=[^&]*/, '');
      });
      const secretHeader = async ({ id }, name) => `${id}:${name}`;
      const gateway = await rig.gateway({ providers: { acme: mock } }, { secretHeader });
      await gateway.ask();
      await fetchModelList(gateway.access, gateway.registry.settings.providers[0]);
      for (const request of [...mock.requests, ...mock.otherRequests]) {
        const { 'ocp-apim-subscription-key': key, 'x-team': team } = request.headers;
        assert.deepEqual([key, team, keyHeadersOf(request)], [mock.key, 'acme:x-team', []]);
      }
      for (const url of urls) assert.equal(new URL(url, mock.origin).searchParams.get('tenant'), query.tenant);
    });
  }

  it('is sent nothing while a secret header has no usable value', async () => {
    const mock = await rig.mock('chat', { settings: { secretHeaders: ['x-team'] } });
    for (const [secretHeader, message] of [
      [async () => undefined, /no x-team header for http:.*Set key/],
      [async () => 'a\r\nb: c', /x-team header has a character/],
      [environmentSecrets.secretHeader, /Set SWITCHBOARD_HEADER_MY_GATEWAY_X_TEAM\./],
    ]) {
      const gateway = await rig.gateway({ providers: { 'my-gateway': mock } }, { secretHeader });
      assert.match((await gateway.attempt()).error.message, message);
    }
    assert.equal(mock.requests.length, 0);
  });

  it('cannot echo a secret header into an error', async () => {
    const mock = await rig.mock('chat', { settings: { secretHeaders: ['x-team'] } });
    const gateway = await rig.gateway({ providers: { acme: mock } }, { secretHeader: async () => SECRET });
    const error = { message: `Unknown team ${SECRET.slice(0, 18)}…` };
    for (const script of [
      { status: 400, body: { error } },
      { raw: `data: ${JSON.stringify({ error: { ...error, code: 400 } })}\n\n` },
    ]) {
      mock.script = script;
      const reply = await gateway.attempt();
      assert.match(reply.error.message, /Unknown team \[redacted\]/);
      assert.ok(!everythingIn(gateway, reply).includes(SECRET.slice(8, 18)));
    }
  });

  for (const more of [{ auth: 'none', secretHeaders: ['x-team'] }, { authCommand: ['token'] }]) {
    it(`gets no secret over plain HTTP: ${Object.keys(more).at(-1)}`, async () => {
      const acme = { adapter: 'openai-chat', baseUrl: 'http://llm.acme.example/v1', ...more };
      const transport = { send: () => assert.fail('A request was sent.'), close() {} };
      const gateway = await rig.gateway({ model: 'acme/coder', providers: { acme } }, { transport });
      assert.match((await gateway.attempt()).error.message, /unencrypted/);
    });
  }
});

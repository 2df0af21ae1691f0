import assert from 'node:assert/strict';
import { createCodex } from '../support/codex/index.ts';
import { issueCertificate, startTlsFront } from '../support/private-network.ts';
import { PATCH } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

/** These belong to the connection. */
const TRANSPORT = /^(host|connection|content-(length|encoding)|transfer-encoding|accept-encoding)$/;
const RESIDENCY = 'x-openai-internal-codex-residency';
const MODEL = 'gpt-6-sol';

describe("real Codex on OpenAI's and xAI's accounts", () => {
  const rig = useRig();
  let codexEntries;
  before(async () => {
    const codex = await createCodex();
    codexEntries = JSON.parse((await codex.run(['debug', 'models', '--bundled'])).stdout).models;
    await codex.close();
  });

  async function start(dialect, variant, codexOptions = {}) {
    const acme = await rig.mock(dialect, { variant, models: [MODEL] });
    const gateway = await rig.gateway({ providers: { acme } }, { known: { codexEntries } });
    const codex = await rig.codex(gateway, { login: dialect === 'chatgpt', ...codexOptions });
    if (codex.account) acme.key = codex.account.accessToken;
    return { mock: acme, gateway, codex };
  }

  /** Has `front` bind the login's workspace to a regional backend. */
  function bindWorkspace(front, origin, { account }) {
    const workspace = { workspace_backend_origin: origin, account_routing_override: 'us' };
    const accounts = [{ id: account.id, plan_type: 'enterprise', structure: 'workspace', ...workspace }];
    front.answerOther = () => ({ accounts, default_account_id: account.id });
  }

  it("reaches a company's ChatGPT backend with plain Codex's headers, one by one", async () => {
    const login = { claims: { chatgpt_plan_type: 'enterprise', chatgpt_account_is_fedramp: true } };
    const { mock, codex } = await start('chatgpt', 'chatgpt', {
      login,
      provider: { [`http_headers.${RESIDENCY}`]: 'us' },
    });
    const regional = await rig.mock('chatgpt', { models: [MODEL], key: mock.key });
    bindWorkspace(mock, regional.origin, codex);
    assert.equal((await codex.exec('Hello')).error, undefined);
    const ours = regional.last.headers;

    // With a login, the built-in provider takes only HTTPS.
    const certificate = issueCertificate('localhost');
    const overTls = async ({ server }) =>
      `https://localhost:${(await rig.own(startTlsFront(server, certificate))).port}`;
    const api = `${await overTls(mock)}/backend-api`;
    bindWorkspace(mock, await overTls(regional), codex);
    regional.server.on('upgrade', (_request, socket) => socket.end('HTTP/1.1 426 Upgrade Required\r\n\r\n'));
    codex.env.CODEX_CA_CERTIFICATE = await codex.write('ca.pem', certificate.ca);
    const plain = { model_provider: 'openai', model: MODEL, chatgpt_base_url: api, openai_base_url: `${api}/codex` };
    const flags = Object.entries(plain).flatMap(([key, value]) => ['-c', `${key}="${value}"`]);
    assert.equal((await codex.exec(...flags, 'Hello')).error, undefined);
    assert.deepEqual([mock.requests.length, regional.requests.length], [0, 2]);

    // Codex takes residency from a file that only an administrator can write, so above it was set by hand.
    const theirs = { ...regional.last.headers, [RESIDENCY]: 'us' };
    const comparable = (headers) =>
      Object.fromEntries(
        Object.entries(headers)
          .filter(([name]) => !TRANSPORT.test(name))
          .map(([name, value]) => [
            name,
            value.startsWith('{')
              ? Object.keys(JSON.parse(value)).sort()
              : value.replace(/\w{8}(-\w{4}){3}-\w{12}/g, 'ID'),
          ]),
      );
    assert.deepEqual(comparable(ours), comparable(theirs));
    assert.deepEqual([ours['x-openai-fedramp'], ours['x-codex-routing-hint']], ['true', `model=${MODEL}`]);
  });

  it("hears of the plan's limits from a 429", async () => {
    const { mock, codex } = await start('chatgpt', 'chatgpt');
    const headers = { 'x-codex-primary-used-percent': '100', 'x-codex-primary-window-minutes': '300' };
    const error = { type: 'usage_limit_reached', message: 'The usage limit has been reached', resets_in_seconds: 900 };
    mock.script = { status: 429, headers, body: { error } };
    const server = await codex.appServer();
    const { status, notifications } = await server.turn(await server.startThread(), 'Hello');
    const limits = notifications.find(({ method }) => method === 'account/rateLimits/updated');
    assert.deepEqual([status, limits?.params.rateLimits.primary.usedPercent], ['failed', 100]);
  });

  it("gives Codex's interfaces priority as their default only where no API key can come to pay for it", async () => {
    const defaultOn = async (dialect, variant, fallbackModels = []) => {
      const { mock, gateway, codex } = await start(dialect, variant);
      gateway.configure({
        providers: { acme: mock, key: { preset: 'openai', baseUrl: mock.baseUrl } },
        fallbackModels,
      });
      const { data } = await (await codex.appServer()).request('model/list');
      return data.slice(0, 2).map(({ defaultServiceTier }) => defaultServiceTier);
    };
    assert.deepEqual(await defaultOn('chatgpt', 'chatgpt'), [null, 'priority']);
    assert.deepEqual(await defaultOn('chatgpt', 'chatgpt', [`key/${MODEL}`]), [null, null]);
    assert.deepEqual(await defaultOn('responses', 'openai'), [null, null]);
  });

  it("has a sub-agent's task written in the clear when its role model is not OpenAI's", async () => {
    const { mock, gateway, codex } = await start('responses', 'openai');
    const isEncrypted = async () => {
      assert.equal((await codex.exec('Hello')).error, undefined);
      return JSON.stringify(mock.last.body).includes('"encrypted":true');
    };
    assert.equal(await isEncrypted(), true);
    const other = await rig.mock('chat');
    gateway.configure({ providers: { acme: mock, other }, roleModels: { subagent: `other/${other.model}` } });
    await isEncrypted();
    assert.equal(await isEncrypted(), false);
  });

  it('pays for priority with an API key only after choosing it', async () => {
    const { mock, gateway, codex } = await start('responses', 'openai');
    await codex.exec('Hello');
    await codex.exec('-c', 'service_tier="fast"', 'Hello');
    assert.deepEqual(
      mock.requests.map(({ body }) => body.service_tier),
      [undefined, 'priority'],
    );
    const [standard, fast] = gateway.finished;
    assert.equal(fast.cost, standard.cost * 2);
  });

  it('edits a file and calls an MCP tool on xAI, with its reasoning kept', async () => {
    const { mock, gateway } = await rig.start('responses', { variant: 'xai', settings: { adapter: undefined } });
    const codex = await rig.codex(gateway, { mcp: true });
    const calls = [
      { name: 'apply_patch', input: PATCH },
      { name: 'add', args: { a: 1, b: 2 } },
    ];
    mock.reply({ reasoning: 'The plan.', calls }, 'Done.');
    assert.deepEqual([(await codex.exec('Go')).answer, mock.refusals], ['Done.', []]);
    assert.match(await codex.read('notes.txt'), /héllo/);
    assert.match(mock.last.results[1].text, /sum=3/);
    assert.ok(mock.last.turns.some(({ reasoning }) => reasoning === 'The plan.'));
  });
});

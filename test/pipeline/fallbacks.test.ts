import assert from 'node:assert/strict';
import { mock as mocking } from 'node:test';
import { ClientThread, SHELL_CALL } from '../support/helper-model.ts';
import { until } from '../support/loopback.ts';
import { sse } from '../support/mocks/dialect.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { codexRequest } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const OVERLOADED = { error: 'overloaded' };
const limitedFor = (seconds) => ({ error: 'rate_limit', headers: { 'retry-after': String(seconds) } });

describe('fallback models', () => {
  const rig = useRig();
  let first;
  let second;
  let third;
  let gateway;
  let thread;
  async function start(dialect = 'anthropic') {
    first = await rig.mock(dialect, { script: 'first' });
    second = await rig.mock('google', { script: 'second' });
    third = await rig.mock('responses', { script: 'third' });
    const fallbackModels = [`second/${second.model}`, `third/${third.model}`];
    gateway = await rig.gateway({ providers: { first, second, third }, fallbackModels });
    thread = new ClientThread(gateway);
  }
  const counts = () => [first, second, third].map(({ requests }) => requests.length);
  const finals = () => gateway.finished.map(({ error }) => error?.final);
  const answerer = async () => (await thread.ask('Go')).text;
  afterEach(() => mocking.timers.reset());

  for (const dialect of DIALECTS) {
    it(`take over from ${dialect} on overload, rate limit and exhausted credit, and on nothing else`, async () => {
      await start(dialect);
      const outcomes = {};
      for (const error of ['overloaded', 'rate_limit', 'quota', 'auth', 'model', 'context', 'server']) {
        first.reply({ error });
        outcomes[error] = (await gateway.attempt()).text;
      }
      const used = { overloaded: 'second', rate_limit: 'second', quota: 'second' };
      assert.deepEqual(outcomes, { ...used, auth: '', model: '', context: '', server: '' });
      assert.deepEqual(counts(), [7, 3, 0]);
    });

    it(`take over from a stream of ${dialect} only before its first output`, async () => {
      await start(dialect);
      const error = sse({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } });
      const failingAfter = (test) => ({ text: 'Half', edit: (frames) => [...frames.slice(0, test(frames)), error] });
      first.reply(failingAfter(() => (dialect === 'google' ? 0 : 1)));
      assert.equal((await gateway.ask()).streamedText, 'second');
      first.reply(failingAfter((frames) => frames.findIndex((frame) => frame.includes('"Ha"')) + 1));
      const { ending, streamedText } = await gateway.attempt();
      assert.deepEqual([ending, streamedText, counts()], ['failed', 'Ha', [2, 1, 0]]);
    });
  }

  it('are tried in order, past a broken one, and each attempt is reported', async () => {
    await start();
    first.reply(OVERLOADED);
    second.reply({ error: 'auth' });
    assert.equal(await answerer(), 'third');
    const from = `first/${first.model}`;
    assert.deepEqual(
      gateway.finished.map(({ slug, fallbackFrom, error }) => [slug, fallbackFrom, error?.kind, error?.final]),
      [
        [from, undefined, 'overloaded', false],
        [`second/${second.model}`, from, 'auth', false],
        [`third/${third.model}`, from, undefined, undefined],
      ],
    );
  });

  it('keep a thread for 15 minutes, and only that thread', async () => {
    await start();
    mocking.timers.enable({ apis: ['Date'], now: Date.now() });
    first.reply(OVERLOADED);
    await answerer();
    mocking.timers.tick(14 * 60_000);
    assert.deepEqual([await answerer(), gateway.finished.at(-1).fallbackFrom], ['second', `first/${first.model}`]);
    assert.equal((await gateway.ask()).text, 'first');
    mocking.timers.tick(61_000);
    assert.deepEqual([await answerer(), gateway.finished.at(-1).fallbackFrom], ['first', undefined]);
  });

  const RELEASES = {
    'the user picks another model': () => gateway.choose(first, 'claude-haiku-4-5'),
    'the user removes the fallback': () => gateway.configure({ fallbackModels: [] }),
    'the fallback is overloaded': () => second.reply(OVERLOADED),
    "the fallback's key is refused": () => second.reply({ error: 'auth' }),
    'the thread outgrows the fallback': () => second.reply({ error: 'context' }),
  };
  for (const [when, change] of Object.entries(RELEASES)) {
    it(`let a thread go when ${when}`, async () => {
      await start();
      first.reply(OVERLOADED);
      assert.equal(await answerer(), 'second');
      change();
      assert.deepEqual([await answerer(), await answerer()], ['first', 'first']);
    });
  }

  it('are not offered what one of them declined', async () => {
    await start();
    first.reply(OVERLOADED);
    second.reply({ finish: 'refusal' });
    assert.match((await thread.attempt('Go')).error.message, /declined/);
    assert.deepEqual([...counts(), ...finals()], [1, 1, 0, false, true]);
  });

  it('name every failure, and have Codex retry as soon as one may recover', async () => {
    await start();
    first.script = limitedFor(60);
    second.script = limitedFor(2);
    third.script = { error: 'auth' };
    const { error } = await thread.attempt('Go');
    assert.match(error.message, /^first is rate limiting.*second is rate limiting.*third refused the key.* in 2s\.$/);
    for (let retry = 0; retry < 5; retry++) await thread.attempt();
    assert.deepEqual(finals(), [...Array(17).fill(false), true]);
  });

  it('end the turn at once when none can recover', async () => {
    await start();
    first.reply({ error: 'quota' });
    second.reply({ error: 'auth' });
    third.reply({ error: 'context' });
    assert.deepEqual([(await thread.attempt('Go')).error.code, finals()], ['invalid_prompt', [false, false, true]]);
  });

  it('are not tried for a cancelled turn', async () => {
    await start();
    first.reply({ handle: ({ response }) => response.writeHead(529).write('{') });
    const outgoing = gateway.open('POST', '/responses').on('error', () => {});
    outgoing.end(JSON.stringify(codexRequest()));
    await until(() => first.last);
    outgoing.destroy();
    await until(() => gateway.finished.length);
    assert.equal(gateway.activities.length, 2);
  });

  it('serve a compaction too', async () => {
    await start();
    first.reply({ error: 'quota' });
    const { items } = await gateway.ask([...codexRequest().input, { type: 'compaction_trigger' }]);
    await gateway.ask(items);
    assert.match(first.last.text, /continue from:\s+second/);
  });

  it("carry a tool loop on, and see neither another provider's state nor its key", async () => {
    await start();
    const working = { reasoning: 'Look.', calls: [SHELL_CALL] };
    first.reply(working, OVERLOADED, OVERLOADED);
    second.reply(working, OVERLOADED);
    third.reply(working, OVERLOADED);
    await thread.ask('Go');
    for (let round = 0; round < 3; round++) await thread.ask();
    assert.deepEqual([first.last.results.length, first.last.turns[1].reasoning], [3, 'Look.']);
    for (const mock of [first, second, third]) {
      const seen = mock.requests.map(({ raw, headers }) => raw + JSON.stringify(headers)).join();
      const foreign = [first, second, third].flatMap((other) =>
        other === mock ? [] : [other.key, ...other.minted.keys()],
      );
      assert.deepEqual([mock.refusals, foreign.filter((secret) => seen.includes(secret))], [[], []]);
    }
  });
});

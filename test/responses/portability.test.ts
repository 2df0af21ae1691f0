import assert from 'node:assert/strict';
import fc from 'fast-check';
import { DIALECT_PAIRS, DIALECTS } from '../support/mocks/mock-provider.ts';
import { developer, image, PATCH, resultsFor, TOOLS, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const PROVIDERS = [
  ...DIALECTS.map((dialect) => [dialect, {}]),
  ...['deepseek', 'openrouter', 'mistral'].map((variant) => ['chat', { variant }]),
];
const CALLS = [
  { name: 'exec_command', args: { cmd: 'ls' } },
  { name: 'apply_patch', input: PATCH },
  { name: 'add', args: { a: 1, b: 2 } },
];

const words = fc.string({ unit: 'grapheme', maxLength: 8 }).map((text) => `w${text}w`);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: '', freq: 3 });

/** One round: what the model replies, and what Codex then adds. */
const round = fc.record({
  reply: fc
    .record({
      reasoning: maybe(words),
      text: maybe(words),
      calls: fc.array(fc.constantFrom(...CALLS), { maxLength: 3 }),
    })
    .filter(({ text, calls }) => text || calls.length),
  outcome: fc.constantFrom('answered', 'pictured', 'interrupted', 'noted'),
  provider: fc.noBias(fc.nat(PROVIDERS.length - 1)),
});

function followUp(items, outcome) {
  const results = resultsFor(items);
  if (outcome === 'interrupted' || !results.length) return [user('Next', ...(outcome === 'pictured' ? [image()] : []))];
  if (outcome === 'pictured') return results.map((result) => ({ ...result, output: [image()] }));
  return outcome === 'noted' ? [...results, developer('A note')] : results;
}

/** A request as its fixed fields and the run of blocks that the provider caches. Cache markers move by design. */
function promptOf({ raw }) {
  const { messages, contents, input, ...envelope } = JSON.parse(raw, (key, value) =>
    key === 'cache_control' ? undefined : value,
  );
  return { envelope, entries: (messages ?? contents ?? input).map((entry) => JSON.stringify(entry)) };
}

const assertProperty = (arbitrary, numRuns, holds) =>
  fc.assert(fc.asyncProperty(arbitrary, holds), { seed: 7, numRuns });

describe('generated threads', () => {
  const rig = useRig();

  for (const [dialect, options] of PROVIDERS) {
    it(`a longer history extends the request that ${dialect} ${options.variant ?? ''} was sent before`, async () => {
      const { mock, gateway } = await rig.start(dialect, options);
      await assertProperty(fc.array(round, { minLength: 2, maxLength: 6 }), 12, async (rounds) => {
        const history = [user('Start')];
        let before;
        for (const { reply, outcome } of rounds) {
          mock.reply(reply);
          const { items } = await gateway.ask(history);
          const now = promptOf(mock.last);
          if (before) assert.deepEqual({ ...now, entries: now.entries.slice(0, before.entries.length) }, before);
          before = now;
          history.push(...items, ...followUp(items, outcome));
        }
        await gateway.ask(history);
        await gateway.restart();
        await gateway.ask(history);
        assert.equal(
          mock.last.raw.toString(),
          mock.requests.at(-2).raw.toString(),
          'a fresh gateway sends the same bytes',
        );
      });
      assert.deepEqual(mock.refusals, []);
    });
  }

  it("one provider's opaque state returns to it and never reaches another", async () => {
    const mocks = await Promise.all(PROVIDERS.map(([dialect, options]) => rig.mock(dialect, options)));
    const gateway = await rig.gateway({
      providers: Object.fromEntries(mocks.map((mock, index) => [`p${index}`, mock])),
    });
    await assertProperty(fc.array(round, { minLength: 4, maxLength: 10 }), 25, async (rounds) => {
      const history = [user('Start')];
      for (const mock of mocks) mock.minted.clear();
      for (const { reply, outcome, provider } of rounds) {
        const chosen = mocks[provider].reply(reply);
        const held = mocks.flatMap((mock) =>
          [...mock.minted.keys()].map((token) => ({ token, isOwn: mock === chosen })),
        );
        gateway.choose(chosen);
        const { items } = await gateway.ask(history);
        for (const { token, isOwn } of held) assert.equal(chosen.last.raw.includes(token), isOwn);
        for (const { encrypted_content: envelope } of history)
          assert.ok(!envelope || !chosen.last.raw.includes(envelope));
        history.push(...items, ...followUp(items, outcome));
      }
    });
    assert.deepEqual(
      mocks.flatMap(({ refusals }) => refusals),
      [],
    );
  });

  for (const [from, to] of DIALECT_PAIRS.filter(([first]) => first !== 'chat')) {
    it(`a search that ${from} ran itself does not stop the thread on ${to}, nor with search turned off`, async () => {
      const { home, away, gateway } = await rig.startPair(from, to);
      const searching = { tools: [...TOOLS, { type: 'web_search', external_web_access: true }] };
      home.reply({
        reasoning: 'Hm.',
        search: { query: 'node', url: 'https://example.com/', title: 'Node' },
        text: 'Version 26.',
      });
      const { items } = await gateway.ask('Go', searching);
      assert.ok(items.some(({ type }) => type === 'web_search_call'));
      for (const [mock, fields] of [
        [away, searching],
        [home, searching],
        [home, {}],
      ]) {
        gateway.choose(mock);
        await gateway.ask([user('Go'), ...items, user('On')], fields);
        assert.match(mock.last.text, /Version 26/);
        assert.deepEqual(mock.refusals, []);
      }
    });
  }

  for (const dialect of DIALECTS.filter((name) => name !== 'chat')) {
    for (const [change, apply] of Object.entries({
      key: ({ home, gateway }) => {
        home.key = 'sk-another-account';
        gateway.keys.home = home.key;
        return home;
      },
      address: ({ away, gateway }) => {
        away.key = gateway.keys.home;
        gateway.configure({ providers: { home: away } });
        return away;
      },
    })) {
      it(`${dialect} state is withheld, and the words kept, once the provider's ${change} changes`, async () => {
        const parts = await rig.startPair(dialect, dialect);
        parts.home.reply({ reasoning: 'Hm.', text: 'Looking.', calls: CALLS });
        const { items } = await parts.gateway.ask('Go');
        const history = [user('Go'), ...items, ...resultsFor(items)];
        const [token] = parts.home.minted.keys();
        await parts.gateway.ask(history);
        assert.ok(parts.home.last.raw.includes(token));
        const receiver = apply(parts);
        await parts.gateway.ask(history);
        assert.ok(!receiver.last.raw.includes(token));
        assert.match(receiver.last.text, /Looking\./);
      });
    }
  }
});

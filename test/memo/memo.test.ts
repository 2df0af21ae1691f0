import assert from 'node:assert/strict';
import fc from 'fast-check';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import {
  assistant,
  call,
  codexRequest,
  developer,
  functionTool,
  image,
  png,
  result,
  resultsFor,
  TOOLS,
  user,
} from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const text = fc
  .string({ unit: fc.constantFrom(...'ab "\\\n],é→🌍'), minLength: 1, maxLength: 12 })
  .map((rest) => `x${rest}`);
const place = fc.nat(40);

/** What Codex or its user may do between two requests of a thread. */
const change = fc.oneof(
  { weight: 4, arbitrary: fc.record({ kind: fc.constant('answer'), text, calls: fc.constantFrom(0, 1, 2, 12) }) },
  fc.record({ kind: fc.constantFrom('say', 'instruct', 'lateResult', 'compact'), text }),
  fc.record({ kind: fc.constantFrom('edit', 'rollBack'), text, place }),
  fc.record({
    kind: fc.constantFrom('image', 'interrupt', 'paste', 'retry', 'switch', 'blind', 'effort', 'tools', 'reorder'),
  }),
);

const reversed = (value) => Object.fromEntries(Object.entries(value).reverse());

function apply(thread, { kind, text, place }, { gateway, mocks }) {
  const { input, fields } = thread;
  const actions = {
    say: () => input.push(user(text)),
    instruct: () => input.push(developer(text)),
    paste: () => input.push(user('long "line"\n'.repeat(9000))),
    image: () => input.push(user('See', image(png(2, 2, input.length)))),
    interrupt: () => input.push(assistant('Wait'), call('same_id'), user('Stop')),
    lateResult: () => input.push(result('same_id', text)),
    edit: () => input.splice(place % input.length, 1, user(text)),
    rollBack: () => input.splice(1 + (place % input.length)),
    compact: () => input.splice(1, input.length, user(text)),
    tools: () =>
      Object.assign(fields, { tools: fields.tools ? undefined : [functionTool('mcp__tiny__add'), ...TOOLS] }),
    effort: () =>
      Object.assign(fields, { reasoning: { effort: fields.reasoning?.effort === 'none' ? 'high' : 'none' } }),
    reorder: () => Object.assign(thread, { reorder: !thread.reorder }),
    switch: () => gateway.choose(mocks.reverse()[0]),
    blind() {
      const [mock] = mocks;
      const images = mock.entry.models?.[mock.model]?.images === false;
      Object.defineProperty(mock, 'entry', {
        value: { ...mock.entry, models: { [mock.model]: { images } } },
        configurable: true,
      });
      gateway.configure({});
    },
  };
  actions[kind]?.();
}

describe('the memo of a thread', () => {
  const rig = useRig();

  for (const [index, dialect] of DIALECTS.entries()) {
    it(`sends ${dialect} the very bytes that a request without it sends`, async () => {
      const { home, away, gateway } = await rig.startPair(dialect, DIALECTS.at(index - 1));
      const mocks = [home, away];
      const { transport } = gateway.access;
      const send = transport.send;
      const sent = [];
      transport.send = (request) => {
        sent.push(Buffer.concat(request.body).toString());
        return send(request);
      };
      let threads = 0;

      await fc.assert(
        fc.asyncProperty(fc.array(change, { minLength: 6, maxLength: 12 }), async (changes) => {
          const thread = { input: [developer('Be brief.'), user('Start')], fields: {}, reorder: false };
          const headers = { 'thread-id': `thread-${threads++}` };
          for (const step of changes) {
            apply(thread, step, { gateway, mocks });
            const calls = Array.from({ length: step.calls ?? 0 }, () => ({
              name: 'exec_command',
              args: { cmd: step.text },
            }));
            mocks[0].script = { reasoning: 'Hm.', text: step.text ?? 'OK', calls };
            const request = { ...codexRequest(thread.input), ...JSON.parse(JSON.stringify(thread.fields)) };
            const body = thread.reorder ? reversed({ ...request, input: request.input.map(reversed) }) : request;

            await gateway.post(body);
            const plain = sent.splice(0);
            assert.ok(plain.length > 0, 'the request was sent');
            const { items } = await gateway.post(body, headers);
            assert.deepEqual(sent.splice(0), plain);
            if (step.kind === 'answer') thread.input.push(...items, ...resultsFor(items));
          }
        }),
        { seed: 20270102 + index, numRuns: 12 },
      );
      const engaged = gateway.finished.filter(({ memoised }) => memoised).length;
      assert.ok(engaged > gateway.finished.length / 5, `${engaged} of ${gateway.finished.length}`);
    });
  }

  it('is dropped, oldest first, when threads together outgrow its bound', async () => {
    const { gateway } = await rig.start('chat');
    const large = [user('x'.repeat(12 * 1024 * 1024))];
    for (const id of ['a', 'b', 'c', 'd', 'd', 'b', 'a']) await gateway.ask(large, {}, { 'thread-id': id });
    assert.deepEqual(
      gateway.finished.map(({ memoised }) => memoised),
      [false, false, false, false, true, true, false],
    );
  });
});

import assert from 'node:assert/strict';
import { DIALECT_PAIRS, DIALECTS, TRANSLATED_DIALECTS } from '../support/mocks/mock-provider.ts';
import { call, result, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const HISTORY = [user('Fix the parser'), call('c1'), result('c1', 'parser.ts is broken')];
const HEADERS = { 'x-codex-turn-metadata': JSON.stringify({ request_kind: 'compaction' }) };
const SUMMARY = 'The parser is half fixed.';

const FORMS = {
  'a trigger item': (gateway) => gateway.attempt([...HISTORY, { type: 'compaction_trigger' }], {}, HEADERS),
  'a prompt': (gateway) => gateway.attempt([...HISTORY, user('Sum up')], { tools: [] }, HEADERS),
};
const BAD_SUMMARIES = {
  fails: { error: 'server' },
  'is empty': { text: '' },
  'is only reasoning': { reasoning: 'Hm.' },
  'is cut off': { text: 'The par', finish: 'length' },
  'is a tool call': { calls: [{ name: 'exec_command', args: { cmd: 'ls' } }] },
};

describe('compaction', () => {
  const rig = useRig();

  for (const dialect of DIALECTS) {
    it(`by trigger on ${dialect} gives one item, which the model can read later`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      mock.reply({ reasoning: 'Hm.', text: SUMMARY });
      const { items, ending } = await FORMS['a trigger item'](gateway);
      assert.deepEqual([ending, items.map(({ type }) => type)], ['completed', ['compaction']]);
      assert.match(mock.last.text, /parser\.ts is broken/);
      assert.equal(gateway.finished[0].purpose, 'compaction');
      await gateway.restart();
      await gateway.ask([user('Fix the parser'), ...items, user('Go on')]);
      assert.ok(mock.last.text.includes(SUMMARY));
    });

    for (const [form, compact] of Object.entries(FORMS)) {
      for (const [fault, reply] of Object.entries(BAD_SUMMARIES)) {
        it(`by ${form} on ${dialect} does not complete when the summary ${fault}`, async () => {
          const { mock, gateway } = await rig.start(dialect);
          mock.script = reply;
          const { ending, items, calls } = await compact(gateway);
          assert.notEqual(ending, 'completed');
          if (ending === 'failed')
            assert.deepEqual([...calls, ...items.filter(({ type }) => type === 'compaction')], []);
          assert.deepEqual(mock.refusals, []);
        });
      }
    }

    it(`from an unknown source is reported, and does not stop a thread on ${dialect}`, async () => {
      const { gateway } = await rig.start(dialect);
      await gateway.ask([user('Go'), { type: 'compaction', encrypted_content: 'other:blob' }, user('On')]);
      assert.match(gateway.finished.at(-1).notices.join(), /summar|compact/i);
    });
  }

  for (const [from, to] of DIALECT_PAIRS) {
    it(`made on ${from} is read on ${to}, or reported as unreadable`, async () => {
      const { home, away, gateway } = await rig.startPair(from, to);
      home.reply(SUMMARY);
      const { items } = await FORMS['a trigger item'](gateway);
      gateway.choose(away);
      await gateway.ask([user('Fix the parser'), ...items, user('Go on')]);
      const isReadable = TRANSLATED_DIALECTS.includes(from) || !home.minted.size;
      if (isReadable) assert.ok(away.last.text.includes(SUMMARY));
      else assert.match(gateway.finished.at(-1).notices.join(), /summar|compact/i);
    });
  }
});

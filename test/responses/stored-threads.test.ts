import assert from 'node:assert/strict';
import { digest } from '../../src/core/digest.ts';
import { issuerOf } from '../../src/upstream/auth/index.ts';
import { assistant, call, image, result, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

// Users' threads hold these forms. They are written out here, apart from the code that makes them, and never change.
const stored = (contents) => `switchboard:1:${Buffer.from(JSON.stringify(contents)).toString('base64url')}`;
const carrier = (contents) => ({ type: 'reasoning', summary: [], encrypted_content: stored(contents) });

const STATES = {
  chat: [
    {
      encoding: 'reasoning_content',
      text: 'plan',
      extras: [{ id: 'c1', content: { google: { thought_signature: 'sig' } } }],
    },
    ['"reasoning_content":"plan"', '"extra_content":{"google":{"thought_signature":"sig"}}'],
  ],
  anthropic: [
    { blocks: [{ type: 'thinking', thinking: 'plan', signature: 'sig' }] },
    ['{"type":"thinking","thinking":"plan","signature":"sig"}'],
  ],
  google: [{ callId: 'c1', signature: 'sig' }, ['"thoughtSignature":"sig"']],
  responses: [{ encrypted_content: 'sig' }, ['"encrypted_content":"sig"']],
};

describe('threads stored in format 1', () => {
  const rig = useRig();

  it('name their issuer by the same recipe', () => {
    const provider = { id: 'acme', adapter: 'anthropic', wire: {}, baseUrl: 'https://llm.acme.example' };
    assert.equal(issuerOf({ provider, model: { id: 'coder' } }, { account: 'key-1' }), 'c8ca9a7020c0c5e8');
  });

  for (const [dialect, [state, expected]] of Object.entries(STATES)) {
    it(`give ${dialect} its state back`, async () => {
      const { mock, gateway } = await rig.start(dialect, { strict: false });
      const issuer = issuerOf(gateway.registry.target(`acme/${mock.model}`), { account: mock.key });
      await gateway.ask([user('Go'), carrier({ issuer, state }), call('c1'), result('c1')]);
      for (const text of expected) assert.ok(JSON.stringify(mock.last.body).includes(text), text);
    });
  }

  it('give any model their summary, search results and image descriptions', async () => {
    const { mock, gateway } = await rig.start('chat');
    gateway.configure({ providers: { acme: { ...mock.entry, models: { [mock.model]: { images: false } } } } });
    const picture = image();
    await gateway.ask([
      { type: 'compaction', encrypted_content: stored({ summary: 'the summary' }) },
      user('Look', picture),
      carrier({ searches: [{ id: 's1', query: 'news', result: 'the findings' }] }),
      assistant('Seen\n\nSources from web search:\n- [A page](https://page.example/)'),
      carrier({ images: { [digest(picture.image_url, 24)]: 'the description' } }),
      user('Go on'),
    ]);
    assert.match(mock.last.text, /the summary.*the description.*the findings.*Seen/s);
    assert.doesNotMatch(mock.last.text, /page\.example/);
  });

  it('go on past an envelope from a later release, and send it to no one', async () => {
    const { mock, gateway } = await rig.start('responses');
    await gateway.ask([
      user('Go'),
      { ...carrier({}), encrypted_content: 'switchboard:9:abcd' },
      assistant('Hi'),
      user('On'),
    ]);
    assert.doesNotMatch(JSON.stringify(mock.requests[0].body), /switchboard:9/);
  });
});

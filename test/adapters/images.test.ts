import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { DIALECTS, TRANSLATED_DIALECTS } from '../support/mocks/mock-provider.ts';
import { assistant, call, image, png, result, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const base64Of = (part) => part.image_url.split(',')[1];
const screenshots = (images) =>
  images.flatMap((part, index) => [call(`c${index}`, 'view_image'), result(`c${index}`, [part])]);
const shades = (count, width = 2) => Array.from({ length: count }, (_, index) => image(png(width, 2, index)));

describe('images', () => {
  const rig = useRig();
  const [mine, tools] = shades(2);
  const history = [
    user('Compare', mine),
    call('c1', 'view_image'),
    call('c2'),
    result('c1', [{ type: 'input_text', text: 'A caption' }, tools]),
    result('c2'),
  ];

  for (const [dialect, options] of [
    ...DIALECTS.map((name) => [name, {}]),
    ['google', { models: ['gemini-2.5-flash'] }],
    ['chat', { variant: 'mistral' }],
  ]) {
    it(`reach ${dialect} ${JSON.stringify(options)} as images, from the user and from a tool`, async () => {
      const { mock, gateway } = await rig.start(dialect, options);
      await gateway.ask(history);
      assert.deepEqual(
        mock.last.images.map(({ mediaType, base64 }) => [mediaType, base64]),
        [mine, tools].map((part) => ['image/png', base64Of(part)]),
      );
      assert.match(mock.last.results[0].text, /A caption/);
      assert.doesNotMatch(mock.last.text, /iVBOR/);
    });
  }

  for (const dialect of DIALECTS) {
    it(`become markers for a text-only model on ${dialect}, and the user is told`, async () => {
      const { mock, gateway } = await rig.start(dialect, { models: { blind: { images: false } } });
      await gateway.ask(history);
      assert.ok(!mock.last.raw.includes('iVBOR'));
      assert.equal(mock.last.text.match(/\[image/gi).length, 2);
      assert.match(gateway.finished[0].notices.join(), /image/i);
    });
  }

  for (const dialect of TRANSLATED_DIALECTS) {
    for (const [fault, part] of Object.entries({
      'a format that the provider lacks': image(
        Buffer.from('<svg xmlns="http://www.w3.org/2000/svg"/>'),
        'image/svg+xml',
      ),
      'the wrong media type': image(png(), 'image/jpeg'),
      'no data': { type: 'input_image', image_url: 'data:image/png;base64,' },
      'only a file id': { type: 'input_image', file_id: 'file-1' },
    })) {
      it(`with ${fault} do not stop a thread on ${dialect}`, async () => {
        const { mock, gateway } = await rig.start(dialect);
        await gateway.ask([user('Look', part), assistant('Hm'), user('Go on')]);
        assert.match(mock.last.text, /Look.*Go on/s);
      });
    }
  }

  const noise = (side) => image(png(side, side, randomBytes(side * side * 4)));
  for (const [excess, make] of Object.entries({
    'more than 100': () => shades(130),
    'one wider than 8000 pixels': () => shades(1, 8200),
    'more than 20 that are wider than 2000 pixels': () => shades(25, 2400),
    'one over 5 MB': () => [noise(1100)],
    'over 32 MB together': () => Array(8).fill(noise(900)),
  })) {
    it(`past Anthropic's limits (${excess}) leave the thread usable and the newest in view`, async () => {
      const { mock, gateway } = await rig.start('anthropic', { models: ['claude-haiku-4-5'] });
      await gateway.ask([user('Look'), ...screenshots(make())]);
      assert.deepEqual(mock.refusals, []);
      assert.equal(mock.last.results.at(-1).images.length, 1);
      assert.match(gateway.finished[0].notices?.join() ?? '', /image/i);
    });
  }

  it("past a provider's count are left out oldest first", async () => {
    const { mock, gateway } = await rig.start('chat', { settings: { quirks: { maxImages: 4 } } });
    const images = shades(9);
    await gateway.ask([user('Look'), ...screenshots(images)]);
    const sent = mock.last.images.map(({ base64 }) => base64);
    assert.ok(sent.length >= 1 && sent.length <= 4);
    assert.deepEqual(sent, images.slice(-sent.length).map(base64Of));
  });
});

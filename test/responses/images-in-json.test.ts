import assert from 'node:assert/strict';
import { parseOutput } from '../../src/responses/read/content.ts';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { call, image, png, result, user } from '../support/requests.ts';
import { useRig } from '../support/rig.ts';

const url = image(png(9, 9, 255)).image_url;
const urlsIn = (output) => parseOutput(output, 'output').parts.flatMap((part) => part.url ?? []);

describe("an image in a tool's JSON", () => {
  const rig = useRig();

  for (const dialect of DIALECTS) {
    it(`reaches ${dialect} as an image, between the words around it`, async () => {
      const { mock, gateway } = await rig.start(dialect);
      await gateway.ask([user('Go'), call('c1'), result('c1', JSON.stringify({ before: 1, shot: url, after: 2 }))]);
      assert.deepEqual([mock.last.images.length, mock.refusals], [1, []]);
      assert.match(mock.last.text, /before.*after/s);
      assert.doesNotMatch(mock.last.text, /base64/);
    });
  }

  it('is found however the JSON was written, at any size', () => {
    const json = JSON.stringify({ shot: url });
    for (const output of [
      url,
      JSON.stringify([url], null, 2),
      `Output:\n${json}`,
      json.replaceAll('/', '\\/'),
      JSON.stringify({ text: json }),
      [{ type: 'input_text', text: json }],
    ]) {
      assert.deepEqual(urlsIn(output), [url], JSON.stringify(output));
    }
    const large = `data:image/png;base64,iVBOR${'Ab+/'.repeat(5_000_000)}`;
    assert.ok(urlsIn(`["${large}"]`)[0] === large);
  });

  it('stays text in source code, or when it is not whole', () => {
    const cut = `{"shot":"${url.slice(0, 60)}…9 tokens truncated…${url.slice(-8)}"}`;
    for (const output of [`<img src="${url}">`, `url("${url}")`, cut, '{"a":"data:image/png;base64,TODO"}']) {
      assert.deepEqual(parseOutput(output, 'output'), { parts: [{ type: 'text', text: output }], isRewritten: false });
    }
  });
});

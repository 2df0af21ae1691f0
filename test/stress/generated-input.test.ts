import assert from 'node:assert/strict';
import fc from 'fast-check';
import { DIALECTS } from '../support/mocks/mock-provider.ts';
import { PATCH } from '../support/requests.ts';
import { answerWith, assertFaithful, PROPERTIES, streamOf } from './properties.ts';

const REPLY = {
  reasoning: 'Hm.',
  text: 'Grüße 🌍',
  calls: [
    { name: 'exec_command', args: { cmd: 'rm -rf build/cache' } },
    { name: 'apply_patch', input: PATCH },
  ],
};

describe('generated input', () => {
  for (const [name, property] of Object.entries(PROPERTIES)) {
    it(name, async () => fc.assert(property, { seed: 1, numRuns: 150 }));
  }

  for (const dialect of DIALECTS) {
    it(`${dialect}: an end at each byte of one stream gives no false success and no partial call`, async () => {
      const stream = await streamOf(dialect, REPLY);
      const endings = new Set();
      for (let length = 0; length <= stream.length; length++) {
        const turn = await answerWith(dialect, [stream.subarray(0, length)]);
        assertFaithful(turn, REPLY);
        endings.add(turn.error?.kind ?? 'completed');
      }
      assert.deepEqual([...endings], ['server', 'completed']);
    });
  }
});

import assert from 'node:assert/strict';
import fc from 'fast-check';
import { AwsEventStream } from '../../src/upstream/framing/aws-event-stream.ts';
import { chunkFrame, frame } from '../support/mocks/clouds/event-stream.ts';

function eventsOf(bytes, size = bytes.length) {
  const events = [];
  const stream = new AwsEventStream((name, data) => events.push(name ? JSON.parse(data).error : data));
  for (let at = 0; at < bytes.length; at += size) stream.push(bytes.subarray(at, at + size));
  return events;
}

describe("AWS's event stream", () => {
  it('gives the same events wherever it is split', () => {
    const texts = fc.array(fc.string({ unit: 'grapheme' }), { minLength: 1 });
    const survives = fc.property(texts, fc.integer({ min: 1, max: 400 }), (events, size) =>
      assert.deepEqual(eventsOf(Buffer.concat(events.map(chunkFrame)), size), events),
    );
    fc.assert(survives, { seed: 7 });
  });

  it('gives an exception the status of its type', () => {
    const types = ['throttlingException', 'modelStreamErrorException'];
    const frames = types.map((type) => frame({ ':exception-type': type }, { message: 'Stop.' }));
    assert.deepEqual(eventsOf(Buffer.concat(frames)), [
      { message: 'Stop.', code: 429 },
      { message: 'Stop.', code: 500 },
    ]);
  });

  it('reports a length that no frame can have', () => {
    for (const fill of [0, 255]) {
      const events = eventsOf(Buffer.concat([chunkFrame('one'), Buffer.alloc(16, fill)]));
      assert.deepEqual(events, ['one', { message: 'The event stream is damaged.', code: 500 }]);
    }
  });
});

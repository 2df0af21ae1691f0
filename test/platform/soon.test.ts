import assert from 'node:assert/strict';
import { once } from 'node:events';
import { soon } from '../../src/platform/soon.ts';

describe('work that is put off', () => {
  it('runs in order after the current ticks, and so does work that it adds', async () => {
    const ran = [];
    await new Promise((done) => {
      soon(() => {
        ran.push('first');
        soon(() => done(ran.push('added')));
      });
      soon(() => ran.push('second'));
      process.nextTick(() => ran.push('tick'));
    });
    assert.deepEqual(ran, ['tick', 'first', 'second', 'added']);
  });

  it('goes on after one piece throws, and does not hide the error', async () => {
    const mochas = process.listeners('uncaughtException');
    process.removeAllListeners('uncaughtException');
    try {
      const uncaught = once(process, 'uncaughtException');
      soon(() => assert.fail('broken'));
      await new Promise(soon);
      assert.equal((await uncaught)[0].message, 'broken');
    } finally {
      for (const listener of mochas) process.on('uncaughtException', listener);
    }
  });
});

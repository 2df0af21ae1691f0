import assert from 'node:assert/strict';
import { AnthropicStream } from '../../src/adapters/anthropic/stream.ts';

describe("a gateway that ends Claude's stream with a Chat server's reason", () => {
  for (const [stop_reason, expected] of [
    ['stop', ['completed', undefined]],
    ['length', ['max_tokens', undefined]],
    ['tool_calls', ['completed', true]],
  ]) {
    it(`is understood for "${stop_reason}"`, () => {
      const events = [];
      const stream = new AnthropicStream((event) => events.push(event));
      stream.push({ type: 'message_delta', delta: { stop_reason } });
      stream.push({ type: 'message_stop' });
      assert.deepEqual([events.at(-1).reason, events.at(-1).lostCall], expected);
    });
  }
});

import type { Emit } from '../../core/events.ts';
import { asObject, asObjects, asText } from '../../core/json.ts';
import type { StreamParser } from '../base.ts';
// biome-ignore lint/style/noRestrictedImports: threads hold Chat's state for these providers
import { ChatStream } from '../openai-chat/stream.ts';

/** Restates each line as a Chat chunk, so that threads hold the same state whichever endpoint wrote them. */
export function parseStream(emit: Emit): StreamParser {
  const chat = new ChatStream(emit);
  let calls = 0;
  return {
    push({ model, message, error, done, done_reason, prompt_eval_count, eval_count }) {
      if (asText(error).includes('error parsing tool call'))
        return emit({ type: 'finish', reason: 'completed', lostCall: true });
      const { content, thinking, tool_calls } = asObject(message);
      const delta = {
        content,
        reasoning: thinking,
        tool_calls: asObjects(tool_calls).map(({ id, function: call }) => ({
          index: calls++,
          id,
          function: { name: asObject(call).name, arguments: JSON.stringify(asObject(call).arguments ?? {}) },
        })),
      };
      const usage = done ? { prompt_tokens: prompt_eval_count, completion_tokens: eval_count } : undefined;
      chat.push({ model, error, usage, choices: [{ delta, finish_reason: done && (asText(done_reason) || 'stop') }] });
      if (done) chat.end();
    },
    end() {},
  };
}

import { NO_USAGE } from '../../core/conversation/estimate.ts';
import type { CallEvent, Emit } from '../../core/conversation/events.ts';
import { newId } from '../../core/ids.ts';
import { asCount, asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import type { StreamParser } from '../base.ts';
import { Thoughts } from '../chat-state.ts';
import { ThinkTags } from '../think-tags.ts';

export class OllamaStream implements StreamParser {
  private readonly calls: CallEvent[] = [];
  private readonly tags: ThinkTags;
  private readonly thoughts: Thoughts;
  private hasBegun = false;

  constructor(private readonly emit: Emit) {
    this.thoughts = new Thoughts(emit);
    this.tags = new ThinkTags(
      (text) => this.thoughts.add(text, 'tags'),
      (text) => {
        this.thoughts.save();
        emit({ type: 'text', text });
      },
    );
  }

  push(line: JsonObject): void {
    if (!this.hasBegun && typeof line.model === 'string') this.emit({ type: 'model', model: line.model });
    this.hasBegun = true;
    const { content, thinking, tool_calls } = asObject(line.message);
    if (thinking) this.thoughts.add(asText(thinking), 'reasoning');
    if (content) this.tags.push(asText(content));
    if (tool_calls) this.calls.push(...asObjects(tool_calls).map(callOf));
    if (asText(line.error).includes('error parsing tool call'))
      this.emit({ type: 'finish', reason: 'completed', lostCall: true });
    else if (line.error) this.emit({ type: 'error', body: { error: line.error } });
    else if (line.done) this.finish(line);
  }

  /** Only a line that says `done` ends a reply. */
  end(): void {}

  private finish({ done_reason, prompt_eval_count, eval_count }: JsonObject): void {
    const usage = { ...NO_USAGE, input: asCount(prompt_eval_count), output: asCount(eval_count) };
    this.emit({ type: 'usage', usage });
    this.tags.end();
    this.thoughts.save();
    for (const call of this.calls) this.emit(call);
    this.emit({ type: 'finish', reason: done_reason === 'length' ? 'max_tokens' : 'completed' });
  }
}

function callOf({ id, function: call }: JsonObject): CallEvent {
  const { name, arguments: values } = asObject(call);
  return { type: 'call', id: asText(id) || newId('call'), name: asText(name), arguments: JSON.stringify(values ?? {}) };
}

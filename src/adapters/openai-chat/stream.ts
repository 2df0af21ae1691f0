import type { Emit, Finish } from '../../core/conversation/events.ts';
import type { Source } from '../../core/conversation/index.ts';
import { asObject, asObjects, asText, isObject, type JsonObject } from '../../core/json.ts';
import type { StreamParser } from '../base.ts';
import { Thoughts } from '../chat-state.ts';
import { ThinkTags } from '../think-tags.ts';
import { ToolCalls } from './tool-calls.ts';
import { readUsage } from './usage.ts';

const TOKEN_LIMITS = new Set(['length', 'max_tokens', 'model_length', 'model_context_window_exceeded']);
const FILTERS = new Set(['content_filter', 'sensitive', 'safety', 'refusal']);
const FAULTS = /error|insufficient|abort|timeout|malformed/;
const CALLS = /^(malformed_)?(tool|function)_(calls?|use)$/;

export class ChatStream implements StreamParser {
  private readonly calls = new ToolCalls();
  private readonly tags: ThinkTags;
  private readonly sources = new Map<string, Source>();
  private readonly thoughts: Thoughts;
  private hasText = false;
  private hasEnded = false;
  private refused = false;
  private model = '';
  private finishReason = '';

  constructor(private readonly emit: Emit) {
    this.thoughts = new Thoughts(emit);
    this.tags = new ThinkTags(
      (text) => this.thoughts.add(text, 'tags'),
      (text) => this.say(text),
    );
  }

  push(chunk: JsonObject): void {
    if (!this.model && typeof chunk.model === 'string') {
      this.model = chunk.model;
      this.emit({ type: 'model', model: chunk.model });
    }
    const choice = asObject(Array.isArray(chunk.choices) ? chunk.choices[0] : undefined);
    if (isObject(choice.delta)) this.readDelta(choice.delta);
    if (choice.finish_reason) this.finishReason = asText(choice.finish_reason).toLowerCase();
    const usage = chunk.usage ?? choice.usage ?? asObject(chunk.x_groq).usage;
    if (isObject(usage)) this.emit({ type: 'usage', usage: readUsage(usage) });
    if (choice.error) this.emit({ type: 'error', body: choice });
    else if (isError(chunk)) this.emit({ type: 'error', body: chunk });
  }

  end(announced = false): void {
    const reason = this.finishReason;
    // With no reason, only `[DONE]` tells a whole reply from a connection that was closed on it.
    if (this.hasEnded || !(reason || announced)) return;
    this.hasEnded = true;
    if (FAULTS.test(reason) && !CALLS.test(reason)) {
      this.emit({ type: 'error', body: { message: `The reply ended with "${reason}".` } });
      return;
    }
    this.tags.end();
    const calls = this.calls.finish();
    const extras = calls.flatMap(({ id, extra }) => (extra === undefined ? [] : [{ id, content: extra }]));
    if (extras.length > 0) this.thoughts.store({ extras });
    this.thoughts.save();
    this.reportSearch();
    for (const call of calls) this.emit(call);
    const ending: Finish['reason'] = TOKEN_LIMITS.has(reason) ? 'max_tokens' : 'completed';
    this.emit({
      type: 'finish',
      reason: this.refused || FILTERS.has(reason) ? 'refused' : ending,
      ...(calls.length === 0 && CALLS.test(reason) && { lostCall: true }),
      ...(!reason && { assumed: true }),
    });
  }

  private readDelta(delta: JsonObject): void {
    const { content, reasoning_content: primary, reasoning: secondary, refusal } = delta;
    const detailed = delta.reasoning_details
      ? asObjects(delta.reasoning_details)
          .map((fragment) => this.readDetail(fragment))
          .join('')
      : '';
    // Hosts may send the same reasoning in several fields.
    if (primary) this.thoughts.add(asText(primary), 'reasoning_content');
    else if (secondary || detailed) this.thoughts.add(asText(secondary) || detailed, 'reasoning');
    if (delta.extra_content) this.thoughts.store({ extra: delta.extra_content });
    if (delta.annotations) this.readCitations(asObjects(delta.annotations));
    if (typeof content === 'string') this.tags.push(content);
    else for (const part of asObjects(content)) this.readPart(part);
    if (refusal) {
      this.refused = true;
      this.say(asText(refusal));
    }
    if (delta.tool_calls) for (const fragment of asObjects(delta.tool_calls)) this.calls.push(fragment);
    // The form that came before `tool_calls`.
    else if (delta.function_call) this.calls.push({ function: delta.function_call });
  }

  private readPart({ type, text, thinking }: JsonObject): void {
    if (type !== 'thinking') this.tags.push(asText(text));
    else {
      const nested = asObjects(thinking).map((part) => asText(part.text));
      this.thoughts.add(asText(thinking) + nested.join(''), 'parts');
    }
  }

  /** Merges a fragment into the whole details, and returns its new text. */
  private readDetail(fragment: JsonObject): string {
    const details = this.thoughts.state.details ?? [];
    const field = fragment.type === 'reasoning.summary' ? 'summary' : 'text';
    const last = details.at(-1);
    const continues =
      last && last.type === fragment.type && last.index === fragment.index && !last.data && !last.signature;
    const before = continues ? asText(last[field]) : '';
    const given = asText(fragment[field]);
    // MiniMax repeats all of the text so far.
    const isCumulative = asText(fragment.format).startsWith('MiniMax') && given.startsWith(before);
    const fresh = isCumulative ? given.slice(before.length) : given;
    if (!continues) details.push({ ...fragment });
    else {
      for (const [name, value] of Object.entries(fragment)) if (value) last[name] = value;
      if (before) last[field] = before + fresh;
    }
    this.thoughts.store({ details });
    return fresh;
  }

  private readCitations(annotations: JsonObject[]): void {
    for (const annotation of annotations) {
      const { url, title } = asObject(annotation.url_citation);
      if (typeof url === 'string') this.sources.set(url, { url, title: asText(title) });
    }
  }

  /** OpenRouter names a search's sources, but not its query. */
  private reportSearch(): void {
    if (this.sources.size > 0) this.emit({ type: 'search', query: '', sources: [...this.sources.values()] });
    this.sources.clear();
  }

  private say(text: string): void {
    if (!this.hasText) {
      this.hasText = true;
      this.thoughts.save();
      this.reportSearch();
    }
    this.emit({ type: 'text', text });
  }
}

const isError = (chunk: JsonObject): boolean =>
  Boolean(chunk.error || (!chunk.choices && (chunk.object === 'error' || chunk.message || chunk.detail || chunk.msg)));

import type { Emit, Finish } from '../../core/conversation/events.ts';
import { asObject, asObjects, asText, type JsonObject, tryParseJson } from '../../core/json.ts';
import type { StreamParser } from '../base.ts';
import { UsageCounter } from './usage.ts';

interface OpenBlock {
  block: JsonObject;
  json: string;
}

const ENDINGS = new Map<unknown, Finish['reason']>([
  ['end_turn', 'completed'],
  ['tool_use', 'completed'],
  ['stop_sequence', 'completed'],
  ['max_tokens', 'max_tokens'],
  ['model_context_window_exceeded', 'max_tokens'],
  ['refusal', 'refused'],
  ['pause_turn', 'paused'],
  // Gateways in front of a Chat server pass its reasons on.
  ['stop', 'completed'],
  ['tool_calls', 'completed'],
  ['length', 'max_tokens'],
]);

/** The state that it stores in users' threads is `{ blocks }`: Claude's own blocks, to be returned in place. */
export class AnthropicStream implements StreamParser {
  private readonly open = new Map<unknown, OpenBlock>();
  /** The queries of searches that have no result yet, by id. */
  private readonly queries = new Map<unknown, string>();
  private readonly usage = new UsageCounter();
  private stop: JsonObject = {};
  private hasCalls = false;
  private hasEnded = false;

  constructor(private readonly emit: Emit) {}

  push(event: JsonObject): void {
    switch (event.type) {
      case 'content_block_delta':
        this.extend(this.open.get(event.index), asObject(event.delta));
        break;
      case 'content_block_start':
        this.begin(event.index, { ...asObject(event.content_block) });
        break;
      case 'content_block_stop':
        this.close(event.index);
        break;
      case 'message_start':
        this.emit({ type: 'model', model: asText(asObject(event.message).model) });
        this.emit(this.usage.count(asObject(event.message).usage));
        break;
      case 'message_delta':
        if (asObject(event.delta).stop_reason) this.stop = asObject(event.delta);
        this.emit(this.usage.count(event.usage));
        break;
      case 'message_stop':
        this.finish();
        break;
      default:
        if (event.error) this.emit({ type: 'error', body: event });
    }
  }

  /** Compatible servers leave out `message_stop`, or send `[DONE]` in its place. */
  end(announced = false): void {
    if (this.stop.stop_reason || announced) this.finish();
  }

  private begin(index: unknown, block: JsonObject): void {
    this.open.set(index, { block, json: '' });
    if (block.type === 'text') this.emit({ type: 'text', text: asText(block.text) });
    if (block.type === 'thinking') this.emit({ type: 'reasoning', text: asText(block.thinking) });
  }

  private extend(open: OpenBlock | undefined, delta: JsonObject): void {
    if (delta.type === 'text_delta') this.emit({ type: 'text', text: asText(delta.text) });
    else if (!open) return;
    else if (delta.type === 'input_json_delta') open.json += asText(delta.partial_json);
    else if (delta.type === 'signature_delta')
      open.block.signature = asText(open.block.signature) + asText(delta.signature);
    else if (delta.type === 'thinking_delta') {
      open.block.thinking = asText(open.block.thinking) + asText(delta.thinking);
      this.emit({ type: 'reasoning', text: asText(delta.thinking) });
    }
  }

  private close(index: unknown): void {
    const { block, json } = this.open.get(index) ?? {};
    this.open.delete(index);
    if (!block?.type || block.type === 'text' || (block.type === 'thinking' && !block.signature)) return;
    if (block.type === 'tool_use') {
      this.hasCalls = true;
      const given = Object.keys(asObject(block.input)).length > 0 ? JSON.stringify(block.input) : '';
      this.emit({ type: 'call', id: asText(block.id), name: asText(block.name), arguments: json || given });
      return;
    }
    if (json) block.input = asObject(tryParseJson(json));
    if (block.type === 'server_tool_use') {
      this.usage.serverCalls++;
      this.queries.set(block.id, asText(asObject(block.input).query));
    }
    this.emit({ type: 'state', state: { blocks: [block] } });
    if (block.type === 'web_search_tool_result') {
      const sources = asObjects(block.content).map(({ url, title }) => ({ url: asText(url), title: asText(title) }));
      this.emit({ type: 'search', query: this.queries.get(block.tool_use_id) ?? '', sources });
    }
  }

  private finish(): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    const isWhole = this.open.size === 0;
    for (const index of [...this.open.keys()]) this.close(index);
    const { stop_reason, stop_details } = this.stop;
    const reason = ENDINGS.get(stop_reason);
    const detail = asText(asObject(stop_details).explanation);
    const lostCall = asText(stop_reason).startsWith('tool_') && !this.hasCalls;
    if (reason) this.emit({ type: 'finish', reason, detail, ...(lostCall && { lostCall }) });
    else if (!stop_reason && isWhole) this.emit({ type: 'finish', reason: 'completed', assumed: true });
    else
      this.emit({
        type: 'error',
        body: { message: `The reply ended with "${asText(stop_reason) || 'no reason'}". ${detail}` },
      });
  }
}

import type { Emit } from '../../core/events.ts';
import { asCount, asObject, asObjects, asText, isObject, type JsonObject } from '../../core/json.ts';
import type { StreamParser } from '../base.ts';
import { itemEvent } from './output.ts';
import { readUsage } from './usage.ts';

const DELTA_NAME = /^response\.[a-z_]+\.delta$/;
const EVENT_NAME = /^[\w.]+$/;
/** These report on the request, and are no part of the answer. */
const STATUS_EVENTS = /^(response\.(created|in_progress|queued|metadata)|keepalive|ping)$/;

/** Relays a Responses stream, but for the events that decide what Codex stores, runs or believes of the ending. */
export class ResponsesStream implements StreamParser {
  #itemCount = 0;
  #hasRefusal = false;

  constructor(private readonly emit: Emit) {}

  relay(name: string, data: string): boolean {
    const isDelta = DELTA_NAME.test(name) && data.endsWith('}') && !data.includes('\n');
    if (isDelta) this.emit({ type: 'raw', name, data });
    return isDelta;
  }

  push(event: JsonObject): void {
    const type = asText(event.type);
    const response = asObject(event.response);
    if (isObject(event.response)) this.#readResponse(response);
    if (type === 'response.output_item.done') this.#finishItem(asObject(event.item), asCount(event.output_index));
    else if (type === 'response.completed' || type === 'response.incomplete') this.#finish(response, type);
    else if (type === 'response.failed' || type === 'response.cancelled') this.emit({ type: 'error', body: response });
    else if (type === 'error' || event.error || (!type && event.detail)) this.emit({ type: 'error', body: event });
    else if (EVENT_NAME.test(type) && !STATUS_EVENTS.test(type)) {
      // The finished item brings the ciphertext, and only there is it marked with its issuer.
      if (isObject(event.item)) delete event.item.encrypted_content;
      this.emit({ type: 'raw', name: type, data: JSON.stringify(event) });
    }
  }

  end(): void {}

  #readResponse(response: JsonObject): void {
    // Under `headers`, a model name that differs from the slug makes Codex say that the account was flagged.
    const { headers: _headers, output: _output, error: _error, usage, ...fields } = response;
    this.emit({ type: 'response', response: fields });
    if (typeof response.model === 'string') this.emit({ type: 'model', model: response.model });
    if (isObject(usage)) this.emit({ type: 'usage', usage: readUsage(usage) });
  }

  #finishItem(item: JsonObject, index: number): void {
    this.#itemCount++;
    if (item.type === 'reasoning') item.summary ??= [];
    if (item.type === 'message') item.content = asObjects(item.content).map((part) => this.#readable(part));
    if (item.type === 'function_call' && item.arguments === '' && item.status !== 'in_progress') item.arguments = '{}';
    this.emit(itemEvent(item, index));
  }

  /** Codex silently drops a message that holds a refusal part. */
  #readable(part: JsonObject): JsonObject {
    if (part.type !== 'refusal') return part;
    this.#hasRefusal = true;
    return { type: 'output_text', text: asText(part.refusal), annotations: [] };
  }

  #finish(response: JsonObject, type: string): void {
    if (this.#itemCount === 0) {
      for (const [index, item] of asObjects(response.output).entries()) this.#finishItem(item, index);
    }
    const cause = asText(asObject(response.incomplete_details).reason);
    const isWhole = type === 'response.completed' && response.status !== 'incomplete';
    if (response.status === 'failed') this.emit({ type: 'error', body: response });
    else if (this.#hasRefusal || cause === 'content_filter')
      this.emit({ type: 'finish', reason: 'refused', detail: cause });
    else if (isWhole) this.emit({ type: 'finish', reason: 'completed' });
    else if (/^max_(output_)?tokens$/.test(cause)) this.emit({ type: 'finish', reason: 'max_tokens' });
    else
      this.emit({ type: 'error', body: { message: `The reply was left incomplete (${cause || 'no reason given'}).` } });
  }
}

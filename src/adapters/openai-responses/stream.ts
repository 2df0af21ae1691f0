import type { Emit } from '../../core/conversation/events.ts';
import { asCount, asObject, asObjects, asText, isObject, type JsonObject } from '../../core/json.ts';
import type { StreamParser } from '../base.ts';
import { itemEvent } from './output.ts';
import { readUsage } from './usage.ts';

const DELTA_NAME = /^response\.[a-z_]+\.delta$/;
const ENDINGS = new Set(['response.completed', 'response.done', 'response.incomplete']);
const EVENT_NAME = /^[\w.]+$/;
/** These report on the request, and are no part of the answer. */
const STATUS_EVENTS = /^(response\.(created|in_progress|queued|metadata)|keepalive|ping)$/;

const isCall = (type: unknown): boolean => type === 'function_call' || type === 'custom_tool_call';

/** Codex silently drops an item that lacks one of these, and with it the text that is streamed into it. */
function withRequiredFields(item: JsonObject): JsonObject {
  if (item.type === 'reasoning') item.summary ??= [];
  if (item.type === 'function_call' && isObject(item.arguments)) item.arguments = JSON.stringify(item.arguments);
  if (item.type !== 'message') return item;
  item.role ??= 'assistant';
  item.content ??= [];
  if (typeof item.content === 'string') item.content = [{ type: 'output_text', text: item.content, annotations: [] }];
  return item;
}

/** The calls and messages that only the final event holds. Some servers give items new ids there, so they are counted. */
function unfinishedIn(output: JsonObject[], finished: JsonObject[]): JsonObject[] {
  const ids = new Set(finished.flatMap(({ id, call_id }) => [id, call_id]).filter(Boolean));
  const calls = new Set(finished.map(({ name, arguments: values, input }) => JSON.stringify([name, values, input])));
  const isNew = ({ id, call_id, name, arguments: values, input }: JsonObject) =>
    !ids.has(id) && !ids.has(call_id) && !(name && calls.has(JSON.stringify([name, values, input])));
  return ['message', 'function_call', 'custom_tool_call'].flatMap((wanted) => {
    const [listed = [], done = []] = [output, finished].map((items) => items.filter(({ type }) => type === wanted));
    return listed.length > done.length ? listed.filter(isNew).slice(done.length - listed.length) : [];
  });
}

/** Relays a Responses stream, but for the events that decide what Codex stores, runs or believes of the ending. */
export class ResponsesStream implements StreamParser {
  private readonly finished: JsonObject[] = [];
  /** The types of the items that were announced and are not finished. */
  private readonly open: unknown[] = [];
  private hasRefusal = false;

  constructor(private readonly emit: Emit) {}

  relay(name: string, data: string): boolean {
    const isDelta = DELTA_NAME.test(name) && data.endsWith('}') && !data.includes('\n');
    if (isDelta) this.emit({ type: 'raw', name, data });
    return isDelta;
  }

  push(event: JsonObject): void {
    const type = asText(event.type);
    const response = asObject(event.response);
    if (isObject(event.response)) this.readResponse(response);
    if (type === 'response.output_item.done') this.finishItem(asObject(event.item), asCount(event.output_index));
    else if (ENDINGS.has(type)) this.finish(response, type);
    else if (type === 'response.failed' || type === 'response.cancelled') this.emit({ type: 'error', body: response });
    else if (type === 'error' || event.error || (!type && event.detail)) this.emit({ type: 'error', body: event });
    else if (EVENT_NAME.test(type) && !STATUS_EVENTS.test(type)) {
      // The finished item brings the ciphertext, and only there is it marked with its issuer.
      if (isObject(event.item)) {
        delete event.item.encrypted_content;
        this.open.push(withRequiredFields(event.item).type);
      }
      this.emit({ type: 'raw', name: type, data: JSON.stringify(event) });
    }
  }

  /** `[DONE]` stands for the last event, unless an item is left open. */
  end(announced = false): void {
    const isWhole = this.open.length === 0 && this.finished.some(({ type }) => type !== 'reasoning');
    if (announced && isWhole)
      this.emit({ type: 'finish', reason: this.hasRefusal ? 'refused' : 'completed', assumed: true });
  }

  private readResponse(response: JsonObject): void {
    // Under `headers`, a model name that differs from the slug makes Codex say that the account was flagged.
    const { headers: _headers, output: _output, error: _error, usage, ...fields } = response;
    this.emit({ type: 'response', response: fields });
    if (typeof response.model === 'string') this.emit({ type: 'model', model: response.model });
    if (isObject(usage)) this.emit({ type: 'usage', usage: readUsage(usage, response) });
  }

  private finishItem(item: JsonObject, index: number, mended?: string): void {
    this.finished.push(withRequiredFields(item));
    if (this.open.includes(item.type)) this.open.splice(this.open.indexOf(item.type), 1);
    if (item.type === 'message') item.content = asObjects(item.content).map((part) => this.readable(part));
    if (item.type === 'function_call' && item.arguments === '' && item.status !== 'in_progress') item.arguments = '{}';
    this.emit({ ...itemEvent(item, index), mended });
  }

  /** Codex silently drops a message that holds a refusal part. */
  private readable(part: JsonObject): JsonObject {
    if (part.type === 'text') return { ...part, type: 'output_text' };
    if (part.type !== 'refusal') return part;
    this.hasRefusal = true;
    return { type: 'output_text', text: asText(part.refusal), annotations: [] };
  }

  private finish(response: JsonObject, type: string): void {
    const output = asObjects(response.output);
    const mended = this.finished.length > 0 ? 'call only in the final event' : undefined;
    for (const item of mended ? unfinishedIn(output, this.finished) : output)
      this.finishItem(item, output.indexOf(item), mended);
    const cause = asText(asObject(response.incomplete_details).reason);
    const isWhole = type !== 'response.incomplete' && response.status !== 'incomplete';
    if (response.status === 'failed') this.emit({ type: 'error', body: response });
    else if (this.hasRefusal || cause === 'content_filter')
      this.emit({ type: 'finish', reason: 'refused', detail: cause });
    else if (isWhole)
      this.emit({ type: 'finish', reason: 'completed', ...(this.open.some(isCall) && { lostCall: true }) });
    else if (/^max_(output_)?tokens$/.test(cause)) this.emit({ type: 'finish', reason: 'max_tokens' });
    else
      this.emit({ type: 'error', body: { message: `The reply was left incomplete (${cause || 'no reason given'}).` } });
  }
}

import type { Usage } from '../../core/activity.ts';
import { SEARCH_TOOL } from '../../core/conversation.ts';
import type { AdapterEvent, CallEvent, Finish } from '../../core/events.ts';
import { asObject, asObjects, asText, type JsonObject, tryParseJson } from '../../core/json.ts';
import type { ToolNames } from '../../core/tool-names.ts';
import { sealEnvelope } from '../../responses/envelope.ts';
import type { Bridge } from '../../responses/write/bridge.ts';
import { callItem } from './arguments.ts';

/**
 * Passes one provider reply on to a bridge. Codex runs a call the moment it sees it, so calls, and whatever follows
 * them, wait until the reply has ended well.
 */
export class Relay {
  finish?: Finish;
  failure?: { body: unknown };
  model?: string;
  usage?: Usage;
  context?: number;
  hasText = false;
  hasCalls = false;
  hasBrokenCall = false;
  /** Calls to the search function, which the gateway answers itself. */
  readonly searches: { id: string; query: string }[] = [];
  readonly #callIds = new Set<string>();
  #held?: AdapterEvent[];

  constructor(
    private readonly bridge: Bridge,
    private readonly names: ToolNames,
    private readonly issuer: string,
  ) {}

  get ended(): boolean {
    return this.finish !== undefined || this.failure !== undefined;
  }

  readonly emit = (event: AdapterEvent): void => {
    if (event.type === 'usage') [this.usage, this.context] = [event.usage, event.context];
    else if (this.ended) return;
    else if (event.type === 'error') this.failure = event;
    else if (event.type === 'finish') this.#release(event);
    else if (event.type === 'model') this.model = event.model.slice(0, 200) || undefined;
    else if (this.#held) this.#held.push(event);
    else if (event.type === 'call') this.#held = [event];
    else this.#pass(event);
  };

  #release(finish: Finish): void {
    this.finish = finish;
    const last = this.#held?.findLast((event) => event.type === 'call');
    for (const event of this.#held ?? []) {
      if (event.type !== 'call') this.#pass(event);
      // At the token limit, a call with no arguments may be one that had not got to them.
      else if (finish.reason === 'max_tokens' && event === last && !event.arguments.trim()) this.hasBrokenCall = true;
      else if (finish.reason !== 'refused') this.#call(event);
    }
  }

  #pass(event: AdapterEvent): void {
    const { bridge } = this;
    if (event.type === 'text') {
      this.hasText ||= /\S/.test(event.text);
      bridge.append('text', event.text);
    } else if (event.type === 'raw') bridge.relay(event.name, event.data);
    else if (event.type === 'reasoning') bridge.append('reasoning', event.text);
    else if (event.type === 'state') bridge.carry({ issuer: this.issuer, state: event.state });
    else if (event.type === 'search') bridge.addSearch(event.query, event.sources);
    else if (event.type === 'response') bridge.adopt(event.response);
    else if (event.type === 'item') this.#passItem(event.item, event.index);
  }

  #call(call: CallEvent): void {
    const tool = this.names.find(call.name);
    // Codex pairs results by id, and some servers give every call the same one.
    const item = callItem(this.#callIds.has(call.id) ? { ...call, id: '' } : call, tool);
    this.#callIds.add(call.id);
    if (!item) this.hasBrokenCall = true;
    else if (tool === SEARCH_TOOL) this.#search(item);
    else {
      this.hasCalls = true;
      this.bridge.addItem(item);
    }
  }

  #search({ call_id, arguments: text }: JsonObject): void {
    this.searches.push({ id: asText(call_id), query: asText(asObject(tryParseJson(asText(text))).query) });
  }

  #passItem(item: JsonObject, index: number): void {
    if (item.type === 'reasoning') {
      const content = asObjects(item.content).length > 0 ? item.content : undefined;
      const state = { encrypted_content: item.encrypted_content ?? undefined, content };
      item.encrypted_content = sealEnvelope({ issuer: this.issuer, state });
    } else if (item.type === 'function_call' || item.type === 'custom_tool_call') {
      if (item.type === 'function_call' && item.arguments === '') item.arguments = '{}';
      const isWhole = item.type === 'custom_tool_call' || tryParseJson(asText(item.arguments)) !== undefined;
      if (!item.name || !isWhole || item.status === 'incomplete' || item.status === 'in_progress') {
        this.hasBrokenCall = true;
        return;
      }
      // A tool that went out as a plain function, or that a server took for one, comes back in its own form.
      const tool = item.type === 'function_call' && !item.namespace ? this.names.find(asText(item.name)) : undefined;
      if (tool && (tool === SEARCH_TOOL || tool.kind !== 'function' || tool.namespace)) {
        this.#call({
          type: 'call',
          id: asText(item.call_id),
          name: asText(item.name),
          arguments: asText(item.arguments),
        });
        return;
      }
      this.hasCalls = true;
    } else this.hasText = true;
    this.bridge.finishItem(item, index);
  }
}

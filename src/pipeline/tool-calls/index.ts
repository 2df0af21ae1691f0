import { intercept, type Sink, type Step } from '../../core/call.ts';
import { type Call, SEARCH_TOOL } from '../../core/conversation.ts';
import { GatewayError } from '../../core/errors.ts';
import type { AdapterEvent, CallEvent, Finish, ItemEvent } from '../../core/events.ts';
import { tryParseJson } from '../../core/json.ts';
import { namesOf, type ToolNames } from '../../core/tool-names.ts';
import { wholeCall } from './arguments.ts';

/**
 * Codex runs a call the moment it sees it, so calls, and whatever follows them, wait until the reply has ended well.
 * A passthrough provider's calls pass as each is finished, as they do in plain Codex.
 */
export const checkToolCalls: Step = (next) => async (request, context, sink) => {
  const gate = new CallGate(sink, namesOf(request.tools));
  const outcome = await next(request, context, intercept(sink, gate.emit));
  const { finish } = outcome;
  gate.release(finish);
  if (!finish.resumeToken) sink.emit({ type: 'break' });
  if (!gate.hasBrokenCall || finish.reason === 'refused' || finish.reason === 'max_tokens') return outcome;
  const cause = `${context.target.provider.name}'s model sent a tool call that was cut off or malformed.`;
  throw new GatewayError('server', `${cause} That call was not run.`);
};

class CallGate {
  hasBrokenCall = false;
  readonly #ids = new Set<string>();
  #held?: AdapterEvent[];

  constructor(
    private readonly sink: Sink,
    private readonly names: ToolNames,
  ) {}

  readonly emit = (event: AdapterEvent): void => {
    // What a failed reply cost is counted too.
    if (event.type === 'usage' || event.type === 'model') this.sink.emit(event);
    else if (this.#held) this.#held.push(event);
    else if (event.type === 'call') this.#held = [event];
    else if (event.type === 'item' && event.item.type === 'call') this.#passFinished(event, event.item);
    else this.sink.emit(event);
  };

  release({ reason }: Finish): void {
    const last = this.#held?.findLast((event) => event.type === 'call');
    for (const event of this.#held ?? []) {
      if (event.type !== 'call') this.sink.emit(event);
      // At the token limit, a call with no arguments may be one that had not got to them.
      else if (reason === 'max_tokens' && event === last && !event.arguments.trim()) this.hasBrokenCall = true;
      else if (reason !== 'refused') this.#pass(event);
    }
  }

  #pass(event: CallEvent): void {
    const tool = this.names.find(event.name);
    // Codex pairs results by id, and some servers give every call the same one.
    const item = wholeCall(this.#ids.has(event.id) ? { ...event, id: '' } : event, tool);
    this.#ids.add(event.id);
    if (item) this.sink.emit({ type: 'item', item, tool });
    else this.hasBrokenCall = true;
  }

  #passFinished(event: ItemEvent, { kind, id, name, namespace, input }: Call): void {
    // A tool that went out as a plain function, or that a server took for one, comes back in its own form.
    const tool = kind === 'function' && !namespace ? this.names.find(name) : undefined;
    if (!name || event.cutOff || (kind === 'function' && tryParseJson(input) === undefined)) this.hasBrokenCall = true;
    else if (tool && (tool === SEARCH_TOOL || tool.kind !== 'function' || tool.namespace))
      this.#pass({ type: 'call', id, name, arguments: input });
    else this.sink.emit(event);
  }
}

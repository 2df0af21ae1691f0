import { type CallContext, intercept, type Sink, type Step } from '../../core/call.ts';
import {
  type AdapterEvent,
  type CallEvent,
  type CallItem,
  type Finish,
  isCallItem,
} from '../../core/conversation/events.ts';
import { type Call, isUnmended, restoredCall, type Tool } from '../../core/conversation/index.ts';
import { namesOf, type ToolNames } from '../../core/conversation/tool-names.ts';
import { newId } from '../../core/ids.ts';
import { tryParseJson } from '../../core/json.ts';
import { mendArguments, reportMended } from './repairs/index.ts';
import { findTool } from './repairs/names.ts';

const MAX_ECHO = 2000;
const CUT_OFF = 'This call was not run: it was cut off. Send it again, whole.';

/** Of a broken call, the model is shown enough to know which it was. */
export const echoOf = (call: string): string => call.slice(0, MAX_ECHO).toWellFormed();

const isCall = (event: AdapterEvent): event is CallEvent | CallItem => event.type === 'call' || isCallItem(event);

/**
 * Codex runs a call the moment it sees it, so calls, and whatever follows them, wait until the reply has ended well.
 * Those of OpenAI's own models pass as each is finished, as they do in plain Codex.
 */
export const checkToolCalls: Step = (next) => async (request, context, sink) => {
  const gate = new CallGate(sink, namesOf(request.tools), context);
  const outcome = await next(request, context, intercept(sink, gate.emit));
  const { finish } = outcome;
  gate.release(finish);
  if (finish.assumed) reportMended(context, ['ending with no reason']);
  if (!finish.resumeToken) sink.emit({ type: 'break' });
  return gate.hasNamelessCall ? { ...outcome, finish: { ...finish, lostCall: true } } : outcome;
};

function notJson(text: string): string {
  let fault = '';
  try {
    JSON.parse(text);
  } catch (error) {
    fault = ` (${(error as Error).message.toWellFormed()})`;
  }
  return `This call was not run: its arguments are cut off or are not valid JSON${fault}. Send it again, as one whole JSON object.`;
}

class CallGate {
  hasNamelessCall = false;
  private readonly ids = new Set<string>();
  private readonly held: AdapterEvent[] = [];

  constructor(
    private readonly sink: Sink,
    private readonly names: ToolNames,
    private readonly context: CallContext,
  ) {}

  readonly emit = (event: AdapterEvent): void => {
    // What a failed reply cost is counted too.
    if (event.type === 'usage' || event.type === 'model') this.sink.emit(event);
    else if (this.held.length > 0 || (isCall(event) && !this.isFinal(event))) this.held.push(event);
    else this.sink.emit(event);
  };

  /** A tool that went out as a plain function must come back in its own form, even from OpenAI. */
  private isFinal(event: CallEvent | CallItem): boolean {
    if (event.type === 'call' || !event.item.name || event.cutOff || !isUnmended(this.context.target)) return false;
    const { kind, name, namespace, input } = event.item;
    if (kind !== 'function') return true;
    const tool = namespace ? undefined : this.names.find(name);
    return !(tool && (tool.own || tool.kind !== kind || tool.namespace)) && tryParseJson(input) !== undefined;
  }

  release({ reason, assumed }: Finish): void {
    const last = this.held.findLast(isCall);
    for (const event of this.held) {
      if (!isCall(event)) this.sink.emit(event);
      else if (reason !== 'refused') {
        const checked = this.check(event, event === last && (reason === 'max_tokens' || assumed === true));
        if (!checked) this.hasNamelessCall = true;
        else if (!checked.problem || reason !== 'max_tokens') this.sink.emit(checked);
      }
    }
  }

  /** A tool that Codex never declared goes through by name: Codex tells the model, which tries again. */
  private check(event: CallEvent | CallItem, mayBeCut: boolean): CallItem | undefined {
    const given: Call =
      event.type === 'item'
        ? event.item
        : restoredCall({ kind: 'function', id: event.id, name: event.name, input: event.arguments });
    if (!given.name) return undefined;
    const mended = event.mended ? [event.mended] : [];
    const tool = findTool([given.namespace ?? [], given.name].flat().join('.'), this.names, mended);
    const { kind, name, namespace } = tool ?? given;
    // Codex pairs results by id, and some servers give every call the same one.
    const id = given.id && !this.ids.has(given.id) ? given.id : newId('call');
    this.ids.add(id);
    const call = restoredCall({ kind, id, name, namespace, input: given.input });
    // A call with no arguments may be one that had not got to them.
    const isCut = (event.type === 'item' && event.cutOff) || (mayBeCut && !given.input.trim());
    const input = isCut ? undefined : inputOf(given, tool, mended);
    if (input === undefined) {
      const item = { ...call, input: echoOf(given.input) };
      return { type: 'item', item, problem: isCut ? CUT_OFF : notJson(given.input) };
    }
    reportMended(this.context, mended);
    const isSame =
      input === given.input && (['kind', 'id', 'name', 'namespace'] as const).every((key) => call[key] === given[key]);
    return event.type === 'item' && isSame ? { ...event, tool } : { type: 'item', item: { ...call, input }, tool };
  }
}

const inputOf = ({ kind, input }: Call, tool: Tool | undefined, mended: string[]): string | undefined =>
  kind === 'custom' && tool?.kind !== 'function' && !input.startsWith('{"input"')
    ? input
    : mendArguments(input, tool, mended);

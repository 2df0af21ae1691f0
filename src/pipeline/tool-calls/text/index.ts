import { cached } from '../../../core/cached.ts';
import { intercept, type Sink, type Step } from '../../../core/call.ts';
import type { AdapterEvent, Finish, ItemEvent } from '../../../core/conversation/events.ts';
import { isUnmended, type Message, textPart } from '../../../core/conversation/index.ts';
import { namesOf, type ToolNames } from '../../../core/conversation/tool-names.ts';
import { asObject, asObjects, asText } from '../../../core/json.ts';
import { APPLY_PATCH } from '../../edits/tools.ts';
import { reportMended } from '../repairs/index.ts';
import { findTool } from '../repairs/names.ts';
import { parseCalls, type WrittenCall } from './formats.ts';
import { type BareCalls, Scanner } from './scanner.ts';

/** A model may draft this many calls in its reasoning before the one that it makes. */
const MAX_DRAFTS = 16;

const NO_BARE_CALLS: BareCalls = { openers: [], names: [] };
const PATCH = '*** Begin Patch\n...\n*** End Patch';

/** The starts of calls that name their tool later. */
const NAMELESS_OPENERS = ['{"arguments":{', '{"tool_calls":[{', '{"type":"function_call",', '{"type":"tool_use",'];

const openersOf = (name: string): string[] => [
  ...['{"name":', '[{"name":', '{"tool":', '{"tool_name":', '{"function":', '{"type":"function","name":'].flatMap(
    (start) => ['arg', 'parameters', 'input'].map((key) => `${start}"${name}","${key}`),
  ),
  `{"type":"function","function":{"name":"${name}","arg`,
  `[${name}(`,
];

const bareCalls = (names: string[]): BareCalls => ({
  names,
  openers: [...NAMELESS_OPENERS, ...names.flatMap(openersOf)],
});

const bareCallsOf = cached((offered: ToolNames) =>
  bareCalls(offered.tools.flatMap((tool) => [offered.nameOf(tool), `functions.${tool.name}`])),
);

/** Whether a whole text ends in calls. One with no tag counts only if it has one of these names. */
export function endsWithCall(text: string, names: string[]): boolean {
  const bare = bareCalls(names);
  const scanner = new Scanner(() => bare);
  scanner.push(text);
  return scanner.end() && parseCalls(scanner.held) !== undefined;
}

/** Finds the calls that a server's parser missed and left in the answer or the reasoning. */
export const readTextCalls: Step = (next) => async (request, context, sink) => {
  if (request.tools.length === 0 || request.toolChoice === 'none' || isUnmended(context.target))
    return next(request, context, sink);
  const names = namesOf(request.tools);
  const watcher = new Watcher(sink, () => new Scanner(() => (request.output ? NO_BARE_CALLS : bareCallsOf(names))));
  const outcome = await next(request, context, intercept(sink, watcher.emit));
  const readings = watcher.end(outcome.finish);
  if (watcher.endsWithPatch && names.find(APPLY_PATCH)) readings.push(PATCH);
  if (readings.length === 0) return outcome;
  const isOffered = ({ name }: WrittenCall) => findTool(name, names) !== undefined;
  const calls = readings.map(parseCalls).find((parsed) => parsed?.every(isOffered));
  for (const call of calls ?? []) sink.emit({ type: 'call', id: '', ...call });
  if (calls) reportMended(context, ['call written as text']);
  return { ...outcome, finish: { ...outcome.finish, lostCall: calls ? false : readings[0] } };
};

class Watcher {
  /** The reply has no call, and ends with a patch as its text. That has been shown, so it is not run. */
  endsWithPatch = false;
  private readonly scanner: Scanner;
  /** The events from the start of the markup on. */
  private held?: AdapterEvent[];
  /** A passthrough provider's message that ends in markup. Its deltas have gone, but Codex keeps only the item. */
  private message?: { event: ItemEvent; markup: string; shown: string };
  /** The reasoning, while nothing has followed it. */
  private reasoning = '';
  private hasCalls = false;

  constructor(
    private readonly sink: Sink,
    private readonly newScanner: () => Scanner,
  ) {
    this.scanner = newScanner();
  }

  readonly emit = (event: AdapterEvent): void => {
    if (event.type === 'text') this.readText(event);
    else if (event.type === 'usage' || event.type === 'model') this.sink.emit(event);
    else this.readOther(event);
  };

  private readOther(event: AdapterEvent): void {
    if (event.type === 'reasoning') this.reasoning += event.text;
    else if (event.type === 'call') this.hasCalls = true;
    else if (event.type === 'item') this.readItem(event);
    if (this.scanner.held) this.held ??= [];
    if (this.held) this.held.push(event);
    else this.sink.emit(event);
  }

  private readText(event: AdapterEvent & { type: 'text' }): void {
    if (this.reasoning && event.text.trim()) this.reasoning = '';
    const text = this.scanner.push(event.text);
    if (text) this.sink.emit(text === event.text ? event : { type: 'text', text });
    if (this.held && !this.scanner.held && !this.message) this.release();
  }

  private readItem(event: ItemEvent): void {
    const { item } = event;
    if (item.type === 'call') this.hasCalls = true;
    else if (item.type === 'reasoning')
      this.reasoning = [...asObjects(item.raw.summary), ...asObjects(item.raw.content)]
        .map(({ text }) => asText(text))
        .join('\n');
    if (item.type !== 'message') return;
    const text = item.parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
    if (text.trim()) this.reasoning = '';
    const scanner = this.newScanner();
    const shown = scanner.push(text);
    this.endsWithPatch = scanner.endsWithPatch;
    if (this.message) this.message.markup += text;
    else if (scanner.end()) {
      this.message = { event, shown, markup: scanner.held };
      this.held ??= [];
    }
  }

  private release(replace = (event: AdapterEvent) => event): void {
    for (const event of this.held ?? []) this.sink.emit(replace(event));
    this.held = undefined;
  }

  /** Passes on all that is no call. Returns the texts that may be one, if the model has left off to make a call. */
  end({ reason }: Finish): string[] {
    const mayCall = reason === 'completed' && !this.hasCalls;
    this.endsWithPatch = mayCall && (this.endsWithPatch || this.scanner.endsWithPatch);
    const markup = mayCall && (this.message?.markup ?? (this.scanner.end() && this.scanner.held));
    if (!markup && this.scanner.held) this.sink.emit({ type: 'text', text: this.scanner.held });
    const message = markup ? this.message : undefined;
    this.release((event) => (event === message?.event ? withText(message.event, message.shown) : event));
    if (markup) return [markup];
    return mayCall ? this.endingsOfReasoning() : [];
  }

  /** The reasoning from each start of markup on. */
  private endingsOfReasoning(): string[] {
    const endings: string[] = [];
    for (let rest = this.reasoning; rest && endings.length < MAX_DRAFTS; rest = endings.at(-1)?.slice(1) ?? '') {
      const scanner = this.newScanner();
      scanner.push(rest);
      if (!scanner.end()) break;
      endings.push(scanner.held);
    }
    return endings;
  }
}

function withText(event: ItemEvent, text: string): ItemEvent {
  const raw = { ...asObject(event.item.raw), content: [{ type: 'output_text', text, annotations: [] }] };
  const item: Message = { type: 'message', role: 'assistant', parts: [textPart(text)], raw };
  return { ...event, item };
}

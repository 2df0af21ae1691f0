import type { Sink } from '../core/call.ts';
import type { AdapterEvent } from '../core/conversation/events.ts';
import { type Item, type Note, noteItems, type Source, type TextPart, textPart } from '../core/conversation/index.ts';

/** Keeps a reply as the items that Codex would send back. It passes the reply on to `next`, if there is one. */
export class Collector implements Sink {
  readonly items: Item[] = [];
  readonly notes: Note[] = [];
  /** The sources that the reply cites, and those that each search of the provider's consulted. */
  readonly cited: Source[] = [];
  readonly searches: Source[][] = [];
  private open?: TextPart;

  constructor(private readonly next?: Sink) {}

  get text(): string {
    const texts = this.items.map((item) =>
      item.type === 'message' ? item.parts.map((part) => (part.type === 'text' ? part.text : '')).join('') : '',
    );
    return texts.filter(Boolean).join('\n\n').trim().toWellFormed();
  }

  readonly hasOutput = (): boolean => this.next?.hasOutput() ?? this.items.length > 0;
  readonly flush = () => this.next?.flush();

  readonly emit = (event: AdapterEvent): void => {
    if (event.type === 'text') this.say(event.text);
    else if (event.type !== 'raw') this.keep(event);
    this.next?.emit(event);
  };

  private say(text: string): void {
    if (this.open) this.open.text += text;
    else if (text) {
      this.open = textPart(text);
      this.items.push({ type: 'message', role: 'assistant', parts: [this.open] });
    }
  }

  /** Whatever becomes an item of its own ends the open message. */
  private keep(event: AdapterEvent): void {
    if (event.type === 'state') this.items.push({ ...event, type: 'reasoning', raw: {} });
    else if (event.type === 'search') this.searches.push(event.sources);
    else if (event.type === 'note') {
      this.notes.push(event.note);
      this.items.push(...noteItems(event.note));
      if (event.atEnd) return;
    } else if (event.type === 'item') {
      this.items.push(event.item);
      this.cited.push(...(event.cited ?? []));
      if (event.consulted) this.searches.push(event.consulted);
    } else if (event.type !== 'break' && !(event.type === 'reasoning' && event.text)) return;
    this.open = undefined;
  }
}

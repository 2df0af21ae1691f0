import type { Usage } from '../../core/activity.ts';
import { NO_USAGE } from '../../core/conversation/estimate.ts';
import type { AdapterEvent } from '../../core/conversation/events.ts';
import type { Note, Source } from '../../core/conversation/index.ts';
import type { GatewayError } from '../../core/errors.ts';
import { newId } from '../../core/ids.ts';
import type { JsonObject } from '../../core/json.ts';
import { type Envelope, sealEnvelope, withEnvelope } from '../envelope.ts';
import { wireError } from './errors.ts';
import { wireItem } from './items.ts';
import { listSources } from './sources.ts';

interface OpenItem {
  kind: 'text' | 'reasoning';
  /** Where its deltas belong. */
  at: { item_id: string; output_index: number; content_index?: 0; summary_index?: 0 };
  /** A delta event up to its sequence number, built once since deltas are the hot path. */
  deltaHead: string;
  sent: string;
  unsent: string;
}

interface BridgeOptions {
  /** For replies that a person reads, as opposed to JSON. */
  listsSources?: boolean;
  /** Codex asked for a compaction item, not for a message. */
  summaryAsItem?: boolean;
}

const DELTA_EVENTS = { text: 'response.output_text.delta', reasoning: 'response.reasoning_summary_text.delta' };

/**
 * Builds one Responses reply, as events and as a whole. One item is open at a time, because Codex loses the deltas of
 * interleaved items, and nothing follows the terminal event.
 */
export class Bridge {
  readonly output: JsonObject[] = [];
  /** Whether Codex has been shown anything, after which no other attempt may take this one's place. */
  hasOutput = false;
  /** The finished response. */
  result?: JsonObject;
  private response: JsonObject;
  private events = '';
  private sequence = 0;
  private started = false;
  private open?: OpenItem;
  /** The sources of each search that no message has cited yet. */
  private sources: Source[][] = [];

  /** What is to be stored after the reply. */
  private note?: Note;

  constructor(
    model: string,
    private readonly options: BridgeOptions = {},
  ) {
    this.response = { id: newId('resp'), object: 'response', created_at: Math.floor(Date.now() / 1000), model };
  }

  emit(event: AdapterEvent): void {
    if (event.type === 'text' || event.type === 'reasoning') this.append(event.type, event.text);
    else if (event.type === 'raw') this.relay(event.name, event.data);
    else if (event.type === 'response') this.adopt(event.response);
    else if (event.type === 'state') this.carry({ issuer: event.issuer, state: event.state });
    else if (event.type === 'search') this.addSearch(event.query, event.sources);
    else if (event.type === 'summary') this.addSummary(event.text);
    else if (event.type === 'break') this.close();
    else if (event.type === 'note') this.addNote(event.note, event.atEnd);
    else if (event.type === 'item' && event.index === undefined) this.addItem(wireItem(event));
    else if (event.type === 'item') this.finishItem(wireItem(event), event.index);
  }

  /** The events since the last call, as SSE. Deltas that arrived together leave as one. */
  take(): string {
    this.sendDelta();
    const events = this.events;
    this.events = '';
    return events;
  }

  /** Only a data event resets Codex's idle timer; a comment does not. */
  keepAlive(): void {
    this.start();
    this.send('response.in_progress', { response: { id: this.response.id, status: 'in_progress' } });
  }

  /** Takes the fields of a passthrough provider's own response. */
  private adopt(response: JsonObject): void {
    const { id } = this.response;
    this.response = { ...this.response, ...response, ...(this.started ? { id } : {}) };
  }

  private append(kind: OpenItem['kind'], text: string): void {
    if (!text) return;
    const open = this.open?.kind === kind ? this.open : this.begin(kind);
    open.unsent += text;
  }

  /** Puts an envelope in the thread: on the open reasoning item, or else on an empty one. */
  private carry(envelope: Envelope): void {
    const encrypted_content = sealEnvelope(envelope);
    if (this.open?.kind === 'reasoning') this.close({ encrypted_content });
    else this.addItem({ type: 'reasoning', id: newId('rs'), summary: [], encrypted_content });
  }

  private addNote(note: Note, atEnd?: boolean): void {
    const images = note.images && { images: { ...this.note?.images, ...note.images } };
    if (atEnd) this.note = { ...this.note, ...note, ...images };
    else this.carry(note);
  }

  private storeNote(): void {
    if (this.note) this.carry(this.note);
    this.note = undefined;
  }

  /** As an item it is plain text in our envelope, so that any model can continue from it. */
  private addSummary(summary: string): void {
    const note = this.note;
    this.note = undefined;
    if (!this.options.summaryAsItem)
      this.append('text', note?.folders ? withEnvelope(summary, { folders: note.folders }) : summary);
    else this.addItem({ type: 'compaction', id: newId('cmp'), encrypted_content: sealEnvelope({ summary, ...note }) });
  }

  /** Shows a search, and cites its sources in the message that follows. */
  private addSearch(query: string, sources: Source[]): void {
    const action = {
      type: 'search',
      query: query.toWellFormed(),
      sources: sources.map(({ url }) => ({ type: 'url', url })),
    };
    this.sources.push(sources);
    this.addItem({ type: 'web_search_call', id: newId('ws'), status: 'completed', action });
  }

  private addItem(item: JsonObject): void {
    this.close();
    this.announce(item);
    this.finishItem(item);
  }

  /** Relays a passthrough provider's event. */
  private relay(name: string, data: string): void {
    this.start();
    this.hasOutput = true;
    this.sequence++;
    this.events += `event: ${name}\ndata: ${data}\n\n`;
  }

  private finishItem(item: JsonObject, index = this.output.length): void {
    this.start();
    this.hasOutput = true;
    this.output.push(item);
    this.send('response.output_item.done', { output_index: index, item });
  }

  complete(usage?: Usage): void {
    this.close();
    this.storeNote();
    // No message followed these searches. A new one could pass for the answer, so they are shown as reasoning.
    const unlisted = this.options.listsSources && listSources(this.sources.splice(0)).trim();
    if (unlisted) {
      this.append('reasoning', unlisted);
      this.carry({});
    }
    this.end('completed', {}, usage);
  }

  /** An empty reply that reports a full window and asks for another round, before which Codex compacts. */
  askForCompaction(tokens: number): void {
    this.end('completed', { end_turn: false }, { ...NO_USAGE, input: tokens });
  }

  stopAtTokenLimit(usage?: Usage): void {
    this.close();
    this.storeNote();
    this.end('incomplete', { incomplete_details: { reason: 'max_output_tokens' } }, usage);
  }

  /** The open item is left unfinished, so that half a message does not enter the thread. */
  fail(error: GatewayError): void {
    // Codex keeps a failed reply's items, but one would close half a message, or rule out a forced compaction.
    if (!this.hasOutput && error.kind !== 'context' && this.note?.images) this.storeNote();
    this.sendDelta();
    this.open = undefined;
    this.end('failed', { error: wireError(error) });
  }

  private end(status: string, fields: JsonObject, usage?: Usage): void {
    if (this.result) return;
    this.start();
    const response = {
      ...this.response,
      status,
      output: this.output,
      usage: usage ? wireUsage(usage) : null,
      ...fields,
    };
    this.send(`response.${status}`, { response });
    this.result = response;
  }

  start(): void {
    if (this.started) return;
    this.started = true;
    this.send('response.created', { response: { ...this.response, status: 'in_progress', output: [], usage: null } });
  }

  private announce(item: JsonObject): void {
    this.start();
    this.hasOutput = true;
    this.send('response.output_item.added', { output_index: this.output.length, item });
  }

  private begin(kind: OpenItem['kind']): OpenItem {
    this.close();
    const id = newId(kind === 'text' ? 'msg' : 'rs');
    const at: OpenItem['at'] = { item_id: id, output_index: this.output.length };
    if (kind === 'text') {
      at.content_index = 0;
      this.announce({ type: 'message', id, role: 'assistant', status: 'in_progress', content: [] });
      this.send('response.content_part.added', { ...at, part: { type: 'output_text', text: '', annotations: [] } });
    } else {
      at.summary_index = 0;
      this.announce({ type: 'reasoning', id, summary: [] });
      this.send('response.reasoning_summary_part.added', { ...at, part: { type: 'summary_text', text: '' } });
    }
    const type = DELTA_EVENTS[kind];
    const deltaHead = `event: ${type}\ndata: ${JSON.stringify({ type, ...at }).slice(0, -1)},"sequence_number":`;
    this.open = { kind, at, deltaHead, sent: '', unsent: '' };
    return this.open;
  }

  private sendDelta(closing = false): void {
    const open = this.open;
    if (!open?.unsent) return;
    // Codex cannot parse half of a surrogate pair, so that waits for its other half.
    const endsMidPair = !closing && (open.unsent.charCodeAt(open.unsent.length - 1) & 0xfc00) === 0xd800;
    const delta = (endsMidPair ? open.unsent.slice(0, -1) : open.unsent).toWellFormed();
    open.unsent = endsMidPair ? open.unsent.slice(-1) : '';
    open.sent += delta;
    this.events += `${open.deltaHead}${this.sequence++},"delta":${JSON.stringify(delta)}}\n\n`;
  }

  private close(fields: JsonObject = {}): void {
    const open = this.open;
    if (open?.kind === 'text' && this.options.listsSources)
      open.unsent += listSources(this.sources, open.sent + open.unsent);
    this.sendDelta(true);
    if (!open) return;
    const { kind, at, sent: text } = open;
    this.open = undefined;
    if (kind === 'text') {
      const cite = (source: Source) => ({ type: 'url_citation', ...source, start_index: 0, end_index: text.length });
      const part = { type: 'output_text', text, annotations: this.sources.splice(0).flat().map(cite) };
      this.send('response.output_text.done', { ...at, text });
      this.send('response.content_part.done', { ...at, part });
      this.finishItem({ type: 'message', id: at.item_id, role: 'assistant', status: 'completed', content: [part] });
    } else {
      const part = { type: 'summary_text', text };
      this.send('response.reasoning_summary_text.done', { ...at, text });
      this.send('response.reasoning_summary_part.done', { ...at, part });
      this.finishItem({ type: 'reasoning', id: at.item_id, summary: [part], ...fields });
    }
  }

  private send(type: string, fields: JsonObject): void {
    if (this.result) return;
    this.events += `event: ${type}\ndata: ${JSON.stringify({ type, sequence_number: this.sequence++, ...fields })}\n\n`;
  }
}

/** Codex repeats the whole request when a detail field is missing. */
function wireUsage({ input, cached, output, reasoning }: Usage): JsonObject {
  return {
    input_tokens: input,
    input_tokens_details: { cached_tokens: cached },
    output_tokens: output,
    output_tokens_details: { reasoning_tokens: reasoning },
    total_tokens: input + output,
  };
}

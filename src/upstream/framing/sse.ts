import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import type { ProviderAdapter, StreamParser } from '../../adapters/base.ts';
import type { Emit } from '../../core/conversation/events.ts';
import { asObjects, isObject, tryParseJson } from '../../core/json.ts';
import { LIMITS, megabytes } from '../../core/limits.ts';
import { AwsEventStream } from './aws-event-stream.ts';

/** Why a reply cannot be read. The message continues a sentence that begins with the provider's name. */
export class UnreadableReply extends Error {
  constructor(
    readonly fault: 'broken' | 'oversized' | 'page',
    message: string,
  ) {
    super(message);
  }
}

const oversized = (what = 'an event', limit: number = LIMITS.eventBytes) =>
  new UnreadableReply('oversized', `sent ${what} over the limit of ${megabytes(limit)}`);

/** Turns a reply's bytes into events. It goes by the first character, since content types are often wrong. */
export class ReplyReader {
  private readonly decoder = new StringDecoder();
  private readonly parser: StreamParser;
  private readonly events: EventSourceParser;
  private form?: 'stream' | 'lines' | 'document';
  private frames?: AwsEventStream;
  private document = '';
  private said = 0;

  private readonly emit: Emit = (event) => {
    if (event.type === 'text' || event.type === 'reasoning') this.count(event.text.length);
    else if (event.type === 'call') this.count(event.arguments.length);
    this.next(event);
  };

  constructor(
    private readonly adapter: ProviderAdapter,
    private readonly next: Emit,
  ) {
    this.parser = adapter.parseStream(this.emit);
    this.events = createParser({
      maxBufferSize: LIMITS.eventBytes,
      onEvent: ({ event, data }) => this.readEvent(event, data),
      onError: ({ type, field, value = '' }) => {
        if (type === 'max-buffer-size-exceeded') throw oversized();
        if (field === 'error') this.readEvent(field, value);
        // Some servers break off a stream with a bare JSON error.
        else if (field === '{"error"') this.readEvent('error', `${field}:${value}`);
      },
    });
  }

  push(bytes: Buffer): void {
    // A frame opens with its length, and no text opens with a zero.
    if (!this.form && bytes[0] === 0) this.frames ??= new AwsEventStream((name, data) => this.readEvent(name, data));
    if (this.frames) this.frames.push(bytes);
    else this.readText(this.decoder.write(bytes));
  }

  private readText(chunk: string): void {
    let text = chunk;
    if (!this.form) {
      text = text.trimStart();
      if (text.startsWith('<')) throw new UnreadableReply('page', 'answered with a web page, not with its API');
      const json = this.adapter.framing === 'ndjson' ? 'lines' : 'document';
      if (text) this.form = /^[{[]/.test(text) ? json : 'stream';
    }
    if (this.form === 'stream') this.events.feed(text);
    else if (this.form === 'lines') this.readLines(text);
    else this.document += text;
    if (this.document.length > LIMITS.eventBytes) throw oversized();
  }

  end(): void {
    if (this.form === 'stream') this.events.feed('\n\n');
    if (this.form === 'lines') this.readLines('\n');
    const body = this.form === 'document' ? tryParseJson(this.document) : undefined;
    if (isObject(body)) this.adapter.parseResponse(body, this.emit);
    else {
      for (const chunk of asObjects(body)) this.parser.push(chunk);
      this.parser.end();
    }
  }

  private readLines(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.document + lines[0];
    this.document = lines.pop() ?? '';
    for (const line of lines) this.readEvent(undefined, line);
  }

  private count(length: number): void {
    this.said += length;
    if (this.said > LIMITS.answerBytes) throw oversized('a reply', LIMITS.answerBytes);
  }

  private readEvent(name: string | undefined, data: string): void {
    if (name && this.parser.relay?.(name, data)) return;
    if (name === 'error') this.emit({ type: 'error', body: tryParseJson(data) ?? data });
    else if (data.trimStart().startsWith('{')) {
      const event = tryParseJson(data);
      // Skipping it would lose part of an answer, or of a patch, in silence.
      if (!isObject(event))
        throw new UnreadableReply('broken', 'sent an event that is cut off, nested too deeply or not JSON');
      this.parser.push(event);
    } else if (data.trim() === '[DONE]') this.parser.end(true);
  }
}

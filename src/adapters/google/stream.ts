import type { Emit, Finish } from '../../core/conversation/events.ts';
import { newId } from '../../core/ids.ts';
import { asObject, asObjects, asText, isObject, type JsonObject } from '../../core/json.ts';
import type { StreamParser } from '../base.ts';
import { readUsage } from './usage.ts';

/** Stored in users' threads. A signature belongs to the call named, or else to the text before it. */
export interface GoogleState {
  signature?: string;
  callId?: string;
  /** Parts that go back whole: signed thoughts, and the calls that Google ran itself. */
  parts?: JsonObject[];
}

const REFUSALS = /SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|LANGUAGE|MODEL_ARMOR|ESCALATION|PUP_/;

export class GoogleStream implements StreamParser {
  private model = '';
  /** Waits until its text is over, so as not to split the message. */
  private textSignature = '';
  private usage?: JsonObject;
  private grounding: JsonObject = {};
  private ending?: JsonObject;

  constructor(private readonly emit: Emit) {}

  push(chunk: JsonObject): void {
    if (chunk.error) {
      this.emit({ type: 'error', body: chunk });
      return;
    }
    if (!this.model && typeof chunk.modelVersion === 'string') {
      this.model = chunk.modelVersion;
      this.emit({ type: 'model', model: this.model });
    }
    if (isObject(chunk.usageMetadata)) this.usage = { ...this.usage, ...chunk.usageMetadata };
    const candidate = asObject(Array.isArray(chunk.candidates) ? chunk.candidates[0] : undefined);
    for (const part of asObjects(asObject(candidate.content).parts)) this.readPart(part);
    if (isObject(candidate.groundingMetadata)) Object.assign(this.grounding, candidate.groundingMetadata);
    if (candidate.finishReason) this.ending = candidate;
    else if (asObject(chunk.promptFeedback).blockReason) this.ending = asObject(chunk.promptFeedback);
  }

  end(announced = false): void {
    if (this.usage) this.emit({ type: 'usage', usage: readUsage(this.usage) });
    if (!this.ending) {
      // Google sends no `[DONE]`, but gateways in front of it do.
      if (announced) this.finish({ reason: 'completed', assumed: true });
      return;
    }
    const { finishReason, finishMessage, blockReason, blockReasonMessage, continuationToken } = this.ending;
    const reason = asText(finishReason ?? blockReason);
    const detail = `${reason}. ${asText(finishMessage ?? blockReasonMessage)}`.trim();
    const resumeToken = asText(continuationToken);
    if (blockReason || REFUSALS.test(reason)) this.emit({ type: 'finish', reason: 'refused', detail });
    else if (reason === 'CONTINUATION' && resumeToken) this.finish({ reason: 'paused', resumeToken });
    else if (reason === 'MAX_TOKENS' || reason === 'CONTINUATION') this.finish({ reason: 'max_tokens' });
    else if (reason === 'STOP') this.finish({ reason: 'completed' });
    else this.emit({ type: 'error', body: { message: `The reply ended with ${detail}` } });
  }

  private finish(finish: Omit<Finish, 'type'>): void {
    const { webSearchQueries: queries, groundingChunks } = this.grounding;
    const sources = asObjects(groundingChunks)
      .map(({ web }) => ({ url: asText(asObject(web).uri), title: asText(asObject(web).title) }))
      .filter(({ url }) => url);
    const query = Array.isArray(queries) ? queries.map(asText).filter(Boolean).join('; ') : '';
    if (query || sources.length > 0) this.emit({ type: 'search', query, sources });
    // Only now, because it closes the message that the sources belong to.
    this.signText();
    this.emit({ type: 'finish', ...finish });
  }

  private readPart(part: JsonObject): void {
    const signature = asText(part.thoughtSignature);
    if (isObject(part.functionCall)) {
      const { id: given, name, args } = part.functionCall;
      const id = asText(given) || newId('call');
      this.signText();
      if (signature) this.save({ callId: id, signature });
      this.emit({ type: 'call', id, name: asText(name), arguments: JSON.stringify(args ?? {}) });
    } else if (part.toolCall || part.toolResponse) {
      this.signText();
      this.save({ parts: [part] });
    } else if (part.thought) {
      this.emit({ type: 'reasoning', text: asText(part.text) });
      if (signature) this.save({ parts: [part] });
    } else {
      if (signature) {
        this.signText();
        this.textSignature = signature;
      }
      this.emit({ type: 'text', text: asText(part.text) });
    }
  }

  private signText(): void {
    if (this.textSignature) this.save({ signature: this.textSignature });
    this.textSignature = '';
  }

  private save(state: GoogleState): void {
    this.emit({ type: 'state', state });
  }
}

import type { CallEvent } from '../../core/conversation/events.ts';
import { newId } from '../../core/ids.ts';
import { asObject, asText, isObject, type JsonObject, tryParseJson } from '../../core/json.ts';

export interface ChatCall extends CallEvent {
  /** Gemini's compatible endpoint puts its signature here. */
  extra?: unknown;
}

/** Assembles calls from fragments that may interleave, repeat themselves or leave their fields blank. */
export class ToolCalls {
  private readonly calls: ChatCall[] = [];
  private readonly byId = new Map<string, ChatCall>();
  private readonly byIndex = new Map<unknown, ChatCall>();
  /** Each call's latest fragment, for as long as every one has begun with the one before. */
  private readonly snapshots = new Map<ChatCall, string | undefined>();

  push(fragment: JsonObject): void {
    const { name: givenName, arguments: given } = asObject(fragment.function);
    const id = asText(fragment.id);
    const name = asText(givenName);
    const text = isObject(given) ? JSON.stringify(given) : asText(given);
    const index = fragment.index ?? undefined;
    let call = (index === undefined && this.byId.get(id)) || this.byIndex.get(index);
    if (index === undefined) call ??= this.calls.at(-1);
    if (!call || startsAnother(call, id, name, text)) {
      if (!id && !name && !text) return;
      call = { type: 'call', id: '', name: '', arguments: '' };
      this.calls.push(call);
    }
    this.byIndex.set(index, call);
    call.id ||= id;
    if (call.id) this.byId.set(call.id, call);
    call.name ||= name;
    call.extra ??= fragment.extra_content ?? undefined;
    this.append(call, text);
  }

  private append(call: ChatCall, text: string): void {
    // A few servers send `{}` as a placeholder first, or the whole arguments once more at the end.
    const replaces = text.startsWith('{') && (call.arguments === '{}' || (text === call.arguments && isWhole(text)));
    call.arguments = replaces ? text : call.arguments + text;
    const snapshot = this.snapshots.has(call) && !replaces ? this.snapshots.get(call) : '';
    if (text) this.snapshots.set(call, snapshot !== undefined && text.startsWith(snapshot) ? text : undefined);
  }

  finish(): ChatCall[] {
    for (const call of this.calls) {
      call.id ||= newId('call');
      // Some servers send all of the arguments so far each time. That shows only when the sum is no JSON.
      const snapshot = this.snapshots.get(call);
      if (!snapshot || snapshot === call.arguments || isWhole(call.arguments)) continue;
      Object.assign(call, { arguments: snapshot, mended: 'argument fragments that repeat themselves' });
    }
    return this.calls;
  }
}

const isWhole = (json: string): boolean => json.trimEnd().endsWith('}') && tryParseJson(json) !== undefined;

/** Some servers give every call the same index, or none. Others give every fragment a new id. */
function startsAnother(call: ChatCall, id: string, name: string, text: string): boolean {
  if (!name || !call.name) return false;
  if (name !== call.name) return true;
  if (text && !text.trimStart().startsWith('{')) return false;
  if (id && call.id) return id !== call.id && (call.arguments === '' ? text === '' : isWhole(call.arguments));
  return text.startsWith('{') && text !== call.arguments && call.arguments !== '{}' && isWhole(call.arguments);
}

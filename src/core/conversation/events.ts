import type { Usage } from '../activity.ts';
import type { JsonObject } from '../json.ts';
import type { Call, Item, Note, Source, Tool } from './index.ts';

export interface CallEvent {
  type: 'call';
  /** Empty when the provider gave none. */
  id: string;
  /** The name that the provider was told. */
  name: string;
  arguments: string;
  /** The name of a repair that assembling it took. */
  mended?: string;
}

export interface Finish {
  type: 'finish';
  /** After `paused`, the same model is asked again and carries on. */
  reason: 'completed' | 'max_tokens' | 'refused' | 'paused';
  /** Why the model refused. */
  detail?: string;
  /** Resumes a paused reply by itself. Without one, the reply so far is sent back. */
  resumeToken?: string;
  /** The model meant to call a tool, but no call came of it. A string is the markup that it wrote instead. */
  lostCall?: boolean | string;
  /** The stream ended properly but gave no reason, so its last call may have been cut short. */
  assumed?: boolean;
}

/** A finished item: a passthrough provider's own, with its `raw` form and `index`, or a call that has been checked. */
export interface ItemEvent {
  type: 'item';
  item: Item;
  index?: number;
  /** The offered tool that a checked call names. */
  tool?: Tool;
  /** Why this call must not run, in words for the model. */
  problem?: string;
  /** The name of a repair that reading it took. */
  mended?: string;
  /** The reasoning is to be stored as it came, without our envelope. */
  plain?: boolean;
  /** The provider says that it did not finish the item. */
  cutOff?: boolean;
  /** The sources that a message cites, and those that a search consulted. */
  cited?: Source[];
  consulted?: Source[];
}

/** What an adapter makes of a provider's reply, and what the gateway's steps add to it. */
export type AdapterEvent =
  | { type: 'model'; model: string }
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  /** Ends the reasoning so far, and is returned to this provider at this place in the thread. */
  | { type: 'state'; state: unknown; issuer?: string }
  | CallEvent
  /** A search that the provider ran. */
  | { type: 'search'; query: string; sources: Source[] }
  /** `context` is the prompt's real size, when server-side tools made the provider count it several times. */
  | { type: 'usage'; usage: Usage; context?: number }
  | Finish
  /** The provider's error, in whatever shape it came. */
  | { type: 'error'; body: unknown }
  // A passthrough adapter reports the rest of its reply in Responses form.
  | { type: 'response'; response: JsonObject }
  | { type: 'raw'; name: string; data: string }
  | ItemEvent
  // The rest come from the gateway.
  /** The provider's headers for Codex. */
  | { type: 'headers'; headers: Record<string, string> }
  /** Ends the open message or reasoning, so that it stays in the thread whatever follows. */
  | { type: 'break' }
  /** Stored in the thread at this place or, with `atEnd`, merged with its like after the reply. That is no output. */
  | { type: 'note'; note: Note; atEnd?: true }
  /** Replaces the thread's history. Notes for the end go with it. */
  | { type: 'summary'; text: string };

export type Emit = (event: AdapterEvent) => void;

export type CallItem = ItemEvent & { item: Call };

export const isCallItem = (event: AdapterEvent): event is CallItem =>
  event.type === 'item' && event.item.type === 'call';

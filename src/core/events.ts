import type { Usage } from './activity.ts';
import type { Source } from './conversation.ts';
import type { JsonObject } from './json.ts';

export interface CallEvent {
  type: 'call';
  /** Empty when the provider gave none. */
  id: string;
  /** The name that the provider was told. */
  name: string;
  arguments: string;
}

export interface Finish {
  type: 'finish';
  /** After `paused`, the same model is asked again and carries on. */
  reason: 'completed' | 'max_tokens' | 'refused' | 'paused';
  /** Why the model refused. */
  detail?: string;
  /** Resumes a paused reply by itself. Without one, the reply so far is sent back. */
  resumeToken?: string;
}

/** What an adapter makes of a provider's reply. */
export type AdapterEvent =
  | { type: 'model'; model: string }
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  /** Ends the reasoning so far, and is returned to this provider at this place in the thread. */
  | { type: 'state'; state: unknown }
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
  | { type: 'item'; item: JsonObject; index: number };

export type Emit = (event: AdapterEvent) => void;

import type { Emit } from '../core/conversation/events.ts';
import type { JsonObject } from '../core/json.ts';

/** Stored in users' threads. Ollama's adapter stores it too, since a thread may pass between Ollama's two endpoints. */
export interface ChatState {
  encoding?: 'reasoning_content' | 'reasoning' | 'tags' | 'parts';
  text?: string;
  details?: JsonObject[];
  /** `extra_content` of the message, and of its calls. */
  extra?: unknown;
  extras?: { id: string; content: unknown }[];
}

/** Shows a reply's reasoning as it comes, and gathers what must go back to the model. */
export class Thoughts {
  readonly state: ChatState = {};
  private isSaved = true;

  constructor(private readonly emit: Emit) {}

  add(text: string, encoding: ChatState['encoding']): void {
    if (!text) return;
    this.store({ encoding: this.state.encoding ?? encoding, text: (this.state.text ?? '') + text });
    this.emit({ type: 'reasoning', text });
  }

  store(change: ChatState): void {
    Object.assign(this.state, change);
    this.isSaved = false;
  }

  save(): void {
    if (!this.isSaved) this.emit({ type: 'state', state: { ...this.state } });
    this.isSaved = true;
  }
}

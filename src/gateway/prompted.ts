import type { ModelRequest, Part } from '../core/conversation.ts';

/** A request of the gateway's own: one message, and as little thinking as will do. */
export const promptedRequest = (instructions: string, parts: Part[], more?: Partial<ModelRequest>): ModelRequest => ({
  instructions,
  items: [{ type: 'message', role: 'user', parts }],
  tools: [],
  toolChoice: 'auto',
  effort: 'low',
  raw: {},
  ...more,
});

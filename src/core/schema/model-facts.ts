import type * as z from 'zod/mini';
import { EFFORTS } from '../provider/effort.ts';
import { ADAPTER_NAMES } from '../provider/wire.ts';
import { count, fields, flag, listOf, oneOf, text } from './fields.ts';
import { price } from './price.ts';

const effort = oneOf(EFFORTS);

export const modelFacts = fields({
  name: text,
  contextWindow: count,
  maxOutputTokens: count,
  images: flag,
  tools: flag,
  reasoning: flag,
  /** The efforts that the model accepts, when known. */
  efforts: listOf(effort),
  /** The user's choice, which outranks the effort in Codex's request. */
  effort,
  /** Anthropic and Gemini: `budget` takes a token count, `adaptive` an effort level. */
  thinking: oneOf(['budget', 'adaptive']),
  /** Whether it is offered `edit_file` and `write_file`. When absent, every model but OpenAI's is. */
  editTools: flag,
  price,
  /** Its prompt cache can be kept for an hour, at a higher price. */
  hourCache: flag,
  /** Azure: the model behind a deployment. */
  baseModel: text,
  /** Served from elsewhere although its provider is on this machine, like Ollama's cloud models. */
  remote: flag,
  /** Where the model departs from its provider. The address is a URL on the provider's origin, or a path from it. */
  adapter: oneOf(ADAPTER_NAMES),
  baseUrl: text,
});

/** What one source (settings, the provider's list, the bundled snapshot) says about a model. */
export interface ModelFacts extends z.output<typeof modelFacts> {
  /** From lists only: the preset of the server that a custom endpoint turned out to be. */
  server?: string;
}

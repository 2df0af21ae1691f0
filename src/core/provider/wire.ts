import type { JsonObject } from '../json.ts';

export const ADAPTER_NAMES = ['openai-chat', 'openai-responses', 'anthropic', 'google', 'azure', 'ollama'] as const;
export type AdapterName = (typeof ADAPTER_NAMES)[number];

/** What code outside the adapters may know of a protocol. It asks for one of these, and never compares a name. */
export interface Capabilities {
  /** The provider speaks Responses, so items and events go through as they are. */
  passthrough?: true;
  /** The provider may be OpenAI itself, which serves Codex's own slugs and reads what plain Codex stored. */
  mayBeOpenAi?: true;
  /** Whose protocol it is: an endpoint with no preset most likely serves that vendor's models, with its controls. */
  vendor?: 'openai' | 'anthropic' | 'google';
  /** A model's id is the name that the user gave a deployment, and an address may be copied from Azure's portal. */
  deployments?: true;
  /** Nothing is put between the base URL and a path, so the base must hold the API's version. */
  versionInBaseUrl?: true;
  /** Servers count a requested output cap against the context. */
  capTakesContext?: true;
  /** Search has an allowance of its own, and its lack is reported like spent credit. */
  searchHasOwnQuota?: true;
  /** The adapter that served these providers before this one did. Stored threads and lists bear its name. */
  storedAs?: AdapterName;
  /** The quirks that a refusal can reveal, and that the adapter then works around. */
  learnableQuirks?: readonly string[];
}

/** Gets, or with `body` posts for, a JSON document on the provider's origin. */
export type FetchJson = (url: string, body?: JsonObject) => Promise<unknown>;

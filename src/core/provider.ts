import { type AuthMode, authOf } from './auth.ts';
import type { AdapterName, Capabilities, FetchJson } from './wire.ts';

export { AUTH_MODES, type AuthMode } from './auth.ts';
export { ADAPTER_NAMES, type AdapterName } from './wire.ts';

/** From least to most thinking. */
export const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

/** What a model is taken to accept when its own list is not known. */
export const USUAL_EFFORTS: Effort[] = ['low', 'medium', 'high'];

/** The slug that follows the folder's pin, else the status bar. */
export const AUTO_SLUG = 'switchboard/auto';

export const TOKEN_HEADER = 'x-switchboard-token';

/** Where an endpoint departs from the usual form of its protocol. Presets set these; settings can override them. */
export interface Quirks {
  /** Chat: the field that carries the effort. `effort` (`reasoning_effort`) when absent. */
  reasoningControl?: 'effort' | 'openrouter' | 'none';
  /** Chat: fields added to every request. */
  extraBody?: Record<string, unknown>;
  /** Chat: fields added when a reasoning model is to think, and when its effort is `none`. */
  thinkingOn?: Record<string, unknown>;
  thinkingOff?: Record<string, unknown>;
  /** Chat: every assistant message needs `reasoning_content`, even one that another model wrote. */
  requiresReasoning?: boolean;
  /** Chat: `stream_options` is rejected. */
  noStreamOptions?: boolean;
  /** Chat: the output cap is `max_completion_tokens`. */
  maxCompletionTokens?: boolean;
  /** Chat: call ids are exactly nine letters and digits. */
  shortCallIds?: boolean;
  /** Chat: a user message may not directly follow a tool message. */
  noUserAfterTool?: boolean;
  /** Chat: `tool_choice` may not force a call. */
  noForcedToolChoice?: boolean;
  /** Chat: only `json_object` is accepted, so an output schema goes in the prompt. */
  noJsonSchema?: boolean;
  /** Chat: enforced JSON rules out tool calls, so beside tools an output schema goes in the prompt. */
  noJsonWithTools?: boolean;
  /** Chat: the field or header that keeps a thread's requests on one prompt cache. */
  cacheKey?: 'prompt_cache_key' | 'x-grok-conv-id';
  /** Responses: freeform tools, namespaces and tool search are refused, so all go as plain functions. */
  functionsOnly?: boolean;
  /** Chat: every schema node needs an explicit `type`. */
  typedSchemas?: boolean;
  /** Chat: models whose id starts with one of these cache only when sent `cache_control`. */
  cacheControlFor?: string[];
  /** The provider runs web searches itself. */
  webSearch?: boolean;
  /** The most images that one request may hold. */
  maxImages?: number;
}

/** US dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

/** What one source (settings, the provider's list, the bundled snapshot) says about a model. */
export interface ModelFacts {
  name?: string;
  contextWindow?: number;
  maxOutputTokens?: number;
  images?: boolean;
  tools?: boolean;
  reasoning?: boolean;
  /** The efforts that the model accepts, when known. */
  efforts?: Effort[];
  /** The user's choice, which outranks the effort in Codex's request. */
  effort?: Effort;
  /** Anthropic and Gemini: `budget` takes a token count, `adaptive` an effort level. */
  thinking?: 'budget' | 'adaptive';
  price?: Price;
  /** Azure: the model behind a deployment. */
  baseModel?: string;
  /** Served from elsewhere although its provider is on this machine, like Ollama's cloud models. */
  remote?: boolean;
}

/** An entry of Codex's model catalog. */
export interface CatalogEntry {
  slug: string;
  [field: string]: unknown;
}

export interface Model extends ModelFacts {
  id: string;
  name: string;
  contextWindow: number;
  images: boolean;
  tools: boolean;
  /** Codex's own entry, for one of OpenAI's models behind a passthrough adapter. */
  codexEntry?: CatalogEntry;
}

/** A model's id and facts. It has no facts when it is not a chat model. */
export type ListedModel = [id: string, facts: ModelFacts | undefined];

/** An adapter's description of its protocol. */
export interface Wire extends Capabilities {
  /** The address of an API path such as `/models`. */
  apiUrl(provider: Provider, path: string): string;
  /** The address that a request to this model is posted to. */
  turnUrl(provider: Provider, modelId: string): string;
  /** `assumed` gives what a model's id alone tells. Absent when the protocol has no list. */
  listModels?(provider: Provider, get: FetchJson, assumed: (id: string) => ModelFacts): Promise<ListedModel[]>;
  /** Whether the provider runs Codex's `web_search` tool beside this model's other tools. */
  searches(target: Target, allowedDomains?: string[]): boolean;
}

export interface Provider {
  id: string;
  /** Shown to the user and named in errors. */
  name: string;
  preset?: string;
  adapter: AdapterName;
  wire: Wire;
  /** Normalised: no trailing slash, query or endpoint path. */
  baseUrl: string;
  auth: AuthMode;
  headers: Record<string, string>;
  apiVersion?: string;
  /** The user confirmed that the key may cross the network unencrypted. */
  allowPlainHttp: boolean;
  noReasoningModels: string[];
  /** Only what the user's settings say. */
  models: Record<string, ModelFacts>;
  quirks: Quirks;
}

export interface Target {
  provider: Provider;
  model: Model;
}

/** Every model that one request may reach. */
export interface Route {
  target: Target;
  fallbacks: Target[];
  /** Searches and describes images for models that cannot. */
  helper?: Target;
}

/** What the gateway asks of the user's settings. */
export interface Router {
  /**
   * Throws a `GatewayError` when the request has nowhere it may go. `cwd` is absent when it cannot be told.
   * `earlierFolders` are all that the thread has worked in or been given: it holds their code, so their locks apply.
   * `hidesFolder` says that the request is from some folder all the same, which may be a pinned one.
   */
  route(request: { slug: string; cwd?: string; earlierFolders?: readonly string[]; hidesFolder?: boolean }): Route;
  /** The reply to `GET /v1/models`. Asked on every turn, so it is computed once per change. */
  catalog(): { body: string; etag: string };
}

export const slugOf = ({ provider, model }: Target): string => `${provider.id}/${model.id}`;

export const isLoopback = (url: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);

export const isPassthrough = ({ wire }: Provider): boolean => wire.passthrough === true;

/** Whether the target is known to be OpenAI itself, which may see all that plain Codex would send it. */
export const isOpenAi = ({ provider, model }: { provider: Provider; model?: Model }): boolean =>
  Boolean(authOf(provider).forwardsLogin || (provider.wire.mayBeOpenAi && model?.codexEntry));

export const searchesNatively = (target: Target, allowedDomains?: string[]): boolean =>
  target.provider.wire.searches(target, allowedDomains);

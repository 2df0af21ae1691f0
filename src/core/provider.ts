export const ADAPTER_NAMES = ['openai-chat', 'openai-responses', 'anthropic', 'google', 'azure'] as const;
export type AdapterName = (typeof ADAPTER_NAMES)[number];

export const AUTH_MODES = ['key', 'none', 'forward', 'oauth', 'microsoft'] as const;
export type AuthMode = (typeof AUTH_MODES)[number];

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

export interface Provider {
  id: string;
  /** Shown to the user and named in errors. */
  name: string;
  preset?: string;
  adapter: AdapterName;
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

export const isPassthrough = ({ adapter }: Provider): boolean => adapter === 'openai-responses' || adapter === 'azure';

/** Whether the target is known to be OpenAI itself, which may see all that plain Codex would send it. */
export const isOpenAi = ({ provider, model }: { provider: Provider; model?: Model }): boolean =>
  provider.auth === 'forward' || (provider.adapter === 'openai-responses' && model?.codexEntry !== undefined);

/** Whether the model's own provider runs Codex's `web_search` tool beside its other tools. */
export function searchesNatively({ provider, model }: Target, allowedDomains?: string[]): boolean {
  // Gemini combines search with function calls only from version 3, where thinking budgets ended too,
  // and cannot keep to a list of domains.
  if (provider.adapter === 'google' && (model.thinking === 'budget' || allowedDomains)) return false;
  return provider.quirks.webSearch ?? provider.adapter !== 'openai-chat';
}

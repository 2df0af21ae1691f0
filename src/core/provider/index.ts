import type { ModelFacts } from '../schema/model-facts.ts';
import type { Quirks } from '../schema/quirks.ts';
import { type AuthMode, authOf } from './auth.ts';
import { EFFORTS, type Effort } from './effort.ts';
import type { AdapterName, Capabilities, FetchJson } from './wire.ts';

export type { Price, Rates } from '../schema/price.ts';
export { EFFORTS, type Effort, type ModelFacts, type Quirks };

/** What a model is taken to accept when its own list is not known. */
export const USUAL_EFFORTS: Effort[] = ['low', 'medium', 'high'];

/** The slug that follows the folder's pin, else the status bar. */
export const AUTO_SLUG = 'switchboard/auto';

/** Whether a slug is `provider/model`, and so outranks pins and the status bar. */
export const namesModel = (slug: string): boolean => slug !== AUTO_SLUG && slug.includes('/');

export const TOKEN_HEADER = 'x-switchboard-token';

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
  /** Where the model list is, when the cloud keeps it on a host of its own. */
  listOrigin?(provider: Provider): string;
  /** What a Microsoft sign-in must be for. */
  microsoftScope?: string;
  /** Has a server that sizes its context per request load the model, and gives the size to ask for. */
  chooseContext?(target: Target, get: FetchJson, onLoading: () => void): Promise<number>;
  /** The context that the provider's own fields ask for, for all its models. */
  demandedContext?(provider: Provider): number | undefined;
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
  /** Its preset is OpenAI's own API. */
  isOpenAi?: true;
  /** Normalised: no trailing slash, query or endpoint path. */
  baseUrl: string;
  auth: AuthMode;
  /** The program that prints a token, then its arguments. */
  authCommand?: string[];
  /** The header that takes the bare key or token. Header names are in lower case, here and below. */
  authHeader?: string;
  headers: Record<string, string>;
  /** Headers whose values are kept like keys. */
  secretHeaders: string[];
  /** Parameters added to every address. */
  query: Record<string, string>;
  region?: string;
  project?: string;
  profile?: string;
  /** Whether it is local for locks, where the user knows better than its address. */
  local?: boolean;
  apiVersion?: string;
  /** The user confirmed that the key may cross the network unencrypted. */
  allowPlainHttp: boolean;
  noReasoningModels: string[];
  /** Only what the user's settings say. */
  models: Record<string, ModelFacts>;
  quirks: Quirks;
}

export interface Target {
  /** With the model's own adapter and address, where it has them. Compare providers by id. */
  provider: Provider;
  model: Model;
}

/** The jobs that `switchboard.roleModels` can send to models of their own. */
export type Role = 'subagent' | 'review' | 'background';

/** Every model that one request may reach. */
export interface Route {
  target: Target;
  fallbacks: Target[];
  /** Searches and describes images for models that cannot. */
  helper?: Target;
}

export interface RouteRequest {
  slug: string;
  role?: Role;
  /** Absent when it cannot be told. */
  cwd?: string;
  /** All that the thread has worked in or been given. It holds their content, so their pins and locks apply. */
  earlierFolders?: readonly string[];
  /** Those of other threads, one of which the request quotes. Their rules can refuse it, but choose no model. */
  possibleFolders?: readonly string[];
  /** For each of those in a linked git worktree, the same place in the main one. It outlasts the worktree. */
  origins?: ReadonlyMap<string, string>;
  /** The request is from some folder that it does not name, which may be a pinned one. */
  hidesFolder?: boolean;
  /** A memory job, which may hold any thread's content. Its `earlierFolders` are those of the thread that it quotes. */
  spansThreads?: boolean;
}

export interface Catalog {
  body: string;
  etag: string;
  /** The context window that Codex is told a slug has. */
  windowOf(slug: string): number | undefined;
}

/** What the gateway asks of the user's settings. */
export interface Router {
  /** Throws a `GatewayError` when the request has nowhere it may go. */
  route(request: RouteRequest): Route;
  /** The reply to `GET /v1/models`. Asked on every turn, so it is computed once per change. */
  catalog(): Catalog;
}

export const slugOf = ({ provider, model }: Target): string => `${provider.id}/${model.id}`;

export const providerIdOf = (slug = ''): string => slug.split('/')[0] ?? '';

export const isLoopback = (url: URL): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);

export const isPassthrough = ({ wire }: Provider): boolean => wire.passthrough === true;

/** OpenAI's own API or ChatGPT, as opposed to another server that speaks their protocol. */
export function isOpenAiService(provider: Provider): boolean {
  const isNamed = provider.isOpenAi || /^https:\/\/api\.openai\.com(\/|$)/.test(provider.baseUrl);
  return Boolean(provider.wire.mayBeOpenAi && (isNamed || authOf(provider).forwardsLogin));
}

export const OPENAI_MODEL_ID = /^(gpt-(?!oss)|o\d|codex-)/;

/** Whether the target is known to be OpenAI itself, which may see all that plain Codex would send it. */
export function isOpenAi({ provider, model }: { provider: Provider; model?: Model }): boolean {
  if (authOf(provider).forwardsLogin) return true;
  // Without an editor there are no entries of Codex's own.
  if (!model?.codexEntry) return isOpenAiService(provider) && OPENAI_MODEL_ID.test(model?.id ?? '');
  return provider.wire.mayBeOpenAi === true;
}

export const searchesNatively = (target: Target, allowedDomains?: string[]): boolean =>
  target.provider.wire.searches(target, allowedDomains);

import type { Emit } from '../core/conversation/events.ts';
import type { ModelRequest, Turn } from '../core/conversation/index.ts';
import type { ToolNames } from '../core/conversation/tool-names.ts';
import type { JsonObject } from '../core/json.ts';
import type { Provider, Target, Wire } from '../core/provider/index.ts';
import type { AdapterName } from '../core/provider/wire.ts';
import type { ImageLimits } from './image.ts';

/** A request with its history repaired, and its images fitted, for one model. */
export interface AdapterRequest extends Omit<ModelRequest, 'items'>, Target {
  turns: readonly Turn[];
  names: ToolNames;
  /** Reasoning belongs to this model when its `issuer` is this one. */
  issuer: string;
}

/** An envelope plus a pure function of one turn, so that the gateway can skip the turns it has already encoded. */
export interface UpstreamRequest<Entry = unknown> {
  headers: Record<string, string>;
  /** The body, but for its list of turns. */
  fields: object;
  listName: string;
  /** An entry that stands before those of the first turn. */
  opening?: Entry;
  turns: readonly Turn[];
  /** May depend only on its arguments, the target, the issuer, tool names and `variant`. */
  encodeTurn(turn: Turn, previous: Turn | undefined): Entry[];
  variant?: string;
}

export interface StreamParser {
  /** Takes one event's JSON. */
  push(event: JsonObject): void;
  /** Takes an event by its name alone, unparsed, and says whether it did. */
  relay?(name: string, data: string): boolean;
  /** The stream is over, and `announced` it with `[DONE]`. A parser that has seen no proper ending emits no `finish`. */
  end(announced?: boolean): void;
}

/** Translates, and nothing else: credentials, deadlines, retries and logging belong to the gateway. */
export interface ProviderAdapter extends Wire {
  name: AdapterName;
  /** How a streamed reply is cut into events. */
  framing: 'sse' | 'ndjson';
  imageLimits: ImageLimits;
  /** The headers of every request to this provider. `credential` is absent when it needs none. */
  headers(provider: Provider, credential: string | undefined): Record<string, string>;
  buildRequest(request: AdapterRequest): UpstreamRequest;
  parseStream(emit: Emit): StreamParser;
  /** For a server that answers with one JSON document although it was asked to stream. */
  parseResponse(body: JsonObject, emit: Emit): void;
}

export const bearer = (credential: string | undefined): Record<string, string> =>
  credential ? { authorization: `Bearer ${credential}` } : {};

/** An `apiUrl` that puts `version` before each path, unless the base URL ends in one. */
export const versionedUrl =
  (version: string): Wire['apiUrl'] =>
  ({ baseUrl }, path) =>
    /\/v\d+((alpha|beta)\d*)?$/.test(baseUrl) ? baseUrl + path : `${baseUrl}/${version}${path}`;

export const searchesUnlessOff: Wire['searches'] = ({ provider }) => provider.quirks.webSearch ?? true;

import type { JsonObject } from '../json.ts';
import { type Effort, isOpenAiService, isPassthrough, type Provider, type Target } from '../provider/index.ts';

// `raw` is the item as Codex sent it, which passthrough adapters forward. Whatever edits an item leaves `raw` out.

export interface TextPart {
  type: 'text';
  text: string;
}

export interface ImagePart {
  type: 'image';
  url: string;
  detail?: string;
}

export type Part = TextPart | ImagePart;

export interface Message {
  type: 'message';
  role: 'developer' | 'user' | 'assistant';
  parts: Part[];
  /** It stands for all that came before it. */
  isSummary?: true;
  raw?: JsonObject;
}

/** What a model needs back to resume its own thinking. */
export interface Reasoning {
  type: 'reasoning';
  /** Absent on what OpenAI gave Codex before the thread came to Switchboard. */
  issuer?: string;
  state: unknown;
  raw: JsonObject;
}

export interface ToolRef {
  name: string;
  namespace?: string;
}

export const TOOL_SEARCH = 'tool_search';

export type ToolKind = 'function' | 'custom' | 'tool_search';

export interface Call extends ToolRef {
  type: 'call';
  kind: ToolKind;
  /** Unique in the thread once history is repaired. */
  id: string;
  /** The id as the model gave it, by which its state refers to this call. */
  issuedId: string;
  /** JSON arguments, or a custom tool's free text. */
  input: string;
  /** The model's own calls, when this is the patch that the gateway made of them. */
  written?: StoredCall[];
  raw?: JsonObject;
}

export type StoredCall = Pick<Call, 'kind' | 'id' | 'name' | 'namespace' | 'input'>;

export interface Result {
  type: 'result';
  callId: string;
  parts: Part[];
  raw?: JsonObject;
}

/** An item that only the Responses API takes, such as a hosted tool's call. */
export interface Native {
  type: 'native';
  role: 'developer' | 'user' | 'assistant';
  raw: JsonObject;
  /** What other models are told in its place. */
  standIn?: Message;
  /** It holds OpenAI's ciphertext, so its content is lost on other models. */
  sealed?: 'summary' | 'task';
}

export type Item = Message | Reasoning | Call | Result | Native;

/** `system` is the run of developer messages that opens a thread. `results` answer the turn's calls, in order. */
export interface Turn {
  role: 'system' | 'user' | 'assistant';
  items: Exclude<Item, Result>[];
  results: Result[];
  /** Set by an adapter whose provider must be told where the previous request's cache ends. */
  endsCache?: true;
}

export interface Tool extends ToolRef {
  kind: ToolKind;
  description: string;
  parameters?: JsonObject;
  /** The grammar of a custom tool's input. */
  grammar?: string;
  /** The gateway offers it, and Codex does not know it. */
  own?: true;
}

export interface WebSearch {
  allowedDomains?: string[];
  raw: JsonObject;
}

export interface Source {
  url: string;
  title: string;
}

export interface OutputSchema {
  name: string;
  schema: JsonObject;
  strict: boolean;
}

/** What a step stores in the thread, for later requests. It is plain text, and a stored format. */
export interface Note {
  /** Calls to the search function, with the helper's results. */
  searches?: { id: string; query: string; result: string }[];
  /** Calls that Codex was not given. */
  calls?: StoredCall[];
  /** Why those were not run. It follows all the calls of their reply. */
  results?: { id: string; text: string }[];
  /** The model's own calls, which the next patch stands for. That has the id of the first. */
  written?: StoredCall[];
  /** What the model was told of a reply that held no usable call. */
  reminder?: string;
  /** The model was told to continue at this place. */
  nudged?: boolean;
  /** Descriptions, by the digest of the image's URL. */
  images?: Record<string, string>;
  /** The folders whose content the thread may hold. No model is told. */
  folders?: string[];
}

export interface ModelRequest {
  instructions?: string;
  items: readonly Item[];
  tools: readonly Tool[];
  toolChoice: 'auto' | 'none' | 'required' | ToolRef;
  parallelToolCalls?: boolean;
  webSearch?: WebSearch;
  effort?: Effort;
  /** `json` asks for any JSON object. */
  output?: OutputSchema | 'json';
  maxOutputTokens?: number;
  /** No later request will begin like this one, so a prompt cache is not worth paying for. */
  oneOff?: boolean;
  /** A person prompts this thread, and may pause between prompts. */
  interactive?: boolean;
  /** The request is worthless without its search or its image, so leaving either out is an error. */
  exact?: boolean;
  /** The ending of the paused reply that this request carries on. */
  resumes?: { resumeToken?: string };
  /** The descriptions of images that the thread holds. */
  descriptions?: Readonly<Note['images']>;
  /** What the user should know of this request. */
  notices?: readonly string[];
  /** The request's other fields as Codex sent them. */
  raw: JsonObject;
}

/** The function that a model with no search of its own is given, and that the gateway answers. */
export const SEARCH_TOOL: Tool = {
  kind: 'function',
  own: true,
  name: 'web_search',
  description: 'Search the web. Returns a summary of what was found, with its sources.',
  parameters: {
    type: 'object',
    properties: { query: { type: 'string', description: 'What to find out, as a question or keywords.' } },
    required: ['query'],
  },
};

export const textPart = (text: string): TextPart => ({ type: 'text', text });

export const textMessage = (role: Message['role'], text: string): Message => ({
  type: 'message',
  role,
  parts: [textPart(text)],
});

/** A summary's ciphertext came from plain Codex, and so from OpenAI. A task's may be Azure's too. */
export const canRead = (provider: Provider, { sealed }: Native): boolean =>
  !sealed ||
  (!provider.quirks.basicResponses &&
    (sealed === 'task' ? isPassthrough(provider) : provider.wire.mayBeOpenAi === true));

export const callsOf = (turn: Turn): Call[] => turn.items.filter((item) => item.type === 'call');

/** OpenAI's own service. Its reasoning is stored unmarked, so that plain Codex can carry the thread on. */
export const sharesPlainState = isOpenAiService;

/** One of the models that were trained on Codex's tools, whoever serves it. */
export const isOpenAiModel = ({ provider, model }: Target): boolean =>
  Boolean(model.codexEntry) || sharesPlainState(provider) || /(^|[/.])(gpt-(?!oss)|o\d|codex-)/i.test(model.id);

/** Its replies reach Codex as they would without the gateway. */
export const isUnmended = (target: Target): boolean => isPassthrough(target.provider) && isOpenAiModel(target);

export const NUDGE = textMessage('user', 'Continue.');

export const storedCall = ({ kind, id, name, namespace, input }: Call): StoredCall => ({
  kind,
  id,
  name,
  namespace,
  input,
});

export const restoredCall = (call: StoredCall): Call => ({ type: 'call', issuedId: call.id, ...call });

const textResult = (callId: string, text: string): Result => ({ type: 'result', callId, parts: [textPart(text)] });

/** A note as the model sees it. All the calls come before all the results. */
export const noteItems = ({ nudged, searches = [], calls = [], results = [], reminder }: Note): Item[] => [
  ...(nudged ? [NUDGE] : []),
  ...searches.map(({ id, query }) =>
    restoredCall({ kind: 'function', id, name: SEARCH_TOOL.name, input: JSON.stringify({ query }) }),
  ),
  ...calls.map(restoredCall),
  ...searches.map(({ id, result }) => textResult(id, result)),
  ...results.map(({ id, text }) => textResult(id, text)),
  ...(reminder ? [textMessage('user', reminder)] : []),
];

export const IMAGE_MARKER = textPart('[image]');

export function imagesIn(items: readonly Item[]): ImagePart[] {
  const images: ImagePart[] = [];
  for (const item of items) {
    if (item.type !== 'message' && item.type !== 'result') continue;
    for (const part of item.parts) if (part.type === 'image') images.push(part);
  }
  return images;
}

export function replaceImages(items: readonly Item[], replacements: ReadonlyMap<Part, Part>): readonly Item[] {
  if (replacements.size === 0) return items;
  return items.map((item) => {
    if ((item.type !== 'message' && item.type !== 'result') || !item.parts.some((part) => replacements.has(part)))
      return item;
    return { ...item, raw: undefined, parts: item.parts.map((part) => replacements.get(part) ?? part) };
  });
}

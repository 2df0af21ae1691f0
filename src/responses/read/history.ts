import * as z from 'zod/mini';
import { environmentsIn, tagValues } from '../../core/conversation/environment.ts';
import {
  type Call,
  type Item,
  type Message,
  noteItems,
  type Part,
  type StoredCall,
  TOOL_SEARCH,
  textMessage,
  textPart,
} from '../../core/conversation/index.ts';
import { LOSSES } from '../../core/conversation/losses.ts';
import { invalidField } from '../../core/errors.ts';
import { asObjects, asText, isObject, type JsonObject } from '../../core/json.ts';
import { type Envelope, openEnvelope, splitEnvelope } from '../envelope.ts';
import { withoutSources } from '../write/sources.ts';
import { isCiphertext, parseContent, parseOutput } from './content.ts';
import { parseTools, realNamespace, type ToolSet } from './tools.ts';
import { list, optionalText, validate } from './validate.ts';

/** What a request's `input` says. */
export interface History {
  items: Item[];
  cwd?: string;
  /** Every folder that the thread has worked in or been given. */
  folders: Set<string>;
  /** Tools that a lite request declares in its input. */
  declared: ToolSet[];
  /** Tools that the model found by searching. */
  found: ToolSet[];
  effort?: string;
  /** Descriptions of images, by the digest of their URL. */
  descriptions: Record<string, string>;
  /** What the user should know of this history. */
  notices: readonly string[];
  /** The model's own calls, which the next call may stand for. */
  written?: StoredCall[];
  /** The input ends by asking for a compaction item. */
  triggersCompaction: boolean;
}

export const emptyHistory = (): History => ({
  items: [],
  folders: new Set(),
  declared: [],
  found: [],
  descriptions: {},
  notices: [],
  triggersCompaction: false,
});

/** A copy to append to. */
export const forkHistory = (history: History): History => ({
  ...history,
  items: history.items.slice(),
  folders: new Set(history.folders),
  declared: history.declared.slice(),
  found: history.found.slice(),
  descriptions: { ...history.descriptions },
});

const message = z.object({ role: z.enum(['user', 'assistant', 'developer', 'system']) });
const sealed = z.object({ encrypted_content: optionalText });
const named = { call_id: z.string(), name: z.string(), namespace: optionalText };
const functionCall = z.object({ ...named, arguments: z.string() });
const customCall = z.object({ ...named, input: z.string() });
const paired = z.object({ call_id: optionalText, name: optionalText });
const toolList = z.object({ tools: list });
const configuration = z.object({ reasoning: z.nullish(z.object({ effort: optionalText })) });

const MAX_NOTICES = 8;
const UNREADABLE_SUMMARY = textMessage(
  'user',
  'The earlier part of this conversation was summarised in a form that you cannot read. Ask for what you are missing.',
);

/** Plain Codex stores OpenAI's base64. Other gateways put a tag before theirs, which nobody else can read. */
const isFromOpenAi = (content: string): boolean => /^[\w=-]{4,}$/.test(content.slice(0, 64));

type Reader = (history: History, raw: JsonObject, path: string) => void;

function addCall(history: History, call: Omit<Call, 'type' | 'issuedId'>): void {
  const { written } = history;
  history.written = undefined;
  history.items.push({ type: 'call', issuedId: call.id, ...call, ...(written?.[0]?.id === call.id && { written }) });
}

function addNotice(history: History, notice: string): void {
  history.notices = [...new Set([...history.notices, notice])].slice(0, MAX_NOTICES);
}

function noteFolders(history: History, parts: Part[]): void {
  for (const text of environmentsIn(parts)) {
    const cwds = tagValues(text, 'cwd');
    history.cwd = cwds[0] ?? history.cwd;
    for (const folder of [...cwds, ...tagValues(text, 'root')]) history.folders.add(folder);
  }
}

function takeNote(history: History, { images, folders = [] }: Envelope = {}): void {
  Object.assign(history.descriptions, images);
  for (const folder of folders) history.folders.add(folder);
}

/** A message's text without what the gateway added to it. */
function asWritten(history: History, role: string, text: string): string {
  if (role === 'assistant') return withoutSources(text);
  const summary = splitEnvelope(text);
  takeNote(history, summary?.envelope);
  return summary?.text ?? text;
}

const readMessage: Reader = (history, raw, path) => {
  const { role } = validate(message, raw, path);
  const parts = parseContent(raw.content, `${path}.content`);
  if (role === 'user') noteFolders(history, parts);
  const [first] = parts;
  if ((role === 'assistant' || role === 'user') && parts.length === 1 && first?.type === 'text') {
    const written = asWritten(history, role, first.text);
    if (written !== first.text)
      return void history.items.push({ ...textMessage(role, written), ...(role === 'user' && { isSummary: true }) });
  }
  history.items.push({ type: 'message', role: role === 'system' ? 'developer' : role, parts, raw });
};

const readReasoning: Reader = (history, raw, path) => {
  const content = validate(sealed, raw, path).encrypted_content;
  const unmarked: Envelope = { state: content && isFromOpenAi(content) ? { encrypted_content: content } : {} };
  const envelope = (content && openEnvelope(content)) || unmarked;
  const { issuer, state } = envelope;
  if (state !== undefined) history.items.push({ type: 'reasoning', issuer, state, raw });
  takeNote(history, envelope);
  if (envelope.written) history.written = envelope.written;
  for (const item of noteItems(envelope)) history.items.push(item);
};

const readOutput: Reader = (history, raw, path) => {
  const { call_id, name } = validate(paired, raw, path);
  const { parts, isRewritten } = parseOutput(raw.output, `${path}.output`);
  if (call_id) history.items.push({ type: 'result', callId: call_id, parts, raw: isRewritten ? undefined : raw });
  // Clients supply context, such as the open file, as an output with no call.
  else
    history.items.push({
      type: 'message',
      role: 'user',
      parts: [textPart(`Context from ${name ?? 'a tool'}:`), ...parts],
    });
};

const readCompaction: Reader = (history, raw, path) => {
  const content = validate(sealed, raw, path).encrypted_content;
  if (!content) return;
  const envelope = openEnvelope(content);
  takeNote(history, envelope);
  if (envelope?.summary) {
    history.items.push({
      ...textMessage('user', `Summary of the conversation so far, to continue from:\n\n${envelope.summary}`),
      isSummary: true,
    });
  } else if (isFromOpenAi(content)) {
    history.items.push({ type: 'native', role: 'user', raw, standIn: UNREADABLE_SUMMARY, sealed: 'summary' });
  } else {
    history.items.push(UNREADABLE_SUMMARY);
    addNotice(history, LOSSES.summaryDamaged);
  }
};

const readAgentMessage: Reader = (history, raw, path) => {
  const standIn: Message = { type: 'message', role: 'user', parts: parseContent(raw.content, `${path}.content`) };
  const isSealed = asObjects(raw.content).some((part) => isCiphertext(asText(part.encrypted_content)));
  history.items.push(isSealed ? { type: 'native', role: 'user', raw, standIn, sealed: 'task' } : standIn);
};

const readHostedCall: Reader = (history, raw) => history.items.push({ type: 'native', role: 'assistant', raw });

const READERS = new Map<string, Reader>(
  Object.entries<Reader>({
    message: readMessage,
    reasoning: readReasoning,
    function_call(history, raw, path) {
      const { call_id: id, name, namespace, arguments: input } = validate(functionCall, raw, path);
      addCall(history, { kind: 'function', id, name, namespace: realNamespace(namespace), input, raw });
    },
    custom_tool_call(history, raw, path) {
      const { call_id: id, name, namespace, input } = validate(customCall, raw, path);
      addCall(history, { kind: 'custom', id, name, namespace: realNamespace(namespace), input, raw });
    },
    local_shell_call(history, raw, path) {
      const id = validate(paired, raw, path).call_id ?? asText(raw.id);
      addCall(history, { kind: 'function', id, name: 'local_shell', input: JSON.stringify(raw.action ?? {}), raw });
    },
    tool_search_call(history, raw, path) {
      const id = validate(paired, raw, path).call_id;
      if (id)
        addCall(history, { kind: TOOL_SEARCH, id, name: TOOL_SEARCH, input: JSON.stringify(raw.arguments ?? {}), raw });
      else readHostedCall(history, raw, path);
    },
    function_call_output: readOutput,
    custom_tool_call_output: readOutput,
    local_shell_call_output: readOutput,
    tool_search_output(history, raw, path) {
      const callId = validate(paired, raw, path).call_id;
      const { tools } = parseTools(validate(toolList, raw, path).tools, `${path}.tools`);
      history.found.push({ tools });
      const names = tools.map(({ namespace, name }) => (namespace ? `${name} (${namespace})` : name));
      const parts = [textPart(names.length > 0 ? `Now among your tools: ${names.join(', ')}.` : 'No tool matched.')];
      if (callId) history.items.push({ type: 'result', callId, parts, raw });
      else readHostedCall(history, raw, path);
    },
    web_search_call: readHostedCall,
    image_generation_call(history, raw) {
      history.items.push({
        type: 'native',
        role: 'assistant',
        raw,
        standIn: textMessage('assistant', '[generated an image]'),
      });
    },
    agent_message: readAgentMessage,
    additional_tools(history, raw, path) {
      history.declared.push(parseTools(validate(toolList, raw, path).tools, `${path}.tools`));
      history.items.push({ type: 'native', role: 'developer', raw });
    },
    configuration_update(history, raw, path) {
      history.effort = validate(configuration, raw, path).reasoning?.effort ?? history.effort;
      history.items.push({ type: 'native', role: 'developer', raw });
    },
    compaction: readCompaction,
    compaction_summary: readCompaction,
    context_compaction: readCompaction,
    compaction_trigger() {},
    item_reference(_history, _raw, path) {
      throw invalidField(path, 'refers to a stored item, but Switchboard stores none; send the item itself');
    },
  }),
);

/** Adds the element of `input` at `index`. */
export function appendItem(history: History, raw: unknown, index: number): void {
  const path = `input[${index}]`;
  if (!isObject(raw)) throw invalidField(path, 'must be an object');
  const type = raw.type ?? 'message';
  if (typeof type !== 'string') throw invalidField(`${path}.type`, 'must be a string');
  history.triggersCompaction = type === 'compaction_trigger';
  const read = READERS.get(type);
  if (read) read(history, raw, path);
  else {
    // A later Codex may add item types. Refusing one would end that thread for good.
    history.items.push({ type: 'native', role: 'user', raw });
    addNotice(
      history,
      `The thread has items of the unknown type "${type.slice(0, 40)}". Only Responses providers get them.`,
    );
  }
}

import type { CallContext, Outcome } from '../../core/call.ts';
import { estimateUsage } from '../../core/conversation/estimate.ts';
import { type Item, type ModelRequest, type Tool, textMessage, textPart } from '../../core/conversation/index.ts';
import { GatewayError } from '../../core/errors.ts';
import type { Target } from '../../core/provider/index.ts';
import { WORKABLE_WINDOW } from '../../core/provider/window.ts';
import { Collector } from '../collector.ts';
import { promptedRequest } from './ask.ts';

const IDENTITY = 'You are testing a connection.';
const TASK = 'Call the ping tool with the word "hello".';
/** Codex's first request and one file do not fit in less. */
const MIN_WINDOW = WORKABLE_WINDOW / 2;
/** Makes the request about 5,000 tokens, which is Codex's first and a short file. */
const FILLER = 'This line stands in for the instructions and files of a project, and needs no answer.\n'.repeat(240);
/** A count below this is of the uncached part alone. */
const MIN_TRUE_COUNT = 150;
const RAISE_CONTEXT = `Give the model at least ${WORKABLE_WINDOW} tokens of context: --ctx-size for llama.cpp, OLLAMA_CONTEXT_LENGTH for Ollama, Context Length in LM Studio, --max-model-len for vLLM. If settings give it a contextWindow, raise that too.`;

const functionTool = (name: string, description: string, field: string): Tool => ({
  kind: 'function',
  name,
  description,
  parameters: { type: 'object', properties: { [field]: { type: 'string' } }, required: [field] },
});
const PING = functionTool('ping', 'Confirms that tool calls work.', 'word');
const CODEX_TOOLS: Tool[] = [
  functionTool('exec_command', 'Runs a command.', 'cmd'),
  { kind: 'custom', name: 'apply_patch', description: 'Edits files.' },
];

/** A thread as it is after Esc: a user speaks right after a tool's result, and Codex adds a developer message. */
const THREAD: Item[] = [
  textMessage('developer', IDENTITY),
  textMessage('developer', 'Commands run in a sandbox.'),
  textMessage('user', `${FILLER}Print the date.`),
  { type: 'call', kind: 'function', id: 'call_1', issuedId: 'call_1', name: 'exec_command', input: '{"cmd":"date"}' },
  { type: 'result', callId: 'call_1', parts: [textPart('Interrupted by the user.')] },
  textMessage('developer', 'The last turn was interrupted.'),
  textMessage('user', TASK),
];

function requestWith(tools: Tool[], more?: Partial<ModelRequest>): ModelRequest {
  const declared = tools.map(({ kind, name, description, parameters }) => ({
    type: kind,
    name,
    description,
    ...(parameters && { parameters, strict: false }),
  }));
  return promptedRequest(IDENTITY, [textPart(TASK)], { tools, raw: { tools: declared }, ...more });
}

const tooSmall = ({ provider, model }: Target, finding: string, cause?: unknown): GatewayError =>
  new GatewayError(
    'context',
    `${provider.name} ${finding}, so Codex cannot work with ${model.name}. ${RAISE_CONTEXT}`,
    { cause },
  );

/** Has the model make a tool call. The error's kind says what is wrong, and its message names the fix. */
export async function check(context: CallContext, quick: boolean): Promise<void> {
  const { target } = context;
  const { provider, model } = target;
  if (!quick && model.contextWindow < MIN_WINDOW)
    throw tooSmall(target, `has a context of ${model.contextWindow} tokens`);
  const request = quick
    ? requestWith([PING])
    : requestWith([...CODEX_TOOLS, PING], { instructions: undefined, items: THREAD });
  const reply = new Collector();
  const verify = ({ usage }: Outcome) => {
    const read = usage?.input ?? 0;
    if (read >= MIN_TRUE_COUNT && read < estimateUsage(request).input / 2)
      throw tooSmall(target, `read only ${read} tokens of the request and silently dropped the rest`);
    if (reply.items.some((item) => item.type === 'call')) return;
    const cause = `${provider.name} answered, but ${model.name} did not call the tool that it was given.`;
    throw new GatewayError(
      'tools',
      `${cause} Codex needs tool calls: turn them on in the server, or pick another model.`,
    );
  };
  try {
    await context.pipeline(request, { ...context, verify }, reply);
  } catch (error) {
    const isOverflow = error instanceof GatewayError && error.kind === 'context' && error.details.quote !== undefined;
    throw isOverflow ? tooSmall(target, 'has too little context for a first request', error) : error;
  }
}

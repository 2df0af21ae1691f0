import { extname, join } from 'node:path';
import { cached } from '../../core/cached.ts';
import { type CallContext, intercept, type Sink, type Step } from '../../core/call.ts';
import { codexVersionOf } from '../../core/codex-version.ts';
import { type AdapterEvent, type CallItem, isCallItem } from '../../core/conversation/events.ts';
import { isOpenAiModel, isUnmended, type StoredCall, storedCall, type Tool } from '../../core/conversation/index.ts';
import { distinctTools } from '../../core/conversation/tool-names.ts';
import { asObject, asText, tryParseJson } from '../../core/json.ts';
import { inWorker } from '../../platform/worker.ts';
import { reportMended } from '../tool-calls/repairs/index.ts';
import { type Conversion, type Converted, convertEdits, type EditJob, OverBudget } from './convert.ts';
import { withOwnCalls } from './history.ts';
import { APPLY_PATCH, EDIT_FILE, EXEC_COMMAND, WRITE_FILE } from './tools.ts';
import { type Workspace, workspaceOf } from './workspace.ts';

const WORKER = join(__dirname, `edit-worker${extname(__filename)}`);
/** Work on more text than this could stall the editor, so it goes to a thread of its own. */
const MAX_INLINE_BYTES = 64 * 1024;

const isPatchTool = (tool?: Tool): boolean => tool?.kind === 'custom' && tool.name === APPLY_PATCH && !tool.namespace;
const withEditTools = cached((tools: readonly Tool[]) => distinctTools([...tools, EDIT_FILE, WRITE_FILE]));

/** The call as an edit, if it is one. Codex also applies a patch that a shell command pipes to `apply_patch`. */
const editOf = cached(({ item, tool, problem }: CallItem): StoredCall | undefined => {
  if (problem) return undefined;
  if (tool === EDIT_FILE || tool === WRITE_FILE || isPatchTool(tool)) return storedCall(item);
  if (tool?.name !== EXEC_COMMAND || !item.input.includes(APPLY_PATCH)) return undefined;
  const { cmd, workdir } = asObject(tryParseJson(item.input));
  const isPiped = /^apply_patch *<</.test(asText(cmd)) && (workdir ?? '.') === '.';
  return isPiped ? { ...storedCall(item), name: APPLY_PATCH, input: asText(cmd) } : undefined;
});
const isEdit = (event: AdapterEvent): boolean => isCallItem(event) && editOf(event) !== undefined;

/** Offers the edit tools, and gives Codex an exact patch for each call of those or of `apply_patch`. */
export const editFiles: Step = (next) => async (request, context, sink) => {
  const { target } = context;
  const hasEditTools = target.model.editTools ?? !isOpenAiModel(target);
  if (!hasEditTools && isUnmended(target)) return next(request, context, sink);
  const takesPatches = request.tools.some(isPatchTool);
  const tools = hasEditTools && takesPatches ? withEditTools(request.tools) : request.tools;
  const held: AdapterEvent[] = [];
  const outcome = await next(
    { ...request, tools, items: withOwnCalls(request.items, hasEditTools) },
    context,
    intercept(sink, (event) => {
      if (isCallItem(event) || (held.length > 0 && event.type !== 'usage')) held.push(event);
      else sink.emit(event);
    }),
  );
  if (takesPatches && held.some(isEdit)) await release(held, workspaceOf(request.items), context, sink);
  else for (const event of held) sink.emit(event);
  return outcome;
};

/** Passes the events on in order. Edits with no other call between them are converted together. */
async function release(events: AdapterEvent[], workspace: Workspace, context: CallContext, sink: Sink): Promise<void> {
  const version = codexVersionOf(context.caller);
  const replacements = new Map<AdapterEvent, AdapterEvent[]>();
  const edits: CallItem[] = [];
  let earlier = '';
  const convertRun = async () => {
    const run = edits.splice(0);
    if (run.length === 0) return;
    const job = { calls: run.flatMap((call) => editOf(call) ?? []), workspace, version, earlier };
    const { conversions, mended } = await convert(job);
    reportMended(context, mended);
    for (const conversion of conversions) {
      const calls = conversion.indexes.map((index) => run[index] as CallItem);
      for (const call of calls) replacements.set(call, call === calls[0] ? eventsOf(conversion, calls) : []);
    }
    earlier += run.map(({ item }) => item.input).join('\n');
  };
  for (const event of events.filter(isCallItem)) {
    if (editOf(event)) edits.push(event);
    else if (!event.problem) {
      await convertRun();
      earlier += `${event.item.input}\n`;
    }
  }
  await convertRun();
  for (const event of events.flatMap((event) => replacements.get(event) ?? event)) sink.emit(event);
}

const convert = (job: EditJob): Promise<Converted> =>
  convertEdits(job, MAX_INLINE_BYTES).catch((error) => {
    if (error instanceof OverBudget) return inWorker<Converted>(WORKER, job);
    throw error;
  });

function eventsOf({ patch, problem }: Conversion, calls: CallItem[]): AdapterEvent[] {
  const [first] = calls;
  if (!patch || !first) return calls.map((call) => ({ ...call, problem }));
  const { id } = first.item;
  return [
    { type: 'note', note: { written: calls.map(({ item }) => storedCall(item)) } },
    { type: 'item', item: { type: 'call', kind: 'custom', id, issuedId: id, name: APPLY_PATCH, input: patch } },
  ];
}

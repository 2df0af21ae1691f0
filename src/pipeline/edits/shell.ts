import { cached } from '../../core/cached.ts';
import { intercept, type Step } from '../../core/call.ts';
import { codexVersionOf } from '../../core/codex-version.ts';
import type { Emit } from '../../core/conversation/events.ts';
import { type Call, isOpenAiModel, storedCall, type Tool } from '../../core/conversation/index.ts';
import { digest } from '../../core/digest.ts';
import { APPLY_PATCH, EXEC_COMMAND } from './tools.ts';

const PATCH_TOOL: Tool = {
  kind: 'custom',
  own: true,
  name: APPLY_PATCH,
  description: 'Edit files with a patch that runs from "*** Begin Patch" to "*** End Patch".',
};

const withPatchTool = cached((tools: readonly Tool[]) => [...tools, PATCH_TOOL]);

/** Codex runs no shell for a command of this form, and treats it as a patch. No line of the patch can end it early. */
function piped({ id, input }: Call): Call {
  const end = `PATCH_${digest(input, 12)}`;
  const cmd = `${APPLY_PATCH} <<'${end}'\n${input.replace(/\n$/, '')}\n${end}`;
  return { type: 'call', kind: 'function', id, issuedId: id, name: EXEC_COMMAND, input: JSON.stringify({ cmd }) };
}

/** Codex offers no `apply_patch` to a model that its catalog lacked when the turn began, but takes patches as commands. */
export const patchByCommand: Step = (next) => (request, context, sink) => {
  const offers = (name: string) => request.tools.some((tool) => tool.name === name);
  if (offers(APPLY_PATCH)) return next(request, context, sink);
  const isCodexAtWork = context.purpose !== 'side' && codexVersionOf(context.caller) !== undefined;
  if (!offers(EXEC_COMMAND) || !isCodexAtWork || isOpenAiModel(context.target)) return next(request, context, sink);
  let noted: string | undefined;
  const emit: Emit = (event) => {
    if (event.type === 'note') noted = event.note.written?.[0]?.id;
    const item = event.type === 'item' && !event.problem ? event.item : undefined;
    if (item?.type !== 'call' || item.name !== APPLY_PATCH) return sink.emit(event);
    // The model is to see its own call again.
    if (noted !== item.id) sink.emit({ type: 'note', note: { written: [storedCall(item)] } });
    sink.emit({ type: 'item', item: piped(item) });
  };
  return next({ ...request, tools: withPatchTool(request.tools) }, context, intercept(sink, emit));
};

import * as z from 'zod/mini';
import { cached } from '../../core/cached.ts';
import type { ModelRequest, Tool } from '../../core/conversation/index.ts';
import { distinctTools } from '../../core/conversation/tool-names.ts';
import { invalidField } from '../../core/errors.ts';
import { EFFORTS, type Effort } from '../../core/provider/index.ts';
import type { ReadBody } from './body.ts';
import type { CodexHeaders } from './headers.ts';
import type { History } from './history.ts';
import { parseTools, realNamespace, type ToolSet } from './tools.ts';
import { jsonObject, list, optionalText, validate } from './validate.ts';

export interface CodexRequest extends ModelRequest {
  slug: string;
  stream: boolean;
  history: History;
}

const requestFields = z.object({
  model: z.string().check(z.refine((slug) => slug !== '' && slug.length <= 512, "a model's slug")),
  stream: z.nullish(z.boolean()),
  instructions: optionalText,
  tools: z.nullish(list),
  parallel_tool_calls: z.nullish(z.boolean()),
  reasoning: z.nullish(z.object({ effort: optionalText })),
  text: z.nullish(z.object({ format: z.nullish(z.looseObject({ type: z.string() })) })),
  max_output_tokens: z.nullish(z.int('a whole number').check(z.positive('above zero'))),
});
const jsonSchemaFormat = z.object({ name: optionalText, schema: jsonObject, strict: z.nullish(z.boolean()) });
const choiceMode = z.enum(['auto', 'none', 'required']);
const choiceTool = z.object({ type: z.string(), name: optionalText, namespace: optionalText });

const topLevelTools = cached((declarations: unknown[]) => parseTools(declarations, 'tools'));
const lastMerged = new WeakMap<ToolSet, { sets: ToolSet[]; tools: Tool[] }>();

/** The same array for as long as the sets stay the same, so that adapters convert the tools once. */
function mergeTools(sets: ToolSet[]): Tool[] {
  const last = sets.at(-1);
  if (!last) return [];
  const known = lastMerged.get(last);
  if (known?.sets.length === sets.length && known.sets.every((set, index) => set === sets[index])) return known.tools;
  const tools = distinctTools(sets.flatMap((set) => set.tools));
  lastMerged.set(last, { sets, tools });
  return tools;
}

function parseToolChoice(choice: unknown): ModelRequest['toolChoice'] {
  if (typeof choice !== 'object' || choice === null) return validate(choiceMode, choice ?? 'auto', 'tool_choice');
  const { type, name, namespace } = validate(choiceTool, choice, 'tool_choice');
  if (type !== 'function' && type !== 'custom') return 'auto';
  if (!name) throw invalidField('tool_choice.name', 'must be a string');
  return { name, namespace: realNamespace(namespace) };
}

function parseOutput(format?: { type: string } | null): ModelRequest['output'] {
  if (format?.type !== 'json_schema') return format?.type === 'json_object' ? 'json' : undefined;
  const { name, schema, strict } = validate(jsonSchemaFormat, format, 'text.format');
  return { name: name ?? 'output', schema, strict: strict ?? false };
}

function parseEffort(effort?: string | null): Effort | undefined {
  if (effort === 'ultra' || effort === 'persistent') return 'max';
  return EFFORTS.find((known) => known === effort);
}

export function parseRequest({ fields, history }: ReadBody, headers?: CodexHeaders): CodexRequest {
  const raw = Object.fromEntries(fields);
  const request = validate(requestFields, raw, '');
  if (raw.previous_response_id) {
    throw invalidField(
      'previous_response_id',
      'is not supported, since Switchboard stores nothing; send the whole history',
    );
  }
  // After a switch away from a lite model, its declarations stay in the input beside the real ones.
  const declared = request.tools?.length ? [topLevelTools(request.tools)] : history.declared.toReversed();
  return {
    slug: request.model,
    stream: request.stream ?? false,
    history,
    instructions: request.instructions ?? undefined,
    items: history.items,
    tools: mergeTools([...declared, ...history.found]),
    toolChoice: parseToolChoice(raw.tool_choice),
    parallelToolCalls: request.parallel_tool_calls ?? undefined,
    webSearch: declared.find((set) => set.webSearch)?.webSearch,
    effort: parseEffort(history.effort ?? request.reasoning?.effort),
    output: parseOutput(request.text?.format),
    maxOutputTokens: request.max_output_tokens ?? undefined,
    interactive: headers?.isInteractive,
    descriptions: history.descriptions,
    notices: history.notices,
    raw,
  };
}

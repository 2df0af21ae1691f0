import { cached } from '../core/cached.ts';
import type { Call, Tool } from '../core/conversation/index.ts';
import type { ToolNames } from '../core/conversation/tool-names.ts';
import { digest } from '../core/digest.ts';
import { isObject, type JsonObject, tryParseJson } from '../core/json.ts';
import { parameterSchema } from './schema.ts';

/** One of Codex's tools, for a provider that has only functions. */
export interface FunctionTool {
  name: string;
  description: string;
  parameters: JsonObject;
}

const TEXT_PARAMETER = {
  type: 'object',
  properties: { input: { type: 'string', description: "The tool's whole input, as plain text." } },
  required: ['input'],
  additionalProperties: false,
};

function describeCustom({ description, grammar }: Tool): string {
  // Codex tells models not to use JSON for these, which no longer holds.
  const lines = [
    description.replace(/ ?This is a FREEFORM tool[^.]{0,200}\./, ''),
    'Pass the text as the `input` argument.',
  ];
  if (grammar) lines.push(`It must follow this grammar:\n${grammar}`);
  return lines.join('\n').trim();
}

/** Builds an adapter's tool list, once for as long as a thread's tools stay the same. */
export const declareWith = <Declaration>(declare: (tool: FunctionTool) => Declaration) =>
  cached((names: ToolNames) =>
    names.tools.map((tool) =>
      declare({
        name: names.nameOf(tool),
        description: tool.kind === 'custom' ? describeCustom(tool) : tool.description,
        parameters: tool.kind === 'custom' ? TEXT_PARAMETER : parameterSchema(tool.parameters),
      }),
    ),
  );

function parsedArguments(call: Call): JsonObject | undefined {
  const values = call.kind === 'custom' ? undefined : tryParseJson(call.input || '{}');
  return isObject(values) ? values : undefined;
}

/** A past call's arguments. Codex replays malformed ones unchanged, and providers refuse those, so they become text. */
export const argumentsObject = (call: Call): JsonObject => parsedArguments(call) ?? { input: call.input };

export const argumentsText = (call: Call): string =>
  parsedArguments(call) ? call.input || '{}' : JSON.stringify({ input: call.input });

/** The id itself when the provider would take it, else one that stands for it on every turn. */
export const legalCallId = (id: string, legal = /^[\w-]{1,64}$/): string =>
  legal.test(id) ? id : `call_${digest(id, 24)}`;

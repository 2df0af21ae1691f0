import type { Call, Tool } from '../../core/conversation.ts';
import type { CallEvent } from '../../core/events.ts';
import { newId } from '../../core/ids.ts';
import { asObject, isObject, type JsonObject, tryParseJson } from '../../core/json.ts';
import { MB } from '../../core/limits.ts';

const WHOLE_PATCH = /^\*\*\* Begin Patch[\s\S]*\*\*\* End Patch\s*$/;
const ESCAPE_QUOTE_OR_WHOLE_FLOAT = /\\.|"|(?<![\d.])(\d+)\.0+(?![\deE])/g;

/**
 * The call that Codex is to run, or `undefined` when it is nameless or its arguments are not whole.
 * A tool that Codex never declared goes through by name: Codex tells the model, which tries again.
 */
export function wholeCall(event: CallEvent, tool: Tool | undefined): Call | undefined {
  const input = inputOf(objectText(event.arguments), tool);
  if (!event.name || input === undefined) return undefined;
  const id = event.id || newId('call');
  const { kind = 'function', name = event.name, namespace } = tool ?? {};
  return { type: 'call', kind, id, issuedId: id, name, namespace, input };
}

function inputOf(text: string, tool?: Tool): string | undefined {
  const values = tryParseJson(text);
  if (tool?.kind === 'custom') {
    const input = customInput(text, values);
    return input !== undefined && tool.name === 'apply_patch' ? cleanPatch(input) : input;
  }
  if (values === undefined) return undefined;
  return isObject(values) ? repairArguments(text, values, tool) : text;
}

/** No arguments mean `{}`, and an object that was encoded twice means that object. */
function objectText(text: string): string {
  if (['', 'null'].includes(text.trim())) return '{}';
  const inner = text.startsWith('"{') && tryParseJson(text);
  return typeof inner === 'string' && isObject(tryParseJson(inner)) ? inner : text;
}

function customInput(text: string, values: unknown): string | undefined {
  if (values === undefined) return WHOLE_PATCH.test(cleanPatch(text)) ? text : undefined;
  if (!isObject(values)) return typeof values === 'string' ? values : text;
  const [only, ...others] = Object.values(values);
  const input = values.input ?? (others.length === 0 ? only : undefined);
  // Anything else goes to the tool as it is, whose complaint tells the model what to change.
  return typeof input === 'string' ? input : text;
}

/** Undoes the two decorations that models add to a patch and Codex rejects. The lines between are never touched. */
function cleanPatch(input: string): string {
  const bare = /^```[\w-]*\r?\n([\s\S]*)\n```$/.exec(input.trim())?.[1] ?? input;
  return bare
    .replace(/^(\*\*\* Begin Patch) \*\*\*(?=\r?\n)/, '$1')
    .replace(/(\n\*\*\* End Patch) \*\*\*(\s*)$/, '$1$2');
}

/** Mends only what has one possible meaning: `1000.0` for 1000, and `"5"` or `"[1]"` where no string is allowed. */
function repairArguments(text: string, values: JsonObject, tool?: Tool): string {
  const fields = asObject(tool?.parameters?.properties);
  const mended: JsonObject = {};
  for (const [name, value] of Object.entries(values)) {
    const wanted = asObject(fields[name]).type;
    if (typeof value !== 'string' || wanted === undefined || wanted === 'string') continue;
    const meant = tryParseJson(value);
    if (isOfType(meant, wanted)) mended[name] = meant;
  }
  // Writing the values out again would round a long integer.
  if (Object.keys(mended).length > 0 && !/\d{16}/.test(text)) return JSON.stringify({ ...values, ...mended });
  if (!/\d\.0/.test(text) || text.length > MB) return text;
  let inString = false;
  return text.replace(ESCAPE_QUOTE_OR_WHOLE_FLOAT, (token, whole) => {
    if (token === '"') inString = !inString;
    return inString ? token : (whole ?? token);
  });
}

function isOfType(value: unknown, type: unknown): boolean {
  if (type === 'integer') return Number.isInteger(value);
  if (type === 'array') return Array.isArray(value);
  return type === 'object' ? isObject(value) : typeof value === type;
}

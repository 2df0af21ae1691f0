import type { CallContext } from '../../../core/call.ts';
import type { Tool } from '../../../core/conversation/index.ts';
import { tryParseJson } from '../../../core/json.ts';
import { objectText } from './syntax.ts';
import { conformingText } from './values.ts';

const WHOLE_PATCH = /^\s*(```\w*\s+)?\*\*\* Begin Patch[\s\S]*\*\*\* End Patch[\s*`]*$/;

/** Lists repairs in the request's entry. Their names are ours, so they repeat nothing of the thread. */
export function reportMended({ notify }: CallContext, repairs: string[]): void {
  for (const repair of repairs) notify?.(`Mended: ${repair}.`);
}

/**
 * The input that Codex is to be given for a function call's arguments, or `undefined` when they are not whole.
 * The names of the repairs that it took are added to `mended`.
 */
export function mendArguments(given: string, tool: Tool | undefined, mended: string[]): string | undefined {
  const text = objectText(given, mended);
  if (tool?.kind === 'custom') return freeText(given, text);
  if (text !== undefined) return conformingText(text, tool?.parameters ?? {}, mended);
  // Codex tells the model that it wants an object.
  return tryParseJson(given) === undefined ? undefined : given;
}

/** A custom tool is offered as a function whose one argument is `input`. */
function freeText(given: string, text: string | undefined): string | undefined {
  if (text === undefined) {
    const value = tryParseJson(given);
    if (typeof value === 'string') return value;
    return value !== undefined || WHOLE_PATCH.test(given) ? given : undefined;
  }
  const values = JSON.parse(text);
  const [only, ...others] = Object.values(values);
  const input = values.input ?? (others.length === 0 ? only : undefined);
  // Anything else goes to the tool as it is, whose complaint tells the model what to change.
  return typeof input === 'string' ? input : text;
}

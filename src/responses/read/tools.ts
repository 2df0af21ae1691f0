import * as z from 'zod/mini';
import { TOOL_SEARCH, type Tool, type WebSearch } from '../../core/conversation/index.ts';
import type { JsonObject } from '../../core/json.ts';
import { jsonObject, list, optionalText, validate } from './validate.ts';

export interface ToolSet {
  tools: Tool[];
  webSearch?: WebSearch;
}

const name = z.string().check(z.refine((text) => text !== '', 'a name'));
const typed = z.object({ type: z.string() });
const callable = { description: optionalText, parameters: z.nullish(jsonObject) };
const functionTool = z.object({ name, ...callable });
const searchTool = z.object(callable);
const customTool = z.object({
  name,
  description: optionalText,
  format: z.nullish(z.object({ definition: optionalText })),
});
const namespaceTool = z.object({ name, tools: list });
const webSearchTool = z.object({ filters: z.nullish(z.object({ allowed_domains: z.nullish(z.array(z.string())) })) });

/** Lite requests keep their plain tools in this namespace, but take calls to them without it. */
export const realNamespace = (namespace?: string | null): string | undefined =>
  namespace && namespace !== 'functions' ? namespace : undefined;

type ToolReader = (raw: unknown, path: string, namespace?: string) => Tool[];

const READERS = new Map(
  Object.entries<ToolReader>({
    function(raw, path, namespace) {
      const { name, description, parameters } = validate(functionTool, raw, path);
      return [
        { kind: 'function', namespace, name, description: description ?? '', parameters: parameters ?? undefined },
      ];
    },
    custom(raw, path, namespace) {
      const { name, description, format } = validate(customTool, raw, path);
      return [
        { kind: 'custom', namespace, name, description: description ?? '', grammar: format?.definition ?? undefined },
      ];
    },
    tool_search(raw, path) {
      const { description, parameters } = validate(searchTool, raw, path);
      return [
        { kind: TOOL_SEARCH, name: TOOL_SEARCH, description: description ?? '', parameters: parameters ?? undefined },
      ];
    },
    namespace(raw, path) {
      const group = validate(namespaceTool, raw, path);
      return parseTools(group.tools, `${path}.tools`, realNamespace(group.name)).tools;
    },
  }),
);

/** Flattens tool declarations. Hosted tools other than search are left to the passthrough adapters. */
export function parseTools(declarations: unknown[], path: string, namespace?: string): ToolSet {
  const set: ToolSet = { tools: [] };
  for (const [index, raw] of declarations.entries()) {
    const at = `${path}[${index}]`;
    const { type } = validate(typed, raw, at);
    for (const tool of READERS.get(type)?.(raw, at, namespace) ?? []) set.tools.push(tool);
    if (!type.startsWith('web_search')) continue;
    const domains = validate(webSearchTool, raw, at).filters?.allowed_domains;
    set.webSearch = { allowedDomains: domains?.length ? domains : undefined, raw: raw as JsonObject };
  }
  return set;
}

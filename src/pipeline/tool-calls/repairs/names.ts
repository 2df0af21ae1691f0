import type { Tool } from '../../../core/conversation/index.ts';
import type { ToolNames } from '../../../core/conversation/tool-names.ts';

const MAX_LENGTH = 300;

/** Letters and digits alone, so that `execCommand` and `exec-command` compare equal to `exec_command`. */
export const spelling = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase();

function respelled(name: string, names: ToolNames): string {
  const meant = names.tools.filter((tool) => [tool.name, names.nameOf(tool)].map(spelling).includes(spelling(name)));
  return meant.length === 1 && meant[0] ? names.nameOf(meant[0]) : name;
}

/** Applied in order, until the name is an offered tool's. */
export const NAME_REPAIRS: [name: string, mend: (name: string, names: ToolNames) => string][] = [
  // gpt-oss on vLLM: `exec_command<|channel|>commentary`.
  ['token in a tool name', (name) => name.replace(/^\s*(<[^<>]*>\s*)+|<[\s\S]*/g, '')],
  // Kimi: `functions.exec_command:0`.
  ['decorated tool name', (name) => name.replace(/^[\s"'`]+|(:\d+|\(\))?[\s"'`]*$/g, '')],
  // Gemini: `default_api:exec_command`. Any other prefix may name a server whose tool is not on offer.
  [
    'prefixed tool name',
    (name) => name.replace(/^(to=)?(default|default_api|functions?|tools?|call)(\.|:+|\/|=|__)/, ''),
  ],
  ['doubled tool name', (name) => name.replace(/^(.+?)\1+$/, '$1')],
  ['respelled tool name', respelled],
];

/** The offered tool that a name can only mean. */
export function findTool(given: string, names: ToolNames, mended: string[] = []): Tool | undefined {
  let name = given;
  let tool = names.find(name);
  const used: string[] = [];
  for (const [repair, mend] of NAME_REPAIRS) {
    if (tool || name.length > MAX_LENGTH) break;
    const before = name;
    name = mend(name, names);
    if (name !== before) used.push(repair);
    tool = names.find(name);
  }
  if (tool) mended.push(...used);
  return tool;
}

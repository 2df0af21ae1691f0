import { asObject, asText, isObject, tryParseJson } from '../../../core/json.ts';
import { readLiteral } from '../repairs/literal.ts';

export interface WrittenCall {
  name: string;
  arguments: string;
}

/** Reads the calls that `text` starts with, and gives what is left. */
type Format = (text: string) => { calls: WrittenCall[]; rest: string } | undefined;

/** A tag or token that only opens, parts or closes calls, in any family's spelling. */
export const WRAPPER =
  /^\s*(?:<[/|｜]*(?:DSML[|｜]|\w+:|longcat_)?(?:tool|function)[_▁]?calls?[\w▁]*[|｜]?>|<\|(?:python_tag|eom_id|eot_id|call|im_end)\|>|<\|start\|>assistant|<｜end▁of▁sentence｜>|\[TOOL_CALLS\])/i;

/** How each family's markup begins. */
export const OPENERS = [
  ...['<tool_call>', '<tool_calls>', '<function_calls>', '<function=', '<invoke name=', '<TOOLCALL>', '[TOOL_CALLS]'],
  ...['<｜DSML｜', '<|DSML|', '<｜tool▁call', '<|tool_call', '<|python_tag|>', '<minimax:tool_call>'],
  ...[
    '<seed:tool_call>',
    '<longcat_tool_call>',
    '<|start|>assistant to=',
    '<|start|>assistant<|channel|>commentary to=',
  ],
  ...['<|channel|>commentary to=', '<|channel|>analysis to='],
];

/** A name in `head`, then its arguments as one literal, then `tail`. */
const named =
  (head: RegExp, tail = /^/): Format =>
  (text) => {
    const [opening, name] = head.exec(text) ?? [];
    const literal = opening && readLiteral(text, opening.length);
    const closing = literal && tail.exec(text.slice(literal.end));
    if (!name || !literal || !closing || !isObject(tryParseJson(literal.json))) return undefined;
    return { calls: [{ name, arguments: literal.json }], rest: text.slice(literal.end + closing[0].length) };
  };

/** A name in `head`, then a tag for each argument, then `tail`. The tool's schema says later which are not strings. */
const tagged =
  (head: RegExp, parameter: RegExp, tail: RegExp): Format =>
  (text) => {
    const [opening = '', name] = head.exec(text) ?? [];
    const fields = new Map<string, string>();
    let rest = text.slice(opening.length);
    for (let match = name && parameter.exec(rest); match; match = parameter.exec(rest)) {
      const { key = '', value = '', json } = match.groups ?? {};
      // A value that holds the start of another has lost its own end.
      if (fields.has(key) || /<\S{0,8}(parameter[= ]|arg_key>)/.test(value)) return undefined;
      fields.set(key, json && tryParseJson(value) !== undefined ? value : JSON.stringify(value));
      rest = rest.slice(match[0].length);
    }
    const closing = tail.exec(rest);
    if (!name || !closing) return undefined;
    const members = [...fields].map(([key, value]) => `${JSON.stringify(key)}:${value}`);
    return { calls: [{ name, arguments: `{${members.join(',')}}` }], rest: rest.slice(closing[0].length) };
  };

const json: Format = (text) => {
  const literal = readLiteral(text);
  // Writing it out again would round a long integer.
  if (!literal || /[:,[]-?\d{16,}[,\]}]/.test(literal.json)) return undefined;
  const calls = [tryParseJson(literal.json)].flat().map((entry) => {
    const call = asObject(isObject(asObject(entry).function) ? asObject(entry).function : entry);
    const values = call.arguments ?? call.parameters ?? call.args ?? call.input;
    const isBare = Object.keys(call).length === 1;
    const given = isObject(values) || isBare ? JSON.stringify(values ?? {}) : asText(values);
    return { name: given && asText(call.name ?? call.tool), arguments: given };
  });
  return calls.every(({ name }) => name) ? { calls, rest: text.slice(literal.end) } : undefined;
};

const pythonCall = named(/^[[,]\s*([\w.-]+)(?=\()/, /^\s*/);

const python: Format = (text) => {
  const calls: WrittenCall[] = [];
  for (let read = pythonCall(text); read; read = pythonCall(read.rest)) {
    calls.push(...read.calls);
    if (read.rest.startsWith(']')) return { calls, rest: read.rest.slice(1) };
  }
  return undefined;
};

export const FORMATS: [families: string, read: Format][] = [
  [
    'DeepSeek V3.2 and V4, MiniMax',
    tagged(
      /^<(?:[|｜]DSML[|｜])?invoke name="([^"\n]+)">/,
      /^\s*<(?:[|｜]DSML[|｜])?parameter name="(?<key>[^"]+)"(?: string="(?:true|(?<json>false))")?>(?<value>[\s\S]*?)<\/(?:[|｜]DSML[|｜])?parameter>/,
      /^\s*<\/(?:[|｜]DSML[|｜])?invoke>/,
    ),
  ],
  [
    'Qwen3 Coder, Nemotron, Seed',
    tagged(
      /^<function=([^>\n]+)>/,
      /^\s*<parameter=(?<key>[^>\n]+)>\n?(?<value>[\s\S]*?)\n?<\/parameter>/,
      /^\s*<\/function>/,
    ),
  ],
  [
    'GLM, LongCat',
    tagged(
      /^([\w.-]+)/,
      /^\s*<\w*arg_key>(?<key>[^<]+)<\/\w*arg_key>\s*<\w*arg_value>(?<value>[\s\S]*?)<\/\w*arg_value>/,
      /^\s*<\/\w*tool_call>/,
    ),
  ],
  ['Llama 3.1', named(/^<function=([^>\n]+)>/, /^\s*<\/function>/)],
  ['Kimi', named(/^([\w.:-]+)\s*<\|tool_call_argument_begin\|>/)],
  ['DeepSeek V3 and R1', named(/^function<｜tool▁sep｜>([\w.-]+)\s*```json/, /^\s*```/)],
  ['DeepSeek V3.1', named(/^([\w.-]+)<｜tool▁sep｜>/)],
  ['Mistral', named(/^([\w.-]+)(?:\[CALL_ID\]\w+)?(?:\[ARGS\]|(?=\{))/)],
  ['gpt-oss', named(/^(?:<\|channel\|>\w+ )?to=([\w.-]+)[^{]{0,80}<\|message\|>/)],
  ['Gemma 4', named(/^call:([\w.-]+)(?=\{)/)],
  ['Hermes, Qwen, Granite, Llama', json],
  ['Llama 4, LFM', python],
];

const readFirst: Format = (text) => {
  const wrapper = WRAPPER.exec(text)?.[0];
  if (wrapper) return { calls: [], rest: text.slice(wrapper.length) };
  for (const [, format] of FORMATS) {
    const read = format(text);
    if (read) return read;
  }
  return undefined;
};

/** The calls that the text consists of. `undefined` when one is not whole, or anything else follows. */
export function parseCalls(markup: string): WrittenCall[] | undefined {
  const calls: WrittenCall[] = [];
  for (let rest = markup.trim(); rest; ) {
    const read = readFirst(rest);
    if (!read) return undefined;
    calls.push(...read.calls);
    rest = read.rest.trimStart();
  }
  return calls.length > 0 ? calls : undefined;
}

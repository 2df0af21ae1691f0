import { asObject, asText, isObject, tryParseJson } from '../../../core/json.ts';
import { readLiteral } from '../repairs/literal.ts';

export interface WrittenCall {
  name: string;
  arguments: string;
}

/** Reads the calls that `text` starts with, and gives what is left. */
type Format = (text: string) => { calls: WrittenCall[]; rest: string } | undefined;

/** DeepSeek's mark inside a tag. Its bars come single or doubled, in three shapes. */
const DSML_BARS = ['｜', '｜｜', '|', '||', '‖'];
const DSML = `(?:[|｜‖]{1,2}DSML[|｜‖]{1,2} ?)?`;

/** Tags and tokens that only open, part or close calls. */
const WRAPPERS = [
  String.raw`<[/|｜]*${DSML}(?:\w+:|longcat_)?(?:(?:tool|function)[_▁]?calls?[\w▁]*|tool_use|tools|(?<= )calls)[|｜]?>`,
  String.raw`<\|(?:python_tag|eom_id|eot_id|call|im_end|(?:start|end)_action|action_(?:start|end)|plugin)\|>`,
  String.raw`<\|start\|>assistant|<｜end▁of▁sentence｜>|\[(?:TOOL_CALLS|(?:END_)?TOOL_REQUEST)\]`,
];
export const WRAPPER = new RegExp(String.raw`^\s*(?:${WRAPPERS.join('|')})`, 'i');

/** How each family's markup begins. */
// biome-ignore format: grouped by kind
export const OPENERS = [
  '<tool_call>', '<tool_calls>', '<tool_use>', '<function_call>', '<function_calls>', '<function=', '<invoke name=',
  '<TOOLCALL>', '[TOOL_CALLS]', '[TOOL_REQUEST]', '<minimax:tool_call>', '<seed:tool_call>', '<longcat_tool_call>',
  '<｜tool▁call', '<|tool_call', '<|python_tag|>', '<|START_ACTION|>', '<|action_start|>',
  ...DSML_BARS.map((bars) => `<${bars}DSML${bars}`),
  '<|start|>assistant to=', '<|start|>assistant<|channel|>commentary to=', '<|channel|>commentary to=', '<|channel|>analysis to=',
  // The middle of a call whose first token the server took. It cannot be run, but the model can be asked again.
  '<arg_key>', '[ARGS]{', '<|message|>{', '<|tools_prefix|>', '<start_function_call>',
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
      if (fields.has(key) || /<(\S{0,8}|\S{6,8} )(parameter[= ]|arg_key>)/.test(value)) return undefined;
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
  const value = tryParseJson(literal.json);
  const calls = [asObject(value).tool_calls ?? value].flat().map((entry) => {
    const call = asObject(isObject(asObject(entry).function) ? asObject(entry).function : entry);
    const values = call.arguments ?? call.parameters ?? call.args ?? call.input;
    const isBare = Object.keys(call).length === 1;
    const given = isObject(values) || isBare ? JSON.stringify(values ?? {}) : asText(values);
    return { name: given && asText(call.name ?? call.tool ?? call.tool_name ?? call.function), arguments: given };
  });
  return calls.length > 0 && calls.every(({ name }) => name) ? { calls, rest: text.slice(literal.end) } : undefined;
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
      new RegExp(String.raw`^<${DSML}invoke name="([^"\n]+)">`),
      new RegExp(
        String.raw`^\s*<${DSML}parameter name="(?<key>[^"]+)"(?: string="(?:true|(?<json>false))")?>(?<value>[\s\S]*?)</${DSML}parameter>`,
      ),
      new RegExp(String.raw`^\s*</${DSML}invoke>`),
    ),
  ],
  [
    'Qwen3 Coder, Nemotron, Seed',
    tagged(
      /^<function=([^>\n]+)>/,
      /^\s*<parameter=(?<key>[^>\n]+)>(?:\r?\n)?(?<value>[\s\S]*?)(?:\r?\n)?<\/parameter>/,
      /^\s*<\/function>/,
    ),
  ],
  [
    'GLM, LongCat, Hunyuan',
    tagged(
      /^([\w.-]+)(?:<tool_sep>)?/,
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
  ['OLMo', named(/^([\w.-]+)(?=\()/)],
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
    rest = read.rest.replace(/^\s*;?\s*/, '');
  }
  return calls.length > 0 ? calls : undefined;
}

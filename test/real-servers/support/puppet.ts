// A one-layer model with no trained weights, which real servers run through their real templates and parsers.
// A chain of bigrams speaks whole strings, and one uniform attention head counts marker words to choose the chain.
import { readFileSync } from 'node:fs';
import { encodeGguf } from './gguf.ts';

/** A marker, the word that cancels one use of it, and the call that it brings. Earlier ones go first. */
const ACTIONS = [
  ['@EXEC', 'EXEC_42', 'exec_command', { cmd: 'echo EXEC_$((6*7))' }],
  [
    '@PATCH',
    'PATCH_OK',
    'apply_patch',
    { input: '*** Begin Patch\n*** Add File: hello.txt\n+PATCH_OK "é"\n*** End Patch' },
  ],
  ['@EDIT', 'EDIT_OK', 'edit_file', { path: 'notes.txt', old_string: 'draft', new_string: 'EDIT_OK' }],
  ['@WAIT', 'WAIT_OK', 'exec_command', { cmd: 'sleep 60; : WAIT_OK' }],
  ['@READ', 'READ_OK', 'exec_command', { cmd: 'sh read.sh' }],
  ['Call the ping tool', 'PING_OK', 'ping', { word: 'hello' }],
];
/** With nothing left to call, its answer tells whether this word reached it. So does its summary. */
const TASK = '@TASK';
/** In Codex's words, and in the gateway's for a thread that it summarises in parts. */
const ASKS_FOR_SUMMARY = ['CONTEXT CHECKPOINT COMPACTION', 'End of the record'];
export const ANSWER = 'All done. SAW_TASK';
/** Codex keeps the user's words through a compaction, so the summary says which of them are dealt with. */
export const SUMMARY = 'In short. KEPT_TASK EXEC_42 PATCH_OK EDIT_OK WAIT_OK';

export const STRICT_TEMPLATE = readFileSync(new URL('strict-template.jinja', import.meta.url), 'utf8');

const each = (args, write) => Object.entries(args).map(write).join('');
const xmlCall = (name, args) =>
  `<tool_call>\n<function=${name}>\n${each(args, ([key, value]) => `<parameter=${key}>\n${value}\n</parameter>\n`)}</function>\n</tool_call>`;

/** How each family of models thinks, calls a tool and answers. */
const FORMATS = {
  hermes: {
    think: (text) => `<think>\n${text}\n</think>\n\n`,
    call: (name, args) => `<tool_call>\n{"name": "${name}", "arguments": ${JSON.stringify(args)}}\n</tool_call>`,
  },
  qwen35: { think: (text) => `${text}\n</think>\n\n`, call: xmlCall },
  coder: { think: () => '', call: xmlCall },
  mistral: { think: () => '', call: (name, args) => `[TOOL_CALLS]${name}[ARGS]${JSON.stringify(args)}` },
  mistral32: {
    think: () => '',
    call: (name, args) => `[TOOL_CALLS]${name}[CALL_ID]a1b2c3d4${name.length % 10}[ARGS]${JSON.stringify(args)}`,
  },
  harmony: {
    think: (text) => `<|channel|>analysis<|message|>${text}<|end|><|start|>assistant`,
    call: (name, args) =>
      `<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${JSON.stringify(args)}`,
    say: (text) => `<|channel|>final<|message|>${text}`,
  },
  glm: {
    think: (text) => `${text}</think>`,
    call: (name, args) =>
      `<tool_call>${name}${each(args, ([key, value]) => `<arg_key>${key}</arg_key><arg_value>${value}</arg_value>`)}</tool_call>`,
  },
  gemma4: {
    think: (text) => `<|channel>thought\n${text}<channel|>`,
    call: (name, args) =>
      `<|tool_call>call:${name}{${Object.entries(args).map(([key, value]) => `${key}:<|"|>${value}<|"|>`)}}<tool_call|>`,
  },
  llama3: { think: () => '', call: (name, args) => `{"name": "${name}", "parameters": ${JSON.stringify(args)}}` },
};

const WIDTH = 64;
const [NORMAL, CONTROL, USER_DEFINED] = [1, 3, 4];
/** Dimension 0 says "start a reply". Then come the markers, their means over the prompt, and the chains' states. */
const MARKERS = ACTIONS.length + 2;

let unprintable = 256;
const GLYPHS = Array.from({ length: 256 }, (_, byte) =>
  String.fromCodePoint((byte > 32 && byte < 127) || (byte > 160 && byte !== 173) ? byte : unprintable++),
);
const spell = (text) => [...Buffer.from(text)].map((byte) => GLYPHS[byte]).join('');

/**
 * Bytes, and runs of up to three common letters: about two characters to a token. For true counts, PUPPET_VOCAB names
 * a folder with GPT-2's encoder.json and vocab.bpe.
 */
function vocabulary(folder = process.env.PUPPET_VOCAB) {
  if (folder) {
    const ids = JSON.parse(readFileSync(`${folder}/encoder.json`, 'utf8'));
    const merges = readFileSync(`${folder}/vocab.bpe`, 'utf8').trim().split('\n').slice(1);
    return { tokens: Object.keys(ids).sort((a, b) => ids[a] - ids[b]), merges };
  }
  const letters = [...'etaoinsrlcdhumpfgwybv'];
  const extend = (heads) => heads.flatMap((head) => letters.map((letter) => [head, letter]));
  const pairs = extend([GLYPHS[32], ...letters]);
  const merges = [...pairs, ...extend(pairs.map((pair) => pair.join('')))];
  return {
    tokens: [...GLYPHS, ...merges.map((merge) => merge.join(''))],
    merges: merges.map((merge) => merge.join(' ')),
  };
}

/** The tokens, and the cells of the embedding and the output head as `[token, dimension, value]`. */
function script({ think, call, say = (text) => text }) {
  const { tokens, merges } = vocabulary();
  const types = tokens.map(() => NORMAL);
  const embedding = tokens.map((_, token) => [token, 0, 1]);
  const head = [];
  function add(text, type) {
    types.push(type);
    embedding.push([tokens.length, 0, 1]);
    return tokens.push(text) - 1;
  }
  const [bos, eos] = [add('<s>', CONTROL), add('<|im_end|>', CONTROL)];
  let state = 1 + 2 * MARKERS;
  const chain = (...pieces) =>
    pieces.filter(Boolean).reduceRight((next, piece) => {
      const token = add(spell(piece), NORMAL);
      embedding.push([token, 0, 0], [token, state, 1]);
      head.push([next, state++, 1e6]);
      return token;
    }, eos);
  const listen = (marker, word, sign = 1) => embedding.push([add(word, USER_DEFINED), 1 + marker, sign]);
  const prefer = (token, marker, weight) => head.push([token, 1 + MARKERS + marker, weight]);

  for (const [marker, [word, cancel, name, args]] of ACTIONS.entries()) {
    // A call comes in two pieces, parted inside its last argument.
    const whole = call(name, args);
    const middle = whole.lastIndexOf(Object.values(args).at(-1).slice(0, 4)) + 3;
    listen(marker, word);
    listen(marker, cancel, -1);
    prefer(
      chain(think(`I will do step ${marker}.`), whole.slice(0, middle), whole.slice(middle)),
      marker,
      1e6 / 1.5 ** marker,
    );
  }
  const [task, summary] = [MARKERS - 2, MARKERS - 1];
  listen(task, TASK);
  for (const words of ASKS_FOR_SUMMARY) listen(summary, words);
  prefer(chain(think('I saw the task.'), say(ANSWER)), task, 5e4);
  head.push([chain(think('Nothing is left.'), say('All done.')), 0, 4]);
  const [kept, lost] = [chain(think('I sum up the task.'), say(SUMMARY)), chain(think('I sum up.'), say('In short.'))];
  prefer(kept, summary, 1e7);
  prefer(kept, task, 4e4);
  prefer(lost, summary, 1e7);
  head.push([lost, 0, 2]);
  return { tokens, types, merges, bos, eos, embedding, head };
}

function matrix(rows, cells = []) {
  const values = new Float32Array(rows * WIDTH);
  for (const [row, column, value] of cells) values[row * WIDTH + column] = value;
  return values;
}

/** The model as a GGUF file. `context` is the size that it claims to be trained for. */
export function puppet({ format = 'hermes', template = STRICT_TEMPLATE, context = 131_072 } = {}) {
  const { tokens, types, merges, bos, eos, embedding, head } = script(FORMATS[format]);
  const ones = new Float32Array(WIDTH).fill(1);
  const markers = Array.from({ length: MARKERS }, (_, marker) => 1 + marker);
  const inBlock = (value, ...names) => Object.fromEntries(names.map((name) => [`blk.0.${name}`, value]));
  const tensors = {
    token_embd: matrix(tokens.length, embedding),
    output_norm: ones,
    output: matrix(tokens.length, head),
    ...inBlock(ones, 'attn_norm', 'attn_q_norm', 'attn_k_norm', 'ffn_norm'),
    ...inBlock(matrix(WIDTH), 'attn_q', 'attn_k', 'ffn_gate', 'ffn_up', 'ffn_down'),
    'blk.0.attn_v': matrix(
      WIDTH,
      markers.map((at) => [at, at, 1]),
    ),
    'blk.0.attn_output': matrix(
      WIDTH,
      markers.map((at) => [at + MARKERS, at, 1]),
    ),
  };
  const metadata = {
    'general.architecture': 'qwen3',
    'general.name': `puppet-${format}`,
    'general.file_type': 0,
    'qwen3.context_length': context,
    'qwen3.embedding_length': WIDTH,
    'qwen3.block_count': 1,
    'qwen3.feed_forward_length': WIDTH,
    'qwen3.attention.head_count': 1,
    'qwen3.attention.head_count_kv': 1,
    'qwen3.attention.key_length': WIDTH,
    'qwen3.attention.value_length': WIDTH,
    'qwen3.attention.layer_norm_rms_epsilon': 1e-6,
    // Not whole, so that it is written as a float.
    'qwen3.rope.freq_base': 10_000.5,
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': 'qwen2',
    'tokenizer.ggml.tokens': tokens,
    'tokenizer.ggml.token_type': types,
    'tokenizer.ggml.merges': merges,
    'tokenizer.ggml.bos_token_id': bos,
    'tokenizer.ggml.eos_token_id': eos,
    'tokenizer.ggml.add_bos_token': false,
    'tokenizer.chat_template': template,
  };
  return encodeGguf(metadata, tensors, WIDTH);
}

// Requests and replies that grow with `n`. Most are below every limit, but shaped to expose work that is not linear.
import { sealEnvelope } from '../../src/responses/envelope.ts';
import { sse } from '../support/mocks/dialect.ts';
import {
  assistant,
  call,
  developer,
  environment,
  functionTool,
  image,
  PATCH_TOOL,
  png,
  result,
  user,
} from '../support/requests.ts';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index)).flat();
const fill = (unit, length) => unit.repeat(Math.ceil(length / unit.length));
const named = (count, prefix, make) => Object.fromEntries(times(count, (index) => [[prefix + index, make(index)]]));
const carrying = (envelope) => ({ type: 'reasoning', summary: [], encrypted_content: sealEnvelope(envelope) });
const withSchema = (schema) => ({ tools: [functionTool('wide', schema)] });
const PICTURE = image(png());
const SOURCE_LINE = '  const naïve = parse("value", index + 1); // as in the file\n';

/** Tool calls with `length` bytes of output each. */
export const workHistory = (items, length) =>
  times(items / 2, (index) => [call(`call_${index}`), result(`call_${index}`, fill(SOURCE_LINE, length))]);

/** Fields of a request, by the number of things in it. */
export const MANY = {
  'tiny messages': (n) => ({ input: times(n / 2, () => [assistant('a'), user('b')]) }),
  'parts of one message': (n) => ({ input: [{ ...user(), content: times(n, () => user('a').content) }] }),
  'calls in one turn': (n) => ({ input: [...times(n, (i) => call(`c${i}`)), ...times(n, (i) => result(`c${i}`))] }),
  'calls with one id': (n) => ({ input: [...times(n, () => call('same')), ...times(n, () => result('same'))] }),
  'turns with one call id': (n) => ({ input: times(n, () => [call('same'), result('same')]) }),
  'interrupted turns': (n) => ({ input: times(n, () => [user('a'), carrying({ issuer: 'other', state: {} })]) }),
  'working folders': (n) => ({ input: times(n, (i) => environment(`/work/${i}`)) }),
  images: (n) => ({ input: times(n, () => user(PICTURE)) }),
  'image descriptions': (n) => ({ input: [user('a'), ...times(n, (i) => carrying({ images: { [`d${i}`]: 'a' } }))] }),
  tools: (n) => ({ tools: times(n, (i) => functionTool(`tool_${i}`)) }),
  'tool searches': (n) => ({
    input: times(n, (i) => ({ type: 'tool_search_output', call_id: `c${i}`, tools: [functionTool(`tool_${i}`)] })),
  }),
  'tool declarations in the input': (n) => ({
    input: times(n, (i) => ({ type: 'additional_tools', role: 'developer', tools: [functionTool(`tool_${i}`)] })),
  }),
  'required fields in a union': (n) => {
    const branch = { properties: named(n, 'f', () => ({})), required: times(n, (i) => `f${i}`) };
    return withSchema({ anyOf: [branch, branch] });
  },
  'chained schema references': (n) =>
    withSchema({ $ref: '#/$defs/d0', $defs: named(n, 'd', (i) => ({ $ref: `#/$defs/d${i + 1}` })) }),
};

/** Fields of a request, by its length in bytes. */
export const LONG = {
  escapes: (n) => ({ input: [user(fill('\\"\n', n / 2))] }),
  'white space': (n) => ({ input: [developer(`${fill(' ', n)}a`), user('a')] }),
  'call arguments': (n) => ({ input: [call('c', 'exec_command', { cmd: fill('"a" ', n / 2) }), result('c')] }),
  'tool description': (n) => ({ tools: [{ ...PATCH_TOOL, description: fill('This is a FREEFORM tool ', n) }] }),
  'folder name': (n) => ({ input: [environment(fill('/a&b', n))] }),
  'empty objects': (n) => withSchema({ default: times(Math.floor(n / 3), () => ({})) }),
};

const delta = (fields) => sse({ choices: [{ delta: fields }] });
const chatReply = (deltas) => `${deltas.join('')}${sse({ choices: [{ finish_reason: 'stop' }] })}data: [DONE]\n\n`;
const fragment = (name, json, fields = { index: 0 }) =>
  delta({ tool_calls: [{ ...fields, function: { name, arguments: json } }] });

/** Chat streams, by the number of their events. */
export const MANY_EVENTS = {
  'text deltas': (n) => chatReply(times(n, () => delta({ content: 'word ' }))),
  'blank deltas': (n) => chatReply([...times(n, () => delta({ content: fill('\n', 20) })), delta({ content: 'a' })]),
  'blank deltas in a think tag': (n) =>
    chatReply(['<think>a', ...times(n, () => fill('\n', 20)), '</think>a'].map((content) => delta({ content }))),
  'reasoning details': (n) =>
    chatReply([
      ...times(n, () => delta({ reasoning_details: [{ type: 'reasoning.text', index: 0, text: 'word ' }] })),
      delta({ content: 'a' }),
    ]),
  'calls without an index': (n) =>
    chatReply(times(n, (i) => fragment('exec_command', '{"cmd":"ls"}', { id: `c${i}` }))),
  'fragments, each with a new id': (n) =>
    chatReply(
      ['{"cmd":"', ...times(n, () => fill('word ', 20)), '"}'].map((json, i) =>
        fragment('exec_command', json, { index: 0, id: `c${i}` }),
      ),
    ),
};

/** Chat streams with one long event, by its length in bytes. */
export const LONG_EVENT = {
  text: (n) => chatReply([delta({ content: fill(SOURCE_LINE, n) })]),
  patch: (n) =>
    chatReply([fragment('apply_patch', JSON.stringify({ input: `*** Begin Patch\n${fill('+a\n', n)}*** End Patch` }))]),
  'escaped arguments': (n) => chatReply([fragment('exec_command', `{"cmd":"${fill('\\n', n)}","yield_time_ms":1.0}`)]),
  'padded arguments': (n) => chatReply([fragment('exec_command', `${fill(' ', n)}{"cmd":"ls"}`)]),
};

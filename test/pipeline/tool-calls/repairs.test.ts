import assert from 'node:assert/strict';
import { ToolNames } from '../../../src/core/conversation/tool-names.ts';
import { mendArguments } from '../../../src/pipeline/tool-calls/repairs/index.ts';
import { findTool, NAME_REPAIRS } from '../../../src/pipeline/tool-calls/repairs/names.ts';
import { SYNTAX_REPAIRS } from '../../../src/pipeline/tool-calls/repairs/syntax.ts';
import { OBJECT_REPAIRS, TYPE_REPAIRS } from '../../../src/pipeline/tool-calls/repairs/values.ts';
import { objectOf } from '../../support/requests.ts';

const STRING = { type: 'string' };
const properties = {
  cmd: STRING,
  yield_time_ms: { type: 'number' },
  tty: { type: 'boolean' },
  mode: { type: 'string', enum: ['use_default', 'require_escalated'] },
  steps: { type: 'array', items: objectOf({ step: STRING, order: { type: 'integer' } }, ['step']) },
  either: { anyOf: [STRING, { type: 'number' }, { type: 'null' }] },
};
const shell = { kind: 'function', name: 'exec_command', parameters: objectOf(properties, ['cmd']) };
const names = new ToolNames([
  shell,
  { kind: 'function', namespace: 'mcp__files', name: 'remove' },
  { kind: 'function', namespace: 'mcp__a', name: 'list' },
  { kind: 'function', namespace: 'mcp__b', name: 'list' },
]);
const LS = { cmd: 'ls' };

const NAMES = [
  ['token in a tool name', 'exec_command<|channel|>commentary'],
  ['decorated tool name', 'functions.exec_command:0'],
  ['decorated tool name', ' exec_command()\n'],
  ['prefixed tool name', 'default.exec_command'],
  ['prefixed tool name', 'default_api:exec_command'],
  ['doubled tool name', 'exec_commandexec_command'],
  ['respelled tool name', 'ExecCommand'],
];

const ARGUMENTS = [
  ['arguments encoded twice', JSON.stringify('{"cmd":"ls"}'), LS],
  ['arguments in a code fence', '```json\n{"cmd":"ls"}\n```', LS],
  ['empty object before the arguments', '{}{"cmd":"ls"}', LS],
  ['arguments sent twice', '{"cmd":"ls"} {"cmd":"ls"}', LS],
  ['extra closing brace', '{"cmd":"ls"}}', LS],
  ['token after the arguments', '{"cmd":"ls"}\n</tool_call>', LS],
  ['loose JSON', '{"cmd":"a\n\tb \\"c\\" \\\\"}', { cmd: 'a\n\tb "c" \\' }],
  ['loose JSON', `{'cmd': 'it\\'s "True", }', tty: True,}`, { cmd: `it's "True", }`, tty: true }],
  ['value in a string', '{"cmd":"5","yield_time_ms":"5","tty":"False"}', { cmd: '5', yield_time_ms: 5, tty: false }],
  ['value in a string', `{"steps":"[{\\"step\\":\\"1\\",\\"order\\":\\"2\\"}]"}`, { steps: [{ step: '1', order: 2 }] }],
  ['number for a string', '{"cmd":7}', { cmd: '7' }],
  ['shell and script for a command', '{"command":["bash","-lc","ls"]}', LS],
  ['list of one for a value', '{"cmd":["ls"]}', LS],
  ['object for a list of one', '{"steps":{"step":"a"}}', { steps: [{ step: 'a' }] }],
  ['wrapped arguments', '{"name":"exec_command","arguments":"{\\"cmd\\":\\"ls\\"}"}', LS],
  ['respelled argument', '{"cmd":"ls","yieldTimeMs":5}', { ...LS, yield_time_ms: 5 }],
  ["another tool's argument name", '{"command":"ls"}', LS],
  ['blank optional argument', '{"cmd":"ls","tty":null,"yield_time_ms":""}', LS],
  ['respelled choice', '{"mode":"Use default"}', { mode: 'use_default' }],
  ['decimal point in an integer', '{"cmd":"1.0","yield_time_ms":5000.0}', { cmd: '1.0', yield_time_ms: 5000 }],
];

describe('repairs of a call', () => {
  for (const [repair, name] of NAMES) {
    it(`mends a ${repair}: ${JSON.stringify(name)}`, () => {
      const mended = [];
      assert.equal(findTool(name, names, mended), shell);
      assert.deepEqual(mended, [repair]);
    });
  }

  for (const [repair, text, expected] of ARGUMENTS) {
    it(`mends ${repair}: ${JSON.stringify(text)}`, () => {
      const mended = [];
      assert.equal(mendArguments(text, shell, mended), JSON.stringify(expected));
      assert.ok(mended.includes(repair), mended.join());
    });
  }

  it('has a test for every row', () => {
    const tested = new Set([...NAMES, ...ARGUMENTS].map(([repair]) => repair));
    const rows = [...NAME_REPAIRS, ...SYNTAX_REPAIRS, ...TYPE_REPAIRS, ...OBJECT_REPAIRS];
    assert.deepEqual(
      rows.filter(([repair]) => !tested.has(repair)),
      [],
    );
  });

  it('takes no name that could mean another tool', () => {
    for (const name of ['List', 'mcp__cloud.remove', 'cloud:remove', 'exec', ''])
      assert.equal(findTool(name, names), undefined, name);
    assert.equal(findTool('mcp.b.list', names).namespace, 'mcp__b');
  });

  it('never completes arguments that were cut off, wherever the cut is', () => {
    for (const [, text] of ARGUMENTS.filter(([, text]) => /^\{[^{}]*(\{[^{}]*\}[^{}]*)?\}$/.test(text))) {
      for (let end = 1; end < text.length; end++)
        assert.equal(mendArguments(text.slice(0, end), shell, []), undefined, text.slice(0, end));
    }
  });

  it('guesses at nothing that has two meanings', () => {
    const broken = [
      '{"cmd":"ls"}{"cmd":"pwd"}',
      '{"cmd":"grep \\d"}',
      '{"cmd":"say "hi""}',
      '{"cmd": ls}',
      '{"yield_time_ms": 1 000}',
      '{"cmd":"a"},"tty":true}',
    ];
    for (const text of broken) assert.equal(mendArguments(text, shell, []), undefined, text);
  });

  it('leaves alone, to the byte, what fits or has no one meaning', () => {
    for (const text of [
      '{ "cmd" : "true", "either": "5" }',
      '{"either":null}',
      '{"cmd":["ls","pwd"]}',
      '{"cmd":"a","command":"b"}',
      '{"cmd":1.10}',
      '{"yield_time_ms":"1,000"}',
      '{"yield_time_ms":"1 000"}',
      '{"tty":"true","either":12345678901234567891}',
    ]) {
      const mended = [];
      assert.deepEqual([mendArguments(text, shell, mended), mended], [text, []]);
    }
  });
});

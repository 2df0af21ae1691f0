import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fc from 'fast-check';
import { useRig } from '../../support/rig.ts';

const SEED = Number(process.env.SWITCHBOARD_TEST_SEED ?? 14);
const CASES = 300;

/** Few enough to repeat, and chosen to look like one another or like a patch's own syntax. */
const LINES = [
  ...['', '', '}', '}', '  }', '\t}', 'x = foo(1) + 2', 'x = foo(1) + 2 ', '    return None', 'aaa', ' ', 'a\0b'],
  ...[
    '@@',
    '@@ -1 +1 @@',
    '*** End Patch',
    '*** End of File',
    '*** Update File: x',
    '+a',
    '-a',
    '--- a',
    '\\ No newline',
  ],
  ...['“quoted” – text', '"quoted" - text', 'héllo 🌍', '\u00a0', 'a\u2028b', '$& $1 $$', 'C:\\new\\dir', 'EOF'],
];
const line = fc.oneof(
  fc.constantFrom(...LINES),
  fc.nat(99).map((n) => `line ${n}`),
);
const endings = fc.constantFrom(['\n'], ['\n'], ['\n'], ['\r\n'], ['\r\n'], ['\n', '\r\n'], ['\n', '\n', '\r']);
const text = fc
  .record({
    rows: fc.array(fc.tuple(line, fc.nat(5)), { maxLength: 30, size: 'max' }),
    endings,
    copies: fc.constantFrom(1, 1, 3),
    oddity: fc.nat(9),
  })
  .map(({ rows, endings, copies, oddity }) => {
    const body = rows
      .map(([row, pick]) => row + endings[pick % endings.length])
      .join('')
      .repeat(copies);
    return [`\ufeff${body}`, `${body}last`][oddity] ?? body;
  });
const snippet = fc.array(line, { maxLength: 4 }).map((rows) => rows.join('\n'));
const edit = fc.record({ from: fc.nat(999), length: fc.integer({ min: 1, max: 70 }), to: snippet, all: fc.boolean() });
const scenario = fc.record({
  before: text,
  edits: fc.array(edit, { minLength: 1, maxLength: 2 }),
  content: fc.option(text, { freq: 2 }),
});

const isCrlf = (file) => file.includes('\r\n') && !/(^|[^\r])\n/.test(file);
const asCrlf = (piece) => piece.replace(/\r?\n/g, '\r\n');

/** The calls for one file, each with what plain replacement makes of the text before it. */
function stepsOf({ before, edits, content }, path) {
  if (content !== null) return [{ call: { name: 'write_file', args: { path, content } }, apply: () => content }];
  let draft = before;
  return edits.map(({ from, length, to, all }) => {
    const characters = [...draft];
    const cut =
      characters
        .slice(from % characters.length)
        .slice(0, length)
        .join('') || 'absent';
    const old = isCrlf(draft) ? cut.replaceAll('\r\n', '\n') : cut;
    const apply = (file) => {
      const pieces = file.split(isCrlf(file) ? asCrlf(old) : old);
      return pieces.length === 2 || (all && pieces.length > 2)
        ? pieces.join(isCrlf(file) ? asCrlf(to) : to)
        : undefined;
    };
    draft = apply(draft) ?? draft;
    return { call: { name: 'edit_file', args: { path, old_string: old, new_string: to, replace_all: all } }, apply };
  });
}

/** Checks one call against its result, and gives the text that the file must then have. */
function checked(before, { apply, call }, result) {
  const plain = apply(before);
  if (result.includes('Success. Updated')) return plain;
  const about = JSON.stringify({ seed: SEED, before, call, result });
  assert.match(result, /^Nothing was changed\. \S/, about);
  // Only the last byte and odd line endings may stand in the way of an edit with one meaning.
  const isOrdinary = plain?.endsWith('\n') && plain !== before && !/[2-9] matches/.test(result);
  assert.ok(!isOrdinary || /\r|(^|\n)\n$/.test(plain) || /\r|(^|\n)\n$/.test(before), about);
  return before;
}

describe('edits applied by real Codex', () => {
  const rig = useRig();

  for (const version of ['current', 'oldest supported']) {
    const binary = version === 'current' ? undefined : process.env.SWITCHBOARD_TEST_OLD_CODEX;
    const test = version === 'current' || binary ? it : it.skip;
    test(`equal plain replacement, or change nothing and say why, in the ${version} version`, async () => {
      const { mock, gateway } = await rig.start('chat');
      const codex = await rig.codex(gateway, { catalog: {} });
      const files = fc
        .sample(scenario, { seed: SEED, numRuns: CASES })
        .map((sample, index) => ({ ...sample, path: `f${index}.txt`, steps: stepsOf(sample, `f${index}.txt`) }))
        .sort((a, b) => a.steps.length - b.steps.length);
      await Promise.all(files.map(({ path, before }) => codex.write(path, before)));
      // Another call between them keeps one file's pair of edits from being merged with the next file's.
      const calls = files.flatMap(({ steps }) => [
        ...(steps[1] ? [{ name: 'get_goal' }] : []),
        ...steps.map(({ call }) => call),
      ]);
      mock.reply({ calls });
      const args = ['exec', '--skip-git-repo-check', 'Edit'];
      const run = binary ? spawn(binary, args, { cwd: codex.cwd, env: codex.env }) : codex.spawn(args);
      run.stdin.end();
      for (const output of [run.stdout, run.stderr]) output.resume();
      assert.deepEqual(await once(run, 'exit'), [0, null]);

      const results = mock.last.results.filter((_, index) => calls[index].args).map((result) => result.text);
      assert.ok(results.filter((result) => result.includes('Success')).length > CASES / 2);
      for (const { path, before, steps } of files) {
        const expected = steps.reduce((file, step) => checked(file, step, results.shift()), before);
        assert.equal(await codex.read(path), expected, JSON.stringify({ seed: SEED, before, steps }));
      }
    }).timeout(120_000);
  }
});

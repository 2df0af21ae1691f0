import assert from 'node:assert/strict';
import fc from 'fast-check';
import { showCommand, splitCommand } from '../../src/editor/setup/command-line.ts';

describe('a typed command', () => {
  it('is split at spaces outside quotation marks, and keeps its backslashes', () => {
    for (const [line, words] of [
      ['  gcloud auth   print-access-token ', ['gcloud', 'auth', 'print-access-token']],
      [
        String.raw`"C:\Program Files\az.cmd" --query='a | b' ""`,
        [String.raw`C:\Program Files\az.cmd`, '--query=a | b', ''],
      ],
      ['["vault", "read", "a b"]', ['vault', 'read', 'a b']],
    ]) {
      assert.deepEqual(splitCommand(line), words);
    }
  });

  it('is refused when it needs a shell, or is incomplete', () => {
    for (const line of ['az token | jq', 'a && b', 'echo $TOKEN', 'cat $(x)', 'a > b'])
      assert.throws(() => splitCommand(line), /No shell/);
    assert.throws(() => splitCommand('echo "a'), /not closed/);
    assert.throws(() => splitCommand(' '), /empty/);
  });

  it('is shown with nothing invisible, and reads back the same', () => {
    const words = fc.array(fc.oneof(fc.string(), fc.string({ unit: 'binary' })), { minLength: 1 });
    const roundTrip = fc.property(words, (command) => {
      assert.deepEqual(splitCommand(showCommand(command)), command);
      assert.doesNotMatch(showCommand(command).replaceAll(' ', ''), /[\p{C}\p{Z}]/u);
    });
    fc.assert(roundTrip, { seed: 1, examples: [[['a\u202eb\n']]] });
  });
});

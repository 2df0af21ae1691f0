import assert from 'node:assert/strict';
import { createCodex } from '../../support/codex/index.ts';
import { startGateway } from '../../support/gateway.ts';
import { startMockProvider } from '../../support/mocks/mock-provider.ts';

const CODE = 'def a():\n    return 1\n\ndef b():\n    return 1\n';
const CLASSES = 'class A:\n  def f():\n    pass\nclass B:\n  def f():\n    pass\n';
const ABC = 'a\nb\nc\n';
const ABC_EDITED = 'a\nB\nc\n';
const HUNK = '@@\n a\n-b\n+B';

// `$` stands for the file's name.
const patch = (body) => `*** Begin Patch\n${body}\n*** End Patch`;
const update = (hunks) => patch(`*** Update File: $\n${hunks}`);

/** The repair's name, the file, the patch, and the file afterwards. */
const MENDED = [
  ['unified diff', ABC, '--- a/$\n+++ b/$\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n', ABC_EDITED],
  ['unified diff', ABC, 'diff --git a/$ b/$\nindex 1..2 100644\n--- a/$\n+++ b/$\n@@ -2 +2 @@ a\n-b\n+B\n', ABC_EDITED],
  ['unified diff', null, '--- /dev/null\n+++ b/$\n@@ -0,0 +1 @@\n+new\n', 'new\n'],
  ['unified diff', ABC, '--- a/$\n+++ /dev/null\n@@ -1,3 +0,0 @@\n-a\n-b\n-c\n', null],
  ['unified diff', ABC, update(`--- a/$\n+++ b/$\n${HUNK}`), ABC_EDITED],
  ['line numbers in @@', ABC, update('@@ -7,3 +7,3 @@\n a\n-b\n+B'), ABC_EDITED],
  ['hunks out of order', ABC, update('@@\n-c\n+C\n@@\n-a\n+A'), 'A\nb\nC\n'],
  ['hunks out of order', ABC, update('@@\n-a\n+A\n b\n@@\n b\n-c\n+C'), 'A\nb\nC\n'],
  ['addition directly under @@', CODE, update('@@ def a():\n+    """A."""'), CODE.replace(':\n', ':\n    """A."""\n')],
  [
    'stacked @@ lines',
    CLASSES,
    update('@@ class B:\n@@   def f():\n-    pass\n+    go'),
    CLASSES.replace(/pass\n$/, 'go\n'),
  ],
  ['loose @@ line', CODE, update('@@ def b\n-    return 1\n+    return 2'), CODE.replace(/1\n$/, '2\n')],
  ['loose @@ line', CODE, update('@@ def a():\n def a():\n-    return 1\n+    return 2'), CODE.replace('1', '2')],
  ['decorated @@ line', CODE, update('@@ def b(): @@\n-    return 1\n+    return 2'), CODE.replace(/1\n$/, '2\n')],
  ['misplaced End of File', ABC, update(`${HUNK}\n*** End of File`), ABC_EDITED],
  ['blank line after a hunk', ABC, update('@@\n-a\n+A\n\n@@\n-c\n+C\n'), 'A\nb\nC\n'],
  ['context without its space', ABC, update('@@\na\n-b\n+B'), ABC_EDITED],
  ['byte order mark', `\ufeff${ABC}`, update('@@\n-a\n+A'), '\ufeffA\nb\nc\n'],
  ['one file named twice', ABC, update('@@\n-b\n+x\n*** Update File: $\n@@\n-x\n+B'), ABC_EDITED],
  ['one file named twice', ABC, patch('*** Delete File: $\n*** Add File: $\n+new'), 'new\n'],
  ['new lines without a plus', null, patch('*** Add File: $\n+a\n\n+b'), 'a\n\nb\n'],
  ['new lines without a plus', null, patch('*** Add File: $\na\n- b'), 'a\n- b\n'],
  ['no space before a path', ABC, patch(`*** Update File:$\n${HUNK}`), ABC_EDITED],
  ['move without a hunk', ABC, update('*** Move to: moved-$'), null],
  ['patch in a code fence', ABC, `\`\`\`diff\n${update(HUNK)}\n\`\`\``, ABC_EDITED],
  ['patch in a here-document', ABC, `apply_patch <<'EOF'\n${update(HUNK)}\nEOF`, ABC_EDITED],
  ['stars after a patch marker', ABC, update(HUNK).replaceAll('Patch', 'Patch ***'), ABC_EDITED],
  ['plus before End Patch', null, '*** Begin Patch\n*** Add File: $\n+a\n+*** End Patch', 'a\n'],
  ['several patches in one', ABC, `${update(HUNK)}\n${patch('*** Add File: other-$\n+a')}`, ABC_EDITED],
  ['blank line after Begin Patch', ABC, update(HUNK).replace('\n', '\n\n'), ABC_EDITED],
  ['repeated End Patch', ABC, `${update(HUNK)}\n*** End Patch`, ABC_EDITED],
  ['missing Begin Patch', ABC, `*** Update File: $\n${HUNK}\n*** End Patch`, ABC_EDITED],
];

/** Patches that have one meaning as they stand. */
const SOUND = [
  [
    'an anchor that picks one of two matches',
    CODE,
    update('@@ def a():\n-    return 1\n+    return 2'),
    CODE.replace('1', '2'),
  ],
  ['a hunk for each of two matches', 'x\nx\n', update('@@\n-x\n+1\n@@\n-x\n+2'), '1\n2\n'],
  ['a match at the end of the file', 'x\nx\n', update('@@\n-x\n+2\n*** End of File'), 'x\n2\n'],
  ['an addition at the end of the file', ABC, update('@@\n+d\n*** End of File'), `${ABC}d\n`],
  ['context with other indentation', '\ta\nb\n', update(HUNK), '\ta\nB\n'],
  ['a CRLF file', 'a\r\nb\r\n', update(HUNK), 'a\r\nB\r\n'],
];

const REFUSED = [
  ['a hunk that matches twice', CODE, update('@@\n-    return 1\n+    return 2'), /Hunk 1 has 2 matches/],
  ['two matches and line numbers', CODE, update('@@ -2 +2 @@\n-    return 1\n+    return 2'), /2 matches/],
  ['two matches but for white space', ' x\n  x\n', update('@@\n-x\n+y'), /2 matches/],
  ['an anchor that matches twice', CLASSES, update('@@   def f():\n+    go'), /2 matches/],
  ['an addition with no place', ABC, update('@@\n+d'), /no unchanged lines/],
  ['a hunk that matches nowhere', ABC, update(`${HUNK}\n@@\n-z\n+Z`), /Hunk 2 has 0 matches/],
  ['two changes to one line', ABC, update('@@\n-b\n+1\n@@\n-b\n+2'), /same lines/],
  ['new lines that are all indented', null, patch('*** Add File: $\n +a\n +b'), /invalid hunk/],
  ['a patch with no end', ABC, `*** Begin Patch\n*** Update File: $\n${HUNK}`, /End Patch/],
];

describe('patches in real Codex', () => {
  const parts = {};
  const outcomes = new Map();

  // One turn serves every case, with a reply to each. A call that works keeps the tries from running out.
  before(async function () {
    this.timeout(120_000);
    const mock = await startMockProvider('chat');
    const gateway = await startGateway({ providers: { mock } });
    const codex = await createCodex(gateway);
    Object.assign(parts, { codex, gateway, mock });
    const cases = [...MENDED, ...SOUND, ...REFUSED];
    for (const [index, [, text, input]] of cases.entries()) {
      if (text !== null) await codex.write(`f${index}`, text);
      mock.reply({ calls: [{ name: 'apply_patch', input: input.replaceAll('$', `f${index}`) }, { name: 'get_goal' }] });
    }
    assert.equal((await codex.exec('Patch')).error, undefined);
    for (const [index, row] of cases.entries()) {
      outcomes.set(row, {
        text: await codex.read(`f${index}`).catch(() => null),
        result: mock.last.results[2 * index].text,
        seen: mock.last.calls[2 * index].args.input.replaceAll(`f${index}`, '$'),
        notices: gateway.finished[index].notices ?? [],
      });
    }
  });
  after(async () => {
    for (const part of Object.values(parts)) await part.close();
  });

  for (const row of MENDED) {
    const [repair, , input, expected] = row;
    it(`mends ${repair}: ${JSON.stringify(input.replace(/\*\*\* \w+ Patch/g, '').slice(0, 60))}`, () => {
      const { text, result, seen, notices } = outcomes.get(row);
      assert.match(result, /Success/);
      assert.deepEqual([text, seen], [expected, input]);
      assert.ok(notices.includes(`Mended: ${repair}.`), notices.join());
    });
  }

  for (const row of SOUND) {
    it(`leaves alone ${row[0]}`, () => {
      const { text, notices } = outcomes.get(row);
      assert.deepEqual([text, notices], [row[3], []]);
    });
  }

  for (const row of REFUSED) {
    it(`changes nothing for ${row[0]}, and tells the model`, () => {
      const { text, result } = outcomes.get(row);
      assert.equal(text, row[1]);
      assert.match(result, row[3]);
    });
  }
});

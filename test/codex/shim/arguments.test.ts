import assert from 'node:assert/strict';
import { readInvocation } from '../../../src/codex/shim/arguments.ts';

const HELP = `Commands:
  exec      Run once
  login     Log in, which takes a
            second line
  resume    Go on

Options:
  -c, --config <key=value>
  -m, --model <MODEL>
      --add-dir <DIR>
      --search
`;

describe("reading Codex's command line", () => {
  const read = (...args) => readInvocation(args, HELP);

  it('tells the commands that run a model from the others', () => {
    const sessions = [[], ['e', 'hi'], ['review'], ['fork'], ['-m', 'login'], ['--add-dir', 'login', 'exec', 'login']];
    const others = [
      ['login'],
      ['-c', 'a=1', 'login', 'status'],
      ['--version'],
      ['exec', '-h'],
      ['--oss'],
      ['--remote=x'],
    ];
    for (const args of sessions) assert.equal(read(...args).isOurs, true, `${args}`);
    for (const args of others) assert.equal(read(...args).isOurs, false, `${args}`);
  });

  it('tells which threads a resume may open', () => {
    const threadId = '01a2d622-d9a1-7ea3-a0af-89aac46cdf6f';
    assert.deepEqual(read('--search', '-c', 'a=1', 'resume').resumable, { onlyLast: false, anyFolder: false });
    assert.deepEqual(read('resume', '--last', 'go on').resumable, { onlyLast: true, anyFolder: false });
    assert.deepEqual(read('resume', 'my-thread').resumable, { onlyLast: false, anyFolder: true });
    assert.deepEqual(read('exec', 'resume', '-m', 'x', threadId, 'go on').resumable, { threadId });
    assert.equal(read('exec', 'resume').resumable, undefined);
  });

  it("gives way to the user's own profile or provider, however it is spelled", () => {
    const profiles = [['-p', 'x'], ['-px'], ['--profile=x'], ['exec', 'hi', '--profile', 'x']];
    const providers = [['-c', 'model_provider="x"'], ['--config=model_provider=x'], ['-cmodel_provider=x']];
    for (const args of [...profiles, ...providers]) assert.equal(read(...args).isOurs, false, `${args}`);
  });

  it('takes no prompt or value for a flag', () => {
    for (const args of [
      ['--', 'login'],
      ['exec', '--', '--profile'],
      ['exec', 'model_provider = "x" is in my config. Why?'],
      ['-c', 'model_providers.x.name="x"'],
      ['--remote-auth-token-env=X'],
    ]) {
      assert.equal(read(...args).isOurs, true, `${args}`);
    }
  });

  it('leaves a word that the help does not list for Codex to judge', () => {
    assert.equal(read('second').unknownWord, 'second');
  });
});

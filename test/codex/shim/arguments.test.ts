import assert from 'node:assert/strict';
import { readInvocation } from '../../../src/codex/shim/arguments.ts';

const HELP = `Commands:
  exec      Run once
  login     Log in, which takes a
            second line
  resume    Go on

Options:
  -c, --config <key=value>
  -i, --image <FILE>...
  -m, --model <MODEL>
      --add-dir <DIR>
      --search
`;

describe("reading Codex's command line", () => {
  const read = (...args) => readInvocation(args, HELP);

  const isOurs = (args) => {
    const { command, asksForHelp, ownWay } = read(...args);
    return !command && !asksForHelp && !ownWay;
  };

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
    for (const args of sessions) assert.equal(isOurs(args), true, `${args}`);
    for (const args of others) assert.equal(isOurs(args), false, `${args}`);
  });

  it('tells which threads a resume may open', () => {
    const threadId = '01a2d622-d9a1-7ea3-a0af-89aac46cdf6f';
    const threadsOf = (...args) => read(...args).reopens.threads;
    const listed = { onlyLast: false, anyFolder: false, anySource: false };
    assert.deepEqual(threadsOf('--search', '-c', 'a=1', 'resume'), listed);
    assert.deepEqual(threadsOf('resume', '--last', 'go on'), { ...listed, onlyLast: true });
    assert.deepEqual(threadsOf('resume', 'my-thread'), { ...listed, anyFolder: true });
    assert.deepEqual(threadsOf('exec', 'resume', '-m', 'x', threadId, 'go on'), { threadId });
    assert.deepEqual(threadsOf('exec', 'fork', '--last', '--all'), {
      onlyLast: true,
      anyFolder: true,
      anySource: true,
    });
  });

  it("gives way to the user's own profile or provider, however it is spelled", () => {
    const profiles = [['-p', 'x'], ['-px'], ['--profile=x'], ['exec', 'hi', '--profile', 'x']];
    const providers = [['-c', 'model_provider="x"'], ['--config=model_provider=x'], ['-cmodel_provider=x']];
    for (const args of [...profiles, ...providers]) assert.equal(isOurs(args), false, `${args}`);
  });

  it('takes no prompt or value for a flag', () => {
    for (const args of [
      ['--', 'login'],
      ['-i', 'error.png', 'login'],
      ['exec', '--', '--profile'],
      ['exec', 'model_provider = "x" is in my config. Why?'],
      ['-c', 'model_providers.x.name="x"'],
      ['--remote-auth-token-env=X'],
    ]) {
      assert.equal(isOurs(args), true, `${args}`);
    }
  });

  it('leaves a word that the help does not list for Codex to judge', () => {
    assert.deepEqual(read('second').command, { name: 'second', isListed: false, runsModel: true });
  });
});

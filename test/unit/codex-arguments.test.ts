import assert from 'node:assert/strict';
import { readInvocation } from '../../src/codex/arguments.ts';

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
  const kinds = {
    session: [[], ['e', 'hi'], ['review'], ['fork'], ['-m', 'login'], ['--add-dir', 'resume', 'exec', 'login']],
    resume: [['resume'], ['--search', '-c', 'a=1', 'resume', '--last'], ['--model=x', 'resume']],
    other: [['login'], ['-c', 'a=1', 'login', 'status'], ['--version'], ['exec', '-h'], ['--oss'], ['--remote=ws://x']],
  };
  for (const [kind, lines] of Object.entries(kinds)) {
    it(`tells a command line of kind ${kind}`, () => {
      for (const args of lines) assert.equal(readInvocation(args, HELP).kind, kind, args.join(' '));
    });
  }

  it("gives way to the user's own profile or provider, however it is spelled", () => {
    const profiles = [['-p', 'x'], ['-px'], ['--profile=x'], ['exec', 'hi', '--profile', 'x']];
    const providers = [['-c', 'model_provider="x"'], ['--config=model_provider=x'], ['-cmodel_provider=x']];
    for (const args of [...profiles, ...providers]) assert.equal(readInvocation(args, HELP).kind, 'other', `${args}`);
  });

  it('takes no prompt or value for a flag', () => {
    for (const args of [
      ['--', 'login'],
      ['exec', '--', '--profile'],
      ['exec', 'model_provider = "x" is in my config. Why?'],
      ['-c', 'model_providers.x.name="x"'],
      ['--remote-auth-token-env=X'],
    ]) {
      assert.equal(readInvocation(args, HELP).kind, 'session', `${args}`);
    }
  });

  it('leaves a word that the help does not list for Codex to judge', () => {
    assert.equal(readInvocation(['second'], HELP).unknownWord, 'second');
  });
});

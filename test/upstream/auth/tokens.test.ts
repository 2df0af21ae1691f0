import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { isRunning } from '../../../src/platform/process.ts';
import { TokenCache } from '../../../src/upstream/auth/tokens/cache.ts';
import { readToken } from '../../../src/upstream/auth/tokens/output.ts';
import { batchLine, runForOutput } from '../../../src/upstream/auth/tokens/run.ts';
import { until } from '../../support/loopback.ts';
import { describeWithStandIns, useStandIns } from '../../support/mocks/clouds/programs.ts';

const MINUTE = 60_000;
const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.c2ln`;

describe("a command's output", () => {
  for (const [form, output, secret, expiresAt] of [
    ['a line', 'tok-1\n', 'tok-1'],
    ['a line from Windows', '\ufeff tok-1 \r\n\r\n', 'tok-1'],
    ["a header's value", 'Bearer tok-1', 'tok-1'],
    ['digits', '12345\n', '12345'],
    ['a JWT', jwt({ exp: 9000 }), jwt({ exp: 9000 }), 9_000_000],
    ['in quotes, as the Azure CLI prints one field', '"tok-1"\n', 'tok-1', undefined],
    ["an OAuth server's reply", '{"access_token":"tok-1","expires_in":"60"}', 'tok-1', 61_000],
    ["the Azure CLI's JSON", '\ufeff{\r\n "accessToken": "tok-1",\r\n "expires_on": 9000\r\n}', 'tok-1', 9_000_000],
  ]) {
    it(`may be ${form}`, () => assert.deepEqual(readToken(output, 1000), { secret, expiresAt }));
  }

  it('is refused when it is not one token', () => {
    for (const output of ['', ' \n', '{"error":"denied"}']) assert.throws(() => readToken(output), /printed no token/);
    for (const output of ['Updating…\ntok-1', 'Please sign in', 'tok-1\r\nx-evil: 1']) {
      assert.throws(() => readToken(output), { message: 'printed something besides a token' });
    }
  });
});

describe('the token cache', () => {
  function start(life) {
    const state = { now: 0, fetches: 0 };
    const cache = new TokenCache(() => state.now);
    const fetch = async () => ({ secret: `t${++state.fetches}`, expiresAt: life && state.now + life });
    const at = async (now, refused) => {
      state.now = now;
      return cache.get('key', fetch, refused);
    };
    return { cache, at };
  }

  for (const [what, life, kept, renewed] of [
    ['an hour', 60 * MINUTE, 54 * MINUTE, 55 * MINUTE],
    ['a minute', MINUTE, 53_000, 54_000],
    ['an unknown time', undefined, 49 * MINUTE, 50 * MINUTE],
    ['less than nothing, by a wrong clock', -MINUTE, 49 * MINUTE, 50 * MINUTE],
  ]) {
    it(`renews a token that lasts ${what}`, async () => {
      const { at } = start(life);
      const secrets = [(await at(0)).secret, (await at(kept)).secret, (await at(renewed)).secret];
      assert.deepEqual(secrets, ['t1', 't1', 't2']);
    });
  }

  it('replaces a refused token once, however late the refusals come', async () => {
    const { at } = start();
    const first = await at(0);
    const together = await Promise.all([at(1, first), at(1, first)]);
    assert.deepEqual(
      [...together, await at(2, first)].map(({ secret }) => secret),
      ['t2', 't2', 't2'],
    );
  });

  it('keeps no failure', async () => {
    const { cache, at } = start();
    await assert.rejects(cache.get('key', () => Promise.reject(new Error('not signed in'))));
    assert.equal((await at(0)).secret, 't1');
  });
});

describeWithStandIns('running a command', () => {
  const programs = useStandIns();

  it('passes arguments as they are, with no shell', async () => {
    const words = ['a b', '$HOME', '`id`', '*', '; exit 1', ''];
    const output = await runForOutput([programs().install('show', 'printf "[%s]" "$@"'), ...words]);
    assert.equal(output, words.map((word) => `[${word}]`).join(''));
  });

  it("runs in the home folder, without input or the gateway's secrets", async () => {
    programs().install('show', 'cat; echo "$(ls) [$SWITCHBOARD_KEY_OTHER]"');
    process.env.SWITCHBOARD_KEY_OTHER = 'sk-other';
    assert.equal(await runForOutput(['~/bin/show']), 'bin []\n');
  });

  it('ends one that hangs, with its children', async () => {
    const file = programs().install('hang', 'sleep 600 & echo $! > "$0.pid"; wait');
    await assert.rejects(runForOutput([file], { timeLimitMs: 1000 }), { message: 'did not finish within 1 seconds' });
    const pid = Number(readFileSync(`${file}.pid`, 'utf8'));
    await until(() => !isRunning(pid) || /\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8')), 'the child to end');
  });

  it('does not wait for an agent that it leaves behind', async () => {
    const pid = Number(await runForOutput([programs().install('agent', 'sleep 600 & echo $!')]));
    assert.ok(isRunning(pid));
    process.kill(pid);
  });

  it('ends one that never stops printing', () =>
    assert.rejects(runForOutput([programs().install('flood', 'yes')]), { message: 'printed more than 64 KB' }));

  it('says why one cannot start', async () => {
    await assert.rejects(runForOutput(['no-such-program']), { message: 'was not found' });
    await assert.rejects(runForOutput([programs().home]), { message: 'could not be started (EACCES)' });
    await assert.rejects(runForOutput(['sh', 'a\0b']), /could not be started/);
  });
});

describe("a batch file's command line", () => {
  it('quotes every word, and refuses what cmd would expand', () => {
    assert.equal(batchLine(['C:\\Cloud SDK\\az.cmd', 'a&b', 'D:\\']), '"C:\\Cloud SDK\\az.cmd" "a&b" "D:\\\\"');
    for (const word of ['"', '%PATH%', '!a!', 'a\nb']) assert.throws(() => batchLine(['az.cmd', word]), /batch file/);
  });
});

import { cached } from '../../../core/cached.ts';
import { GatewayError } from '../../../core/errors.ts';
import { isLoopback, type Provider } from '../../../core/provider/index.ts';
import type { Authenticate, Grant, SecretSource } from '../credentials.ts';
import { type Token, TokenCache } from './cache.ts';
import { CommandFailure, CommandMissing, runForOutput } from './run.ts';

/** A program that prints credentials. */
export interface TokenProgram {
  command: readonly string[];
  env?: NodeJS.ProcessEnv;
  /** What errors call it. Never its arguments, which may hold a secret. */
  name: string;
  /** The hosts that its tokens are made for. Anywhere else the user must first agree to it. */
  ownHosts?: RegExp;
  account: string;
  read(output: string): Token | Promise<Token>;
  nextSteps: { missing: string; failed: string; unconfirmed: string };
}

/** By the host's own function, which stays the same in every copy of its options. */
const cacheOf = cached((_store: SecretSource['credential']) => new TokenCache());

/** Authenticates with a program's token, which is kept until it nears its end or is refused. */
export function tokenFrom(programOf: (provider: Provider) => TokenProgram): Authenticate {
  const describe = cached((provider: Provider) => {
    const program = programOf(provider);
    // The origin is part of what the user agreed to, and a provider's models share it.
    const key = [provider.id, new URL(provider.baseUrl).origin, provider.auth, provider.region, program.command];
    return { program, key: JSON.stringify(key) };
  });
  return (provider, source) => {
    const { program, key } = describe(provider);
    const grant = async (refused?: Token): Promise<Grant> => {
      const token = await cacheOf(source.credential).get(key, () => fetchToken(program, provider, source), refused);
      return { ...token, account: program.account, renew: () => grant(token) };
    };
    return grant();
  };
}

async function fetchToken(program: TokenProgram, provider: Provider, source: SecretSource): Promise<Token> {
  const { command, env, name, ownHosts, nextSteps } = program;
  const url = new URL(provider.baseUrl);
  const isAtHome = ownHosts && (ownHosts.test(url.hostname) || isLoopback(url));
  if (!isAtHome && !(await source.mayRunCommand?.(provider))) {
    const cause = `${provider.name} would send a token from ${name} to ${url.origin}, which you have not confirmed.`;
    throw new GatewayError('auth', `${cause} ${nextSteps.unconfirmed}`);
  }
  try {
    return await program.read(await runForOutput(command, { env }));
  } catch (cause) {
    if (!(cause instanceof CommandFailure)) throw cause;
    const step = cause instanceof CommandMissing ? nextSteps.missing : nextSteps.failed;
    throw new GatewayError('auth', `${provider.name} has no token: ${name} ${cause.message}. ${step}`, { cause });
  }
}

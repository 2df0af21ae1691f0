import type { AdapterName } from './wire.ts';

/** What code outside `upstream/auth` may know of a way to authenticate. */
export interface AuthTraits {
  /** The user gives Switchboard a key, a token or an account. */
  storesSecret?: true;
  /** The secret is a lasting key, which also names the account. A token is renewed within one account. */
  isKey?: true;
  /** Tokens come from an account that the editor is signed in to. */
  usesEditorAccount?: true;
  /** Tokens come from running the provider's `authCommand`. */
  runsCommand?: true;
  /** Tokens come from this program of a cloud's, to which the user signs in outside the editor. */
  cli?: string;
  /** Codex's own ChatGPT login is passed on, so the provider can be called only on Codex's behalf. */
  forwardsLogin?: true;
  /** The only adapter that can use it. */
  adapter?: AdapterName;
  /** The field of the provider's entry that it cannot do without. */
  needs?: 'authCommand' | 'region';
  /** What the user must do when a sign-in is refused. */
  signInStep?: string;
}

const TRAITS = {
  key: { storesSecret: true, isKey: true },
  none: {},
  forward: { forwardsLogin: true, adapter: 'openai-responses', signInStep: 'Run `codex login`.' },
  oauth: { storesSecret: true, adapter: 'anthropic', signInStep: 'Replace the token.' },
  microsoft: {
    storesSecret: true,
    usesEditorAccount: true,
    adapter: 'azure',
    signInStep: "Sign in to Microsoft again, and check the account's role.",
  },
  command: {
    runsCommand: true,
    needs: 'authCommand',
    signInStep: 'Check the token that `authCommand` prints, and `authHeader`.',
  },
  aws: { cli: 'aws', needs: 'region', signInStep: 'Run `aws sso login`, and check the profile and the region.' },
  google: { cli: 'gcloud', signInStep: 'Run `gcloud auth application-default login`, and check the project.' },
} satisfies Record<string, AuthTraits>;

export type AuthMode = keyof typeof TRAITS;
export const AUTH_MODES = Object.keys(TRAITS) as AuthMode[];

export const authOf = ({ auth }: { auth: AuthMode }): AuthTraits => TRAITS[auth];

/** Whether requests carry something of the user's that must not cross the network unencrypted. */
export function sendsSecret(provider: { auth: AuthMode; secretHeaders?: readonly string[] }): boolean {
  const { storesSecret, runsCommand, cli } = authOf(provider);
  return Boolean(storesSecret || runsCommand || cli || provider.secretHeaders?.length);
}

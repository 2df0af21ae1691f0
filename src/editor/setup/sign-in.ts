import * as vscode from 'vscode';
import { messageOf } from '../../core/errors.ts';
import { AUTH_MODES, type AuthMode, authOf, sendsSecret } from '../../core/provider/auth.ts';
import { isLoopback } from '../../core/provider/index.ts';
import { own } from '../../providers/models/index.ts';
import { cleanKey } from '../../providers/settings/pasted.ts';
import { type Credential, isConfirmed, originOf } from '../credentials/credential.ts';
import { signInWithMicrosoft } from '../credentials/microsoft.ts';
import { type Answer, BACK, confirm, type Frame, input, isAnswered, pick, required, wait } from '../ui/prompts.ts';
import { action, type Step } from '../ui/steps.ts';
import { plain } from '../ui/text.ts';
import { showCommand, splitCommand } from './command-line.ts';
import type { Draft } from './draft.ts';
import { askFields } from './fields.ts';
import { signInWithOpenRouter } from './openrouter.ts';

/** One way to sign in. Its step follows the questions that the preset has for `auth`. */
interface Way extends vscode.QuickPickItem {
  auth: AuthMode;
  step(): Step;
}

/** The steps that put a credential in a draft, with the settings that it needs. */
export class SignIn {
  /** The key box was last left empty, to keep the key that is stored. */
  keptKey = false;
  /** The way that was chosen last, and why it came to nothing. */
  private last?: { label: string; failure?: string };

  constructor(
    private readonly draft: Draft,
    private readonly next: () => Step,
  ) {}

  readonly start: Step = async (frame) => {
    const provider = this.draft.tryWith();
    if (provider && authOf(provider).runsCommand && !isConfirmed(provider, this.draft.credential)) {
      const answer = await this.confirmCommand(provider.authCommand ?? []);
      if (answer !== 'other') return answer ?? (frame.canGoBack ? BACK : undefined);
    }
    const ways = this.modes().flatMap((auth) => this.waysOf(auth));
    const way = ways.length > 1 ? await this.choose(ways, frame) : ways[0];
    if (!isAnswered(way)) return way;
    this.last = { label: way.label };
    this.keptKey = false;
    const first = this.firstStepOf(way);
    return ways.length > 1 ? first : first(frame);
  };

  private firstStepOf({ auth, step }: Way): Step {
    const { draft } = this;
    // Someone who came to replace a key has already said where the provider is.
    const isPlaced = (draft.before || draft.modelId) && auth === draft.provider.auth && authOf({ auth }).storesSecret;
    return draft.preset?.fields && !isPlaced ? askFields(draft, auth, step) : step();
  }

  private choose(ways: Way[], frame: Frame): Promise<Answer<Way>> {
    const { draft, last } = this;
    const place = draft.preset?.fields ? draft.preset.name : (draft.origin ?? '');
    const failure = last?.failure && `$(warning) ${vscode.l10n.t('Not signed in: {0}', plain(last.failure))}`;
    return pick({
      ...frame,
      placeholder: vscode.l10n.t('Choose how to sign in to {0}', place),
      rows: () =>
        ways.map((way) => ({
          label: way.label,
          description: way.description,
          ...(way.label === last?.label && { detail: failure, current: true }),
          value: way,
        })),
    });
  }

  /** The preset's, or else those that the protocol allows. */
  private modes(): AuthMode[] {
    const { draft } = this;
    const current = draft.tryWith()?.auth ?? 'none';
    const offered = draft.preset?.signIns?.map(({ auth }) => auth) ?? [
      ...AUTH_MODES.filter((auth) => authOf({ auth }).usesEditorAccount && draft.tryWith({ auth })),
      this.keyMode(),
    ];
    return offered.includes(current) || !sendsSecret({ auth: current }) ? offered : [current, ...offered];
  }

  private keyMode(): AuthMode {
    const auth = this.draft.tryWith()?.auth ?? 'key';
    const { storesSecret, usesEditorAccount } = authOf({ auth });
    return storesSecret && !usesEditorAccount ? auth : 'key';
  }

  private waysOf(auth: AuthMode): Way[] {
    const { preset, fields } = this.draft;
    const { usesEditorAccount, runsCommand, cli } = authOf({ auth });
    const way = (label: string, step: () => Step, description?: string): Way => ({ auth, label, step, description });
    const obtain = (get: (frame: Frame) => Promise<Answer<Credential>>) => () => this.obtain(auth, get);
    if (cli) return [way(`$(terminal) ${vscode.l10n.t('Sign in with the {0} CLI', cli)}`, () => this.accept(auth))];
    if (runsCommand) {
      const shown = plain(showCommand(fields.authCommand ?? []));
      return [way(`$(terminal) ${vscode.l10n.t('Run a command for a token')}`, () => this.command, shown)];
    }
    if (usesEditorAccount) {
      const signIn = obtain(() => signInWithMicrosoft(this.draft.provider));
      return [
        way(`$(sign-in) ${vscode.l10n.t('Sign in with Microsoft')}`, signIn),
        way(`$(organization) ${vscode.l10n.t('Sign in to another tenant…')}`, () => this.tenant(auth)),
      ];
    }
    const imports = (preset?.keyVariables ?? [])
      .filter((name) => process.env[name]?.trim())
      .map((name) => {
        const read = obtain(async () => ({ key: cleanKey(process.env[name] ?? '') }));
        return way(`$(symbol-variable) ${vscode.l10n.t('Import the key in {0}', name)}`, read);
      });
    const inBrowser = obtain((frame) =>
      wait(frame, vscode.l10n.t('Waiting for you to sign in with your browser…'), async (signal) => ({
        key: await signInWithOpenRouter(this.draft, signal),
      })),
    );
    return [
      ...imports,
      ...(preset?.signIn ? [way(`$(sign-in) ${vscode.l10n.t('Sign in with OpenRouter')}`, inBrowser)] : []),
      way(`$(key) ${vscode.l10n.t('Paste a key')}`, () => this.key(auth)),
    ];
  }

  /** A sign-in that is cancelled or fails leads back to the choice, with all that was entered. */
  private obtain(auth: AuthMode, get: (frame: Frame) => Promise<Answer<Credential>>): Step {
    return action(async (frame) => {
      try {
        const credential = await get(frame);
        return isAnswered(credential) ? this.accept(auth, credential) : credential;
      } catch (error) {
        if (this.last) this.last.failure = messageOf(error);
        return this.start;
      }
    });
  }

  private tenant(auth: AuthMode): Step {
    return async (frame) => {
      const tenant = await input({
        ...frame,
        placeholder: 'contoso.onmicrosoft.com',
        prompt: vscode.l10n.t('The id or domain of the tenant that holds the resource.'),
        value: this.draft.credential?.tenant,
        parse: required,
      });
      return isAnswered(tenant) ? this.obtain(auth, () => signInWithMicrosoft(this.draft.provider, tenant)) : tenant;
    };
  }

  private key(auth: AuthMode): Step {
    return async (frame) => {
      const { provider, preset, isCustom, isInPlace, credential, before } = this.draft;
      const isOptional = isCustom || preset?.selfHosted;
      const keepsIfEmpty = isInPlace && (isOptional || before?.credential?.key);
      const origins = [originOf(provider), provider.wire.listOrigin?.(provider) ?? []].flat();
      const noKey = () => this.accept('none', { key: undefined });
      const keep = () => this.accept(before?.provider.auth ?? auth, { key: before?.credential?.key });
      const answer = await input<() => Step>({
        ...frame,
        placeholder: vscode.l10n.t('Paste the API key'),
        prompt: [
          vscode.l10n.t('It is kept in secret storage and sent only to {0}.', plain([...new Set(origins)].join(', '))),
          keepsIfEmpty && vscode.l10n.t('Leave it empty to change nothing.'),
          isOptional && !keepsIfEmpty && vscode.l10n.t('Leave it empty if the server takes no key.'),
          preset?.keyUrl && `[${vscode.l10n.t('Get a key')}](${preset.keyUrl})`,
        ],
        password: true,
        value: credential?.key === before?.credential?.key ? undefined : credential?.key,
        buttons: [
          ...(isOptional
            ? [{ icon: 'terminal', tooltip: vscode.l10n.t('Run a command for a token'), value: () => this.command }]
            : []),
          ...(isOptional && isInPlace ? [{ icon: 'trash', tooltip: vscode.l10n.t('Use no key'), value: noKey }] : []),
        ],
        parse: (text) => {
          if (!text.trim() && keepsIfEmpty) return keep;
          if (!text.trim() && isOptional) return noKey;
          const key = cleanKey(text);
          return () => this.accept(auth, { key });
        },
      });
      this.keptKey = answer === keep;
      return isAnswered(answer) ? answer() : answer;
    };
  }

  /** Typing a command confirms it. */
  private readonly command: Step = async (frame) => {
    const { authCommand } = this.draft.fields;
    const command = await input({
      ...frame,
      placeholder: vscode.l10n.t('A program and its arguments'),
      prompt: vscode.l10n.t('It is run with no shell, and must print a token for {0}.', plain(this.draft.origin ?? '')),
      value: authCommand && showCommand(authCommand),
      parse: splitCommand,
    });
    if (!isAnswered(command)) return command;
    this.draft.change({ auth: 'command', authCommand: command });
    return this.accept('command', { command });
  };

  private async confirmCommand(command: string[]): Promise<Step | 'other' | undefined> {
    const { provider, origin } = this.draft;
    const [run, other] = [vscode.l10n.t('Run command'), vscode.l10n.t('Sign in another way')];
    const question = vscode.l10n.t('Let {0} run this command?', provider.name);
    const risk = vscode.l10n.t(
      'It runs as you whenever a token is needed, and what it prints is sent to {0}. Settings can arrive by sync, so confirm only a command that you know.',
      origin ?? '',
    );
    const options = { modal: true, detail: plain(`${showCommand(command)}\n\n${risk}`) };
    const answer = await vscode.window.showWarningMessage(plain(question), options, run, other);
    if (answer === run) return this.accept(provider.auth, { command });
    return answer ? 'other' : undefined;
  }

  private accept(auth: AuthMode, credential: Credential = {}): Step {
    const { draft } = this;
    if (auth !== draft.provider.auth) draft.change({ auth });
    draft.entrust(credential);
    return this.header(0);
  }

  private header(index: number): Step {
    const { draft } = this;
    const name = draft.provider.secretHeaders[index];
    if (!name) return this.encryption();
    return async (frame) => {
      const known = own(draft.credential?.headers, name);
      const answer = await input({
        ...frame,
        placeholder: vscode.l10n.t('Paste the value of the header {0}', name),
        prompt: [
          vscode.l10n.t('It is kept in secret storage and sent only to {0}.', plain(draft.origin ?? '')),
          known && vscode.l10n.t('Leave it empty to change nothing.'),
        ],
        password: true,
        parse: (text) => (known && !text.trim() ? known : headerValue(text, name)),
      });
      if (!isAnswered(answer)) return answer;
      if (answer !== known) draft.entrust({ headers: { ...draft.credential?.headers, [name]: answer } });
      return this.header(index + 1);
    };
  }

  private encryption(): Step {
    const { draft } = this;
    const { provider, changes } = draft;
    const url = new URL(provider.baseUrl);
    const isAgreed = changes.allowPlainHttp || (provider.allowPlainHttp && !draft.hasNewCredential);
    if (!sendsSecret(provider) || url.protocol !== 'http:' || isLoopback(url) || isAgreed) return this.next();
    return action(async () => {
      const question = vscode.l10n.t('Send the key to {0} without encryption?', url.host);
      const risk = vscode.l10n.t('The address is plain HTTP. Anyone on the network can read the key and your code.');
      if (!(await confirm(question, risk, vscode.l10n.t('Send unencrypted')))) return BACK;
      draft.change({ allowPlainHttp: true });
      return this.next();
    });
  }
}

/** The value as it is to be sent, even when the whole header line was pasted. Unlike a key, it may hold spaces. */
function headerValue(text: string, name: string): string {
  const line = required(text);
  const value = required(line.toLowerCase().startsWith(`${name}:`) ? line.slice(name.length + 1) : line);
  if (/[^ -~]/.test(value)) throw new Error(vscode.l10n.t('A header can hold only plain ASCII text. Copy it again.'));
  return value;
}

import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { type ErrorKind, type GatewayError, messageOf } from '../../core/errors.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { ProviderAccess } from '../../host/index.ts';
import type { ModelLists } from '../../host/model-lists.ts';
import { lackOf, lackOfSignIn } from '../credentials/credential.ts';
import type { Credentials } from '../credentials/index.ts';
import { microsoftToken } from '../credentials/microsoft.ts';
import type { State } from '../state.ts';
import { errorLabel } from '../ui/labels.ts';
import type { ActivityFeed } from './activity-feed.ts';

interface Failure {
  kind: ErrorKind;
  message: string;
}

/** The latest that is known of a provider at one address. */
interface Evidence {
  baseUrl: string;
  failure?: Failure;
  /** A model was asked. That outranks the model list, which a key may have no right to read. */
  isFromModel?: boolean;
}

interface Parts {
  state: State;
  credentials: Credentials;
  access: ProviderAccess;
  lists: ModelLists;
  feed: ActivityFeed;
}

/** Failures that say something about the provider, and not only about one request. */
const PROVIDER_FAULTS: ErrorKind[] = [
  'auth',
  'quota',
  'rate_limit',
  'overloaded',
  'url',
  'network',
  'timeout',
  'server',
];
/** Found before anything was sent. */
const OWN_FAULTS: ErrorKind[] = ['request', 'settings', 'internal'];
const PROBE_INTERVAL_MS = 3000;
const PROBE_DEADLINE_MS = 2500;

/** What is wrong with each provider now. */
export class Health implements vscode.Disposable {
  private readonly evidence = new Map<string, Evidence>();
  private readonly listFailures = new Map<string, GatewayError | undefined>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly listeners: vscode.Disposable;

  constructor(private readonly parts: Parts) {
    this.listeners = vscode.Disposable.from(
      parts.feed.onDidChange((activity) => this.onActivity(activity)),
      parts.state.onDidChange(() => this.onSettingsOrLists()),
    );
  }

  /** The outcome of asking one of the provider's models, with its saved address and credential. */
  note({ id, baseUrl }: Provider, failure?: Failure): void {
    const isFault = failure && PROVIDER_FAULTS.includes(failure.kind);
    // A refused request shows that the server is there and takes the key, but not that there is credit.
    if (failure && !isFault && this.evidence.get(id)?.failure?.kind === 'quota') return;
    this.evidence.set(id, { baseUrl, failure: isFault ? failure : undefined, isFromModel: true });
    this.changed.fire();
  }

  async faultOf(provider: Provider): Promise<{ label: string; message: string } | undefined> {
    try {
      const credential = await this.parts.credentials.read(provider);
      const lack = lackOf(provider, credential);
      if (lack) return lack;
      if (credential?.account && !(await microsoftToken(provider, credential))) return lackOfSignIn();
    } catch (error) {
      return { label: vscode.l10n.t('Credential unavailable'), message: messageOf(error) };
    }
    const failure = this.evidence.get(provider.id)?.failure;
    return failure && { label: errorLabel(failure.kind), message: failure.message };
  }

  isUnreachable({ id }: Provider): boolean {
    return this.evidence.get(id)?.failure?.kind === 'network';
  }

  /** For as long as something shows that a provider is unreachable, since nothing announces that a server has started. */
  keepProbing(): vscode.Disposable {
    const timer = setInterval(() => this.probeUnreachable(), PROBE_INTERVAL_MS);
    return { dispose: () => clearInterval(timer) };
  }

  /** Knocks at the providers that were unreachable. That needs no key, costs nothing, and any answer will do. */
  private async probeUnreachable(): Promise<void> {
    const { state, access, lists } = this.parts;
    const probe = async (provider: Provider) => {
      if (!this.isUnreachable(provider)) return;
      const known = this.evidence.get(provider.id);
      const signal = AbortSignal.timeout(PROBE_DEADLINE_MS);
      const url = new URL(provider.baseUrl);
      const { body } = await access.transport.send({ url, method: 'GET', headers: {}, body: [], signal });
      await body.toArray();
      if (this.evidence.get(provider.id) === known) this.evidence.delete(provider.id);
      this.changed.fire();
      await lists.refresh([provider]);
    };
    await Promise.allSettled(state.settings.providers.map(probe));
  }

  /** A check may be of a key or an address that is never saved, so only `note` counts one. */
  private onActivity({ slug, purpose, role, state, error, startedAt }: Activity): void {
    if (purpose === 'check' || (state !== 'completed' && state !== 'failed')) return;
    // A title asks for other things than a turn, and can break a server that serves turns well.
    if (role === 'background' && error?.kind === 'server') return;
    const provider = this.parts.state.settings.providers.find(({ id }) => slug.startsWith(`${id}/`));
    if (!provider || startedAt < this.parts.credentials.replacedAt(provider.id)) return;
    if (!error || !OWN_FAULTS.includes(error.kind)) this.note(provider, error);
  }

  private onSettingsOrLists(): void {
    const { providers } = this.parts.state.settings;
    for (const [id, { baseUrl }] of this.evidence) {
      if (!providers.some((provider) => provider.id === id && provider.baseUrl === baseUrl)) this.evidence.delete(id);
    }
    for (const provider of providers) {
      const failure = this.parts.lists.failureOf(provider);
      if (failure !== this.listFailures.get(provider.id)) this.onList(provider, failure);
      this.listFailures.set(provider.id, failure);
    }
    this.changed.fire();
  }

  private onList({ id, baseUrl }: Provider, failure?: Failure): void {
    const known = this.evidence.get(id);
    if (known?.isFromModel && ![failure?.kind, known.failure?.kind].includes('network')) return;
    // Many providers work without having a model list.
    const isFault = failure && failure.kind !== 'url' && PROVIDER_FAULTS.includes(failure.kind);
    this.evidence.set(id, { baseUrl, failure: isFault ? failure : undefined });
  }

  dispose(): void {
    this.listeners.dispose();
  }
}

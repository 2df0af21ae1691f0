import * as vscode from 'vscode';
import { type GatewayError, messageOf, toGatewayError } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import { type Provider, type Role, searchesNatively, type Target } from '../../core/provider/index.ts';
import { checkBudget } from '../../host/budget.ts';
import { checkModel } from '../../host/requests.ts';
import type { Finding } from '../codex/types.ts';
import { lackOf } from '../credentials/credential.ts';
import type { Services } from '../services.ts';
import { errorLabel, roleLabel } from '../ui/labels.ts';
import { joinFacts } from '../ui/text.ts';
import { currentFolder } from '../workspace.ts';

/** `ok` is absent where only a request to the model could tell. */
type Verdict = Pick<Finding, 'ok' | 'detail'>;

/** One place where the settings name a model. */
interface Use {
  name: string;
  slug: string;
  /** The folder whose threads go to it. */
  folder?: string;
  isHelper?: boolean;
}

const failed = (detail: string): Verdict => ({ ok: false, detail });

/** The summary has none of the provider's words, which can repeat any part of a request. */
const describe = ({ kind, summary }: GatewayError) => `${errorLabel(kind)}. ${summary}`;

/** What is known of each provider and of each model in use. Only a model's answer earns a tick. */
export class ModelDiagnosis {
  private readonly providers = new Map<string, Verdict & { lacksCredential?: boolean }>();
  /** By slug, the outcome of each check. */
  private readonly checks = new Map<string, GatewayError | 'passed'>();

  constructor(private readonly services: Services) {}

  /** Finds out all that is free. */
  async survey(): Promise<void> {
    const { state } = this.services;
    const ask = async (provider: Provider) => this.providers.set(provider.id, await this.askProvider(provider));
    await Promise.all([state.ready(), ...state.settings.providers.map(ask)]);
  }

  /** The slugs of the models that a request would tell more about. */
  checkable(): string[] {
    const uses = this.uses().filter((use) => {
      const provider = this.services.state.find(use.slug)?.provider;
      return provider && !authOf(provider).forwardsLogin && !this.obstacleTo(use);
    });
    return [...new Set(uses.map(({ slug }) => slug))];
  }

  /** One model at a time, since a local server may hold only one. */
  async check(slugs: string[], signal: AbortSignal): Promise<void> {
    const { access, state, health } = this.services;
    for (const slug of slugs) {
      const target = state.registry.target(slug);
      const quick = this.uses().every((use) => use.slug !== slug || use.isHelper);
      const failure = await checkModel(access, target, signal, { quick }).then(() => undefined, toGatewayError);
      if (signal.aborted) return;
      this.checks.set(slug, failure ?? 'passed');
      const provider = state.settings.providers.find(({ id }) => id === target.provider.id);
      if (provider) health.note(provider, failure);
    }
  }

  findings(): Finding[] {
    const providers = this.services.state.settings.providers.map(({ id, adapter, baseUrl }) => {
      const hasAnswered = [...this.checks].some(([slug, result]) => slug.startsWith(`${id}/`) && result === 'passed');
      const { ok, detail } = this.providers.get(id) ?? {};
      const name = vscode.l10n.t('Provider {0}', id);
      return { name, ok: hasAnswered || ok, detail: joinFacts(adapter, baseUrl, detail) };
    });
    const models = this.uses().map((use) => {
      const { ok, detail } = this.verdictOn(use);
      return { name: use.name, ok, detail: joinFacts(use.slug, detail) };
    });
    return [...providers, ...models];
  }

  private async askProvider(provider: Provider): Promise<Verdict & { lacksCredential?: boolean }> {
    const { credentials, link, lists } = this.services;
    if (authOf(provider).forwardsLogin) {
      if (await link.isLoggedIn()) return { detail: vscode.l10n.t('Your Codex login, which only Codex can try') };
      return failed(vscode.l10n.t('Run "codex login".'));
    }
    const lack = await credentials.read(provider).then(
      (credential) => lackOf(provider, credential)?.message,
      (error) => toGatewayError(error).summary,
    );
    if (lack) return { ...failed(lack), lacksCredential: true };
    if (!provider.wire.listModels) return { detail: vscode.l10n.t('It has no model list.') };
    await lists.refresh([provider]);
    const error = lists.failureOf(provider);
    if (!error) return { detail: vscode.l10n.t('models listed: {0}', this.listedBy(provider)) };
    // Many providers work without a list, or with a key that has no right to read it.
    const isFatal = error.kind === 'auth' ? error.details.status !== 403 : ['network', 'quota'].includes(error.kind);
    return isFatal ? failed(describe(error)) : { detail: vscode.l10n.t('No model list: {0}', error.summary) };
  }

  private listedBy(provider: Provider): number {
    const { lists } = this.services;
    return lists.failureOf(provider) ? 0 : Object.keys(lists.modelsOf([provider])[provider.id] ?? {}).length;
  }

  private uses(): Use[] {
    const { settings, registry } = this.services.state;
    const here = currentFolder();
    const uses: Use[] = [
      {
        name: vscode.l10n.t('Model'),
        slug: settings.model,
        folder: registry.choiceFor(here).pinnedAt ? undefined : here,
      },
      ...Object.entries(settings.pinnedFolders).map(([folder, slug]) => {
        return { name: vscode.l10n.t('Pinned to {0}', folder), slug, folder };
      }),
      { name: vscode.l10n.t('Helper model'), slug: settings.helperModel, isHelper: true },
      ...settings.fallbackModels.map((slug, index) => ({ name: vscode.l10n.t('Fallback {0}', index + 1), slug })),
      ...Object.entries(settings.roleModels).map(([role, slug]) => ({ name: roleLabel(role as Role), slug })),
    ];
    return uses.filter(({ slug }) => slug);
  }

  /** Why Switchboard itself would not send a request. */
  private obstacleTo({ slug, folder, isHelper }: Use): string | undefined {
    const { state, usage } = this.services;
    let target: Target;
    try {
      target = state.registry.target(slug);
      checkBudget(target, state.settings.dailyBudget, usage);
    } catch (error) {
      return messageOf(error);
    }
    if (isHelper && !target.model.images && !searchesNatively(target))
      return vscode.l10n.t('It can neither see images nor search.');
    const provider = this.providers.get(target.provider.id);
    return (folder && state.refusalIn(folder)) || (provider?.lacksCredential ? provider.detail : undefined);
  }

  private verdictOn(use: Use): Verdict {
    const obstacle = this.obstacleTo(use);
    if (obstacle) return failed(obstacle);
    const result = this.checks.get(use.slug);
    if (result === 'passed') return { ok: true, detail: vscode.l10n.t('It answered with a tool call.') };
    if (!result) return this.forecast(use);
    // A helper needs no tools.
    return use.isHelper && result.kind === 'tools' ? { detail: describe(result) } : failed(describe(result));
  }

  private forecast({ slug, isHelper }: Use): Verdict {
    const { state, lists } = this.services;
    const { provider: reached, model } = state.registry.target(slug);
    const provider = state.settings.providers.find(({ id }) => id === reached.id) ?? reached;
    const known = this.providers.get(provider.id);
    if (known?.ok === false) return known;
    if (!model.tools && !isHelper) return failed(errorLabel('tools'));
    if (this.listedBy(provider) === 0 || lists.has(provider, model.id)) return { detail: vscode.l10n.t('Not tried.') };
    // An id under the provider's `models` may be an alias, or one that the list leaves out.
    const ok = Object.hasOwn(provider.models, model.id) ? undefined : false;
    return { ok, detail: vscode.l10n.t('Its provider does not list it.') };
  }
}

import * as vscode from 'vscode';
import type { ErrorKind, GatewayError } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import { slugOf } from '../../core/provider/index.ts';
import { cleanUrl } from '../../providers/settings/pasted.ts';
import { lackOf } from '../credentials/credential.ts';
import { credentialAction, errorLabel } from '../ui/labels.ts';
import { modelRow } from '../ui/model-picker.ts';
import { type Answer, askName, input, isAnswered, pick, type Row, required, wait } from '../ui/prompts.ts';
import { action, type Step } from '../ui/steps.ts';
import { formatCount, plain } from '../ui/text.ts';
import { askForFix, checkDraft, listNeedsCredential } from './check.ts';
import type { Draft } from './draft.ts';
import { askFields, fieldsOf } from './fields.ts';
import { modelsInUse } from './model-uses.ts';
import { save } from './save.ts';
import { SignIn } from './sign-in.ts';

const ADDRESS_EXAMPLE = 'https://llm.example.com/v1';
const RESOURCE_EXAMPLE = 'https://my-resource.openai.azure.com';
/** Codex's instructions and tools alone take most of this. */
const MIN_USEFUL_CONTEXT = 16_000;
const SAVED_MS = 4000;
/** A provider finds these only after it has accepted the credential. */
const PAST_SIGN_IN: ErrorKind[] = ['tools', 'refusal', 'context'];

/** The steps that a command can start at. */
export type Start = 'address' | 'credential' | 'model' | 'modelId';

/** The steps from address to check. Commands start at the one that they change. */
export class Wizard {
  /** What the user has typed for the model, or what a pasted address said. */
  typed = '';
  /** The steps that it has been through. */
  readonly trail: Step[];
  private readonly credential: Step;
  private readonly signIn: SignIn;
  /** The check is then no dearer than it must be to prove a credential. */
  private onlyCredential: boolean;
  private lastModelId?: string;
  private isNamed = false;

  constructor(
    readonly draft: Draft,
    start?: Start,
  ) {
    this.onlyCredential = start === 'credential';
    this.signIn = new SignIn(draft, () => this.afterCredential());
    this.credential = this.signIn.start;
    this.lastModelId = draft.before && modelsInUse(draft.services.state, draft.before.provider)[0];
    this.trail = [start ? this[start] : this.first()];
  }

  get savedSlug(): string | undefined {
    return this.draft.isSaved ? slugOf(this.draft.target) : undefined;
  }

  /** For a cloud, the way of signing in decides what else must be asked. */
  private first(): Step {
    const { preset } = this.draft;
    if (preset?.fields) return this.credential;
    return preset?.selfHosted || !preset?.baseUrl ? this.address : this.afterAddress();
  }

  private readonly address: Step = async (frame) => {
    const { draft } = this;
    this.onlyCredential = false;
    const { baseUrl, auth } = draft.tryWith() ?? {};
    if (auth && !draft.fields.baseUrl && fieldsOf(draft, auth).length > 0) {
      return askFields(draft, auth, () => this.afterAddress())(frame);
    }
    const { adapter, wire } = draft.tryWith() ?? draft.providerWith({ baseUrl: RESOURCE_EXAMPLE });
    const pasted = await input({
      ...frame,
      placeholder: draft.preset?.addressExample ?? (wire.deployments ? RESOURCE_EXAMPLE : ADDRESS_EXAMPLE),
      prompt: wire.deployments
        ? vscode.l10n.t("The resource's endpoint, a deployment's target URI, or its page in the Azure portal.")
        : vscode.l10n.t("The API's address. The whole endpoint path works too."),
      value: baseUrl,
      parse: (text) => {
        const { deployment, ...address } = cleanUrl(text, { ...draft.preset, adapter });
        return { deployment, address, provider: draft.providerWith(address) };
      },
      preview: ({ provider }) => vscode.l10n.t('Requests will go to {0}', provider.wire.turnUrl(provider, 'MODEL')),
    });
    if (!isAnswered(pasted)) return pasted;
    draft.change(pasted.address);
    this.typed = pasted.deployment ?? this.typed;
    return !draft.before && draft.isCustom && !draft.modelId ? this.name : this.afterAddress();
  };

  private readonly name: Step = async (frame) => {
    const { draft } = this;
    const name = await askName(frame, this.isNamed ? draft.provider.name : new URL(draft.provider.baseUrl).hostname);
    if (!isAnswered(name)) return name;
    draft.rename(name);
    this.isNamed = true;
    return this.credential;
  };

  private afterAddress(): Step {
    return lackOf(this.draft.provider, this.draft.credential) ? this.credential : this.afterCredential();
  }

  private afterCredential(): Step {
    if (this.onlyCredential) return this.checkCredential;
    return this.draft.modelId ? this.check : this.model;
  }

  private readonly model: Step = async (frame) => {
    const { draft } = this;
    this.onlyCredential = false;
    draft.modelId = undefined;
    if (draft.provider.wire.deployments && draft.targets().length === 0) return this.modelId(frame);
    let typed = '';
    const answer = await pick<string | Step>({
      ...frame,
      placeholder: vscode.l10n.t('Choose a model, or type its id'),
      loading: draft.list(),
      onType: (text) => (typed = text.trim()),
      rows: () => [
        ...this.listFailureRows(),
        ...draft.targets().map((target) => ({
          ...modelRow(target),
          description: target.model.name === target.model.id ? undefined : plain(target.model.id),
          value: target.model.id,
          current: target.model.id === this.lastModelId,
        })),
        { label: `$(edit) ${vscode.l10n.t('Use the id as typed')}`, alwaysShow: true, value: this.modelId },
      ],
    });
    if (answer !== this.modelId || !typed) return typeof answer === 'string' ? this.afterModel(answer) : answer;
    this.typed = typed;
    return this.afterModel(typed);
  };

  private listFailureRows(): Row<Step>[] {
    const { listFailure, provider } = this.draft;
    if (!listFailure) return [];
    const isKey = listFailure.kind === 'auth';
    return [
      {
        label: `$(warning) ${vscode.l10n.t('No model list: {0}', errorLabel(listFailure.kind))}`,
        description: isKey ? credentialAction(provider) : vscode.l10n.t('Change address'),
        detail: plain(listFailure.message),
        value: isKey ? this.credential : this.address,
      },
      { label: `$(refresh) ${vscode.l10n.t('Try again')}`, value: this.model },
    ];
  }

  private readonly modelId: Step = async (frame) => {
    const id = await input({
      ...frame,
      placeholder: this.draft.provider.wire.deployments ? vscode.l10n.t('Deployment name') : vscode.l10n.t('Model id'),
      prompt: vscode.l10n.t('Spell it exactly as the provider does.'),
      value: this.typed,
      parse: required,
    });
    if (!isAnswered(id)) return id;
    this.typed = id;
    return this.afterModel(id);
  };

  private afterModel(modelId: string): Step {
    const { draft } = this;
    if (modelId !== this.lastModelId) draft.baseModel = undefined;
    draft.modelId = modelId;
    this.lastModelId = modelId;
    const { wire, models } = draft.provider;
    return wire.deployments && !Object.hasOwn(models, modelId) ? this.baseModel : this.check;
  }

  private readonly baseModel: Step = async (frame) => {
    const model = await input({
      ...frame,
      placeholder: vscode.l10n.t('Model behind the deployment'),
      prompt: vscode.l10n.t("Its maker's name for the model, which gives its protocol, context size and price."),
      value: this.draft.baseModel ?? this.draft.modelId,
      parse: required,
    });
    if (!isAnswered(model)) return model;
    this.draft.baseModel = model;
    return this.check;
  };

  /** Saves a credential that the model list proves, which is free. Otherwise a model has to answer. */
  private readonly checkCredential: Step = action(async (frame) => {
    const { draft } = this;
    if (this.signIn.keptKey && !draft.isChanged) return undefined;
    const outcome = await wait(frame, vscode.l10n.t('Checking the key…'), async () => {
      await draft.list();
      return { isProven: !draft.listFailure && (await listNeedsCredential(draft.access, draft.provider)) };
    });
    if (!isAnswered(outcome)) return outcome;
    if (outcome.isProven) return this.finish();
    draft.modelId = this.lastModelId;
    if (draft.modelId) return this.check;
    return draft.listFailure?.kind === 'auth' ? this.mend(draft.listFailure, this.checkCredential) : this.model;
  });

  private readonly check: Step = action(async (frame) => {
    const { draft } = this;
    // Only Codex holds the ChatGPT login, so there is nothing to check it with.
    if (authOf(draft.provider).forwardsLogin) return void (await save(draft));
    const message = vscode.l10n.t('Checking that {0} can call tools…', draft.target.model.name);
    const outcome = await wait(frame, message, async (signal) => ({
      failure: await checkDraft(draft, signal, this.onlyCredential),
    }));
    if (!isAnswered(outcome)) return outcome;
    const { failure } = outcome;
    if (!failure || (this.onlyCredential && PAST_SIGN_IN.includes(failure.kind))) return this.finish();
    return this.mend(failure, this.check);
  });

  private async mend(failure: GatewayError, retry: Step): Promise<Answer<Step>> {
    const fix = await askForFix(this.draft, failure);
    if (fix === 'save') return void (await save(this.draft, failure));
    const { credential, address, model } = this;
    return fix && { credential, address, model, retry }[fix];
  }

  private async finish(): Promise<undefined> {
    const { draft } = this;
    await save(draft);
    if (!draft.isSaved) return;
    if (!this.onlyCredential) return void announce(draft);
    const saved = vscode.l10n.t('Saved for {0}', plain(draft.provider.name));
    vscode.window.setStatusBarMessage(`$(check) ${saved}`, SAVED_MS);
  }
}

async function announce({ target: { provider, model }, before }: Draft): Promise<void> {
  const [name, size] = [plain(model.name), formatCount(model.contextWindow)];
  if (model.contextWindow < MIN_USEFUL_CONTEXT) {
    const text = vscode.l10n.t(
      '{0} has a context of only {1} tokens, too few for Codex. Raise it in its server.',
      name,
      size,
    );
    return void vscode.window.showWarningMessage(text);
  }
  const text = vscode.l10n.t('{0} works on {1}.', name, plain(provider.name));
  const actions = before ? [] : [vscode.l10n.t('Open Codex terminal')];
  if (await vscode.window.showInformationMessage(text, ...actions)) {
    await vscode.commands.executeCommand('switchboard.openTerminal');
  }
}

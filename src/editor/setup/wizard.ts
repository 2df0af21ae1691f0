import * as vscode from 'vscode';
import { slugOf } from '../../core/provider.ts';
import { PRESETS, type Preset } from '../../providers/presets/index.ts';
import { cleanUrl } from '../../providers/settings/pasted.ts';
import { needsCredential } from '../credentials/index.ts';
import type { Services } from '../services.ts';
import { errorLabel } from '../ui/labels.ts';
import { modelRow } from '../ui/model-picker.ts';
import { input, isAnswered, pick, type Row, runSteps, type Step, separator } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';
import { askCredential } from './ask-credential.ts';
import { checkAndSave } from './check.ts';
import { draftAtUsualAddress } from './detect.ts';
import type { Draft } from './draft.ts';

/** Yields the slug of the model that was set up. A detected provider starts at its models. */
export async function addProvider(services: Services, detected?: Draft): Promise<string | undefined> {
  await services.credentials.ensureCurrent();
  let wizard = detected && new Wizard(detected);
  const choosePreset: Step = async (frame) => {
    const preset = await pick({ ...frame, placeholder: vscode.l10n.t('Choose a provider'), rows: presetRows });
    if (!isAnswered(preset)) return preset;
    if (preset.auth === 'forward' && !(await services.link.isLoggedIn())) {
      throw new Error(vscode.l10n.t('Codex is not signed in to ChatGPT. Run "codex login" in a terminal first.'));
    }
    wizard = new Wizard(draftAtUsualAddress(services, preset));
    return preset.selfHosted || !preset.baseUrl ? wizard.address : wizard.afterAddress();
  };
  await runSteps(vscode.l10n.t('Add provider'), wizard?.model ?? choosePreset);
  return wizard?.savedSlug;
}

function presetRows(): Row<Preset>[] {
  const groupOf = ({ id, selfHosted }: Preset) => {
    if (id.startsWith('custom-')) return vscode.l10n.t('Any other endpoint');
    if (id.endsWith('-cn')) return vscode.l10n.t('Mainland China');
    return selfHosted ? vscode.l10n.t('Self-hosted') : vscode.l10n.t('Hosted');
  };
  const toRow = (preset: Preset): Row<Preset> => ({
    label: preset.name
      .replace(/^Custom \((.+)\)$/, (_, protocol) => vscode.l10n.t('Custom: {0}', protocol))
      .replace('(China)', vscode.l10n.t('(China)')),
    description: preset.baseUrl && new URL(preset.baseUrl).host,
    value: preset,
  });
  return [...Map.groupBy(PRESETS, groupOf)].flatMap(([group, presets]) => [separator(group), ...presets.map(toRow)]);
}

function required(text: string): string {
  if (!text.trim()) throw new Error(vscode.l10n.t('This cannot be empty.'));
  return text.trim();
}

/** The steps from address to check. Commands start at the one that they change. */
export class Wizard {
  /** What the user has typed for the model, or what a pasted address said. */
  typed = '';
  private isNamed = false;

  constructor(private readonly draft: Draft) {}

  get savedSlug(): string | undefined {
    return this.draft.isSaved ? slugOf(this.draft.target) : undefined;
  }

  readonly address: Step = async (frame) => {
    const { draft } = this;
    const { adapter } = draft.baseUrl || !draft.preset ? draft.provider : draft.preset;
    const protocol = { adapter, selfHosted: draft.preset?.selfHosted };
    const isAzure = adapter === 'azure';
    const pasted = await input({
      ...frame,
      placeholder: isAzure ? 'https://my-resource.openai.azure.com' : 'https://llm.example.com/v1',
      prompt: isAzure
        ? vscode.l10n.t("The resource's endpoint, a deployment's target URI, or its page in the Azure portal.")
        : vscode.l10n.t("The API's address. The whole endpoint path works too."),
      value: draft.baseUrl,
      parse: (text) => {
        const { deployment, ...address } = cleanUrl(text, protocol);
        return { deployment, address, provider: draft.providerWith(address) };
      },
      preview: ({ provider }) => vscode.l10n.t('Requests will go to {0}', provider.wire.turnUrl(provider, 'MODEL')),
    });
    if (!isAnswered(pasted)) return pasted;
    draft.moveTo(pasted.address);
    this.typed = pasted.deployment ?? this.typed;
    return draft.isNew && draft.isCustom && !draft.modelId ? this.name : this.afterAddress();
  };

  private readonly name: Step = async (frame) => {
    const { draft } = this;
    const name = await input({
      ...frame,
      placeholder: vscode.l10n.t('Name'),
      prompt: vscode.l10n.t('The name of this provider in lists and errors.'),
      value: this.isNamed ? draft.provider.name : new URL(draft.provider.baseUrl).hostname,
      parse: required,
    });
    if (!isAnswered(name)) return name;
    draft.rename(name);
    this.isNamed = true;
    return this.credential;
  };

  afterAddress(): Step {
    return needsCredential(this.draft.provider) && !this.draft.credential ? this.credential : this.afterCredential();
  }

  private readonly credential: Step = async (frame) => {
    const answer = await askCredential(this.draft, frame);
    return isAnswered(answer) ? this.afterCredential() : answer;
  };

  private afterCredential(): Step {
    return this.draft.modelId ? this.check : this.model;
  }

  readonly model: Step = async (frame) => {
    const { draft } = this;
    draft.modelId = undefined;
    const isAzure = draft.provider.adapter === 'azure';
    if (isAzure && draft.targets().length === 0) return this.modelId(frame);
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
        })),
        { label: `$(edit) ${vscode.l10n.t('Use the id as typed')}`, alwaysShow: true, value: this.modelId },
      ],
    });
    if (answer === this.modelId && typed) return this.afterModel(typed);
    return typeof answer === 'string' ? this.afterModel(answer) : answer;
  };

  private listFailureRows(): Row<Step>[] {
    const { listFailure } = this.draft;
    if (!listFailure) return [];
    const isKey = listFailure.kind === 'auth';
    return [
      {
        label: `$(warning) ${vscode.l10n.t('No model list: {0}', errorLabel(listFailure.kind))}`,
        description: isKey ? vscode.l10n.t('Replace key') : vscode.l10n.t('Change address'),
        detail: plain(listFailure.message),
        value: isKey ? this.credential : this.address,
      },
    ];
  }

  readonly modelId: Step = async (frame) => {
    const isAzure = this.draft.provider.adapter === 'azure';
    const id = await input({
      ...frame,
      placeholder: isAzure ? vscode.l10n.t('Deployment name') : vscode.l10n.t('Model id'),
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
    Object.assign(draft, { modelId, baseModel: undefined });
    const { adapter, models } = draft.provider;
    return adapter === 'azure' && !Object.hasOwn(models, modelId) ? this.baseModel : this.check;
  }

  private readonly baseModel: Step = async (frame) => {
    const model = await input({
      ...frame,
      placeholder: vscode.l10n.t('Model behind the deployment'),
      prompt: vscode.l10n.t("OpenAI's name for the model, which gives its context size, price and instructions."),
      value: this.draft.modelId,
      parse: required,
    });
    if (!isAnswered(model)) return model;
    this.draft.baseModel = model;
    return this.check;
  };

  private readonly check: Step = (frame) => {
    const { credential, address, model } = this;
    return checkAndSave(this.draft, frame, { credential, address, model });
  };
}

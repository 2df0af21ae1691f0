import { type GatewayError, toGatewayError } from '../../core/errors.ts';
import { asObject } from '../../core/json.ts';
import type { Provider, Target } from '../../core/provider.ts';
import type { ProviderAccess } from '../../gateway/options.ts';
import { findPreset, type Preset } from '../../providers/presets.ts';
import { type ProviderEntry, parseProvider } from '../../providers/provider-entry.ts';
import { type Credential, needsCredential, secretOf } from '../credentials.ts';
import { fetchModelList, type ModelList } from '../model-lists.ts';
import type { Services } from '../services.ts';
import { editFields, editModel, readSetting } from '../settings.ts';

const entries = () => asObject(readSetting('providers'));

/** A provider being added or changed. It can be listed and checked, and nothing is stored until `save`. */
export class Draft {
  changes: ProviderEntry = {};
  credential?: Credential;
  modelId?: string;
  /** Azure: the model behind the deployment `modelId`. */
  baseModel?: string;
  listed?: ModelList;
  listFailure?: GatewayError;
  isSaved = false;

  private constructor(
    private readonly services: Services,
    public id: string,
    readonly preset: Preset | undefined,
    readonly isNew: boolean,
  ) {}

  static fromPreset(services: Services, preset: Preset): Draft {
    const draft = new Draft(services, freeId(preset.id), preset, true);
    const suffix = draft.id.slice(preset.id.length + 1);
    draft.changes = { preset: preset.id, ...(suffix && { name: `${preset.name} ${suffix}` }) };
    return draft;
  }

  static async fromProvider(services: Services, provider: Provider): Promise<Draft> {
    const draft = new Draft(services, provider.id, findPreset(provider.preset), false);
    draft.credential = await services.credentials.read(provider);
    return draft;
  }

  get isCustom(): boolean {
    return this.preset?.id.startsWith('custom-') ?? true;
  }

  get provider(): Provider {
    return this.providerWith({});
  }

  providerWith(more: ProviderEntry): Provider {
    return parseProvider(this.id, { ...asObject(entries()[this.id]), ...this.changes, ...more });
  }

  get access(): ProviderAccess {
    return { ...this.services.access, credential: () => secretOf(this.credential) };
  }

  rename(name: string): void {
    this.id = freeId(
      name
        .toLowerCase()
        .match(/[a-z\d]+/g)
        ?.join('-') ?? 'custom',
    );
    this.changes.name = name;
  }

  /** Never rejects: a provider with no list can still be used by typing an id. */
  async list(): Promise<void> {
    this.listFailure = undefined;
    await this.services.state.ready([this.provider]);
    try {
      this.listed = await fetchModelList(this.access, this.provider);
    } catch (error) {
      this.listed = undefined;
      this.listFailure = toGatewayError(error);
      if (this.listFailure.kind === 'url') await this.tryVersionedAddress();
    }
  }

  /** People paste a Chat Completions server's root, although most serve under /v1. */
  private async tryVersionedAddress(): Promise<void> {
    const { adapter, baseUrl } = this.provider;
    if (adapter !== 'openai-chat' || !this.changes.baseUrl || /\/v\d+$/.test(baseUrl)) return;
    const versioned = { baseUrl: `${baseUrl}/v1` };
    this.listed = await fetchModelList(this.access, this.providerWith(versioned)).catch(() => undefined);
    if (!this.listed) return;
    Object.assign(this.changes, versioned);
    this.listFailure = undefined;
  }

  targets(): Target[] {
    const { provider } = this;
    const models = this.registryOf(provider).models(provider);
    return models.filter(({ tools }) => tools).map((model) => ({ provider, model }));
  }

  get target(): Target {
    const { provider, modelId = '', baseModel } = this;
    if (baseModel) provider.models[modelId] = { ...provider.models[modelId], baseModel };
    return this.registryOf(provider).target(`${this.id}/${modelId}`);
  }

  async save(): Promise<void> {
    const { provider, modelId, baseModel, credential, listed } = this;
    const { credentials, lists, state } = this.services;
    const isUnlisted = modelId && !this.targets().some(({ model }) => model.id === modelId);
    if (credential && needsCredential(provider)) await credentials.store(provider, credential);
    else if (!needsCredential(provider)) await credentials.delete(this.id);
    if (listed) await lists.store(provider, listed);
    if (Object.keys(this.changes).length > 0) await editFields('providers', [this.id], this.changes);
    if (modelId && (isUnlisted || baseModel)) await editModel(this.id, modelId, baseModel ? { baseModel } : {});
    this.isSaved = true;
    state.invalidate();
  }

  private registryOf(provider: Provider) {
    const { state } = this.services;
    return state.registryFor({ ...state.settings, providers: [provider] }, this.listed && { [this.id]: this.listed });
  }
}

/** Broken entries count as taken, so that none is overwritten. */
function freeId(wanted: string): string {
  const taken = ['switchboard', ...Object.keys(entries())];
  let id = wanted;
  for (let number = 2; taken.includes(id); number++) id = `${wanted}-${number}`;
  return id;
}

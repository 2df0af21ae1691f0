import { GatewayError, toGatewayError } from '../../core/errors.ts';
import { asObject } from '../../core/json.ts';
import type { Provider, Target } from '../../core/provider.ts';
import { fetchModelList, type ModelList } from '../../host/model-lists.ts';
import { findPreset, type Preset } from '../../providers/presets/index.ts';
import { type ProviderEntry, parseProvider } from '../../providers/settings/provider-entry.ts';
import type { ProviderAccess } from '../../server/options.ts';
import { type Credential, needsCredential, originOf, secretOf } from '../credentials/index.ts';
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
  /** The latest call of `list`. */
  listing?: Promise<void>;
  /** The entry as it was at the start, so that an edit of the settings cannot move the credential. */
  private entry = {};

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
    await services.credentials.ensureCurrent();
    const draft = new Draft(services, provider.id, findPreset(provider.preset), false);
    draft.entry = asObject(entries()[provider.id]);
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
    return parseProvider(this.id, { ...this.entry, ...this.changes, ...more });
  }

  get access(): ProviderAccess {
    const { credential } = this;
    return { ...this.services.access, credential: () => secretOf(credential) };
  }

  /** Undefined until a provider whose preset has no address is given one. */
  get baseUrl(): string | undefined {
    return this.isNew && !this.changes.baseUrl ? this.preset?.baseUrl : this.provider.baseUrl;
  }

  /** A credential, and the consent to send it unencrypted, hold for one origin only. */
  moveTo(address: ProviderEntry): void {
    if (this.baseUrl && originOf(this.provider) !== originOf(this.providerWith(address))) {
      this.credential = undefined;
      this.changes.allowPlainHttp = undefined;
    }
    Object.assign(this.changes, address);
    this.listed = undefined;
    this.listing = undefined;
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
  list(): Promise<void> {
    const { access, provider, changes } = this;
    const listFrom = async (baseUrl: string) => ({
      baseUrl,
      listed: await fetchModelList(access, { ...provider, baseUrl }),
    });
    // People paste a Chat Completions server's root, although most serve under /v1.
    const mayLackVersion = provider.adapter === 'openai-chat' && changes.baseUrl && !/\/v\d+$/.test(provider.baseUrl);
    const listing: Promise<void> = this.services.state
      .ready([provider])
      .then(() => listFrom(provider.baseUrl))
      .catch((error) => {
        if (!mayLackVersion || toGatewayError(error).kind !== 'url') throw error;
        return listFrom(`${provider.baseUrl}/v1`);
      })
      .catch(toGatewayError)
      .then((result) => {
        if (this.listing !== listing) return;
        if (result instanceof GatewayError) this.listFailure = result;
        else {
          this.listed = result.listed;
          if (result.baseUrl !== provider.baseUrl) changes.baseUrl = result.baseUrl;
        }
      });
    this.listFailure = undefined;
    this.listing = listing;
    return listing;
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
    // First, because an unsaved settings.json makes this fail, and the old key must then still be there.
    if (Object.keys(this.changes).length > 0) await editFields('providers', [this.id], this.changes);
    if (credential && needsCredential(provider)) await credentials.store(provider, credential);
    else if (!needsCredential(provider)) await credentials.delete(this.id);
    if (listed) await lists.store(provider, listed);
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

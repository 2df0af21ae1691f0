import { isDeepStrictEqual } from 'node:util';
import { attempt, GatewayError, toGatewayError } from '../../core/errors.ts';
import { asObject } from '../../core/json.ts';
import { type Provider, providerIdOf, type Target } from '../../core/provider/index.ts';
import type { ProviderAccess } from '../../host/index.ts';
import { fetchModelList, type ModelList } from '../../host/model-lists.ts';
import { findPreset, type Preset } from '../../providers/presets/index.ts';
import { type ProviderEntry, parseProvider } from '../../providers/settings/provider-entry.ts';
import { type Credential, originOf, secretSource, usedPart } from '../credentials/credential.ts';
import type { Services } from '../services.ts';
import { readSetting } from '../settings.ts';
import { registryOf } from './model-uses.ts';

export const savedEntries = () => asObject(readSetting('providers'));

/** A provider being added or changed. It can be listed and checked, and stores nothing itself. */
export class Draft {
  readonly changes: ProviderEntry = {};
  modelId?: string;
  /** The model behind the deployment `modelId`. */
  baseModel?: string;
  listed?: ModelList;
  listFailure?: GatewayError;
  isSaved = false;
  /** The latest call of `list`. */
  listing?: Promise<void>;
  readonly access: ProviderAccess;
  /** The entry as it was at the start, so that an edit of the settings cannot move the credential. */
  private readonly entry: ProviderEntry;
  /** By origin: a credential holds only for the one that it was entered for. */
  private readonly credentials = new Map<string | undefined, Credential | undefined>();

  private constructor(
    readonly services: Services,
    public id: string,
    readonly preset: Preset | undefined,
    /** Absent for a new provider. */
    readonly before?: { provider: Provider; credential?: Credential },
  ) {
    this.entry = before ? asObject(savedEntries()[id]) : {};
    if (before) this.credentials.set(originOf(before.provider), before.credential);
    const read = async (provider: Provider) => usedPart(provider, this.credentials.get(originOf(provider)));
    this.access = { ...services.access, ...secretSource(read) };
  }

  static fromPreset(services: Services, preset: Preset): Draft {
    const draft = new Draft(services, freeId(preset.id), preset);
    const suffix = draft.id.slice(preset.id.length + 1);
    draft.change({ preset: preset.id, ...(suffix && { name: `${preset.name} ${suffix}` }) });
    return draft;
  }

  static async fromProvider(services: Services, provider: Provider): Promise<Draft> {
    await services.credentials.ensureCurrent();
    const credential = await services.credentials.read(provider);
    return new Draft(services, provider.id, findPreset(provider.preset), { provider, credential });
  }

  get isCustom(): boolean {
    return !this.preset || this.preset.custom === true;
  }

  /** The entry as it would be saved. */
  get fields(): ProviderEntry {
    return { ...this.entry, ...this.changes };
  }

  /** Throws until the provider has an address. */
  get provider(): Provider {
    return this.providerWith({});
  }

  providerWith(more: ProviderEntry): Provider {
    return parseProvider(this.id, JSON.parse(JSON.stringify({ ...this.fields, ...more })));
  }

  /** Undefined when those fields would not make a valid provider. */
  tryWith(more: ProviderEntry = {}): Provider | undefined {
    return attempt(() => this.providerWith(more));
  }

  get origin(): string | undefined {
    const provider = this.tryWith();
    return provider && originOf(provider);
  }

  /** Whether this is a saved provider, still at its origin. */
  get isInPlace(): boolean {
    return this.before !== undefined && originOf(this.before.provider) === this.origin;
  }

  get credential(): Credential | undefined {
    return this.credentials.get(this.origin);
  }

  get hasNewCredential(): boolean {
    return !this.isInPlace || !isDeepStrictEqual(usedPart(this.provider, this.credential), this.before?.credential);
  }

  get isChanged(): boolean {
    return this.hasNewCredential || !isDeepStrictEqual(this.provider, this.before?.provider);
  }

  entrust(part: Credential): void {
    this.credentials.set(this.origin, { ...this.credential, ...part });
  }

  /** What the user said of one origin, that it is local or may get a key unencrypted, does not hold for another. */
  change(fields: ProviderEntry): void {
    const [before, { origin }] = [this.tryWith(), this];
    Object.assign(this.changes, fields);
    if (origin && origin !== this.origin) Object.assign(this.changes, { allowPlainHttp: undefined, local: undefined });
    if (before?.baseUrl === this.tryWith()?.baseUrl) return;
    this.listed = undefined;
    this.listing = undefined;
  }

  /** A removed provider's pins stay, and must not lead to a stranger of the same name. */
  rename(name: string): void {
    const pinned = Object.values(this.services.state.settings.pinnedFolders).map(providerIdOf);
    const words = name.toLowerCase().match(/[a-z\d]+/g);
    this.id = freeId(words?.join('-') ?? 'custom', pinned);
    this.changes.name = name;
  }

  /** Never rejects: a provider with no list can still be used by typing an id. */
  list(): Promise<void> {
    const { access, provider, changes } = this;
    const listFrom = async (baseUrl: string) => ({
      baseUrl,
      listed: await fetchModelList(access, { ...provider, baseUrl }),
    });
    // People paste a server's root, although most serve under /v1.
    const mayLackVersion = provider.wire.versionInBaseUrl && changes.baseUrl && !/\/v\d+$/.test(provider.baseUrl);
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
    const registry = this.registryOf(this.provider);
    const usable = registry.models(this.provider).filter(({ tools }) => tools);
    return registry.usableTargets(usable.map(({ id }) => `${this.id}/${id}`));
  }

  get target(): Target {
    const { provider, modelId = '', baseModel } = this;
    if (baseModel) provider.models[modelId] = { ...provider.models[modelId], baseModel };
    return this.registryOf(provider).target(`${this.id}/${modelId}`);
  }

  /** A list that was cached for another address, or for a removed provider, is not this one's. */
  private registryOf(provider: Provider) {
    const listed = this.listed ?? (this.before ? undefined : {});
    return registryOf(this.services.state, provider, listed);
  }
}

/** Broken entries count as taken, so that none is overwritten. */
export function freeId(wanted: string, reserved: unknown[] = []): string {
  const taken = ['switchboard', ...Object.keys(savedEntries()), ...reserved];
  let id = wanted;
  for (let number = 2; taken.includes(id); number++) id = `${wanted}-${number}`;
  return id;
}

import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type GatewayError, toGatewayError } from '../core/errors.ts';
import { isObject } from '../core/json.ts';
import { isLoopback, type ModelFacts, type Provider, type Target } from '../core/provider/index.ts';
import { WORKABLE_WINDOW } from '../core/provider/window.ts';
import { readStored, writeStored } from '../platform/files.ts';
import { listedId, mergeFacts, own } from '../providers/models/index.ts';
import type { ProviderAccess } from '../upstream/access.ts';
import { fetchJson } from './requests.ts';

export type ModelList = Record<string, ModelFacts>;

interface StoredList {
  version: number;
  source: string;
  fetchedAt: number;
  models: ModelList;
}

const VERSION = 1;
const FRESH_MS = 6 * 3600_000;
const LIST_FILE = /^models-.+\.json$/;

const fileOf = (providerId: string) => `models-${encodeURIComponent(providerId)}.json`;
const sourceOf = ({ adapter, wire, baseUrl }: Provider) => `${wire.storedAs ?? adapter} ${baseUrl}`;

export async function fetchModelList(access: ProviderAccess, provider: Provider): Promise<ModelList> {
  const { listModels } = await import('../providers/models/discovery.ts');
  return listModels(provider, (...request) => fetchJson(access, ...request));
}

/** Each provider's own model list, cached in a file that every window reads. */
export class ModelLists {
  private readonly byFile = new Map<string, StoredList>();
  private readonly failures = new Map<string, { source: string; error: GatewayError }>();
  private readonly unlisted = new Map<string, ModelList>();
  private readonly listeners = new Set<() => void>();
  readonly loaded: Promise<void>;

  constructor(
    private readonly directory: string,
    private readonly access: ProviderAccess,
  ) {
    this.loaded = readdir(directory).then(
      (files) => this.load(files),
      () => {},
    );
  }

  onDidChange(listener: () => void): { dispose(): void } {
    this.listeners.add(listener);
    return { dispose: () => void this.listeners.delete(listener) };
  }

  has(provider: Provider, modelId: string): boolean {
    return listedId(this.stored(provider)?.models, modelId) !== undefined;
  }

  modelsOf(providers: Provider[]): Record<string, ModelList> {
    const listOf = (provider: Provider) => ({ ...this.unlisted.get(provider.id), ...this.stored(provider)?.models });
    return Object.fromEntries(providers.map((provider) => [provider.id, listOf(provider)]));
  }

  /** Why the last attempt to fetch this provider's list failed. */
  failureOf(provider: Provider): GatewayError | undefined {
    const failure = this.failures.get(provider.id);
    return failure?.source === sourceOf(provider) ? failure.error : undefined;
  }

  /** Reads those of the folder's files that are lists. */
  async load(files: string[]): Promise<void> {
    let changed = false;
    for (const file of files.filter((name) => LIST_FILE.test(name))) {
      const path = join(this.directory, file);
      const list = await readStored<StoredList>(path);
      // Another window has removed the provider. A file that is being saved for the first time is there, but empty.
      if (!list && !existsSync(path)) changed = this.byFile.delete(file) || changed;
      if (list?.version !== VERSION || !isObject(list.models)) continue;
      changed = this.remember(file, list) || changed;
    }
    if (changed) this.announce();
  }

  /** A local server is always asked, since models come and go there and asking is free. */
  refreshStale(providers: Provider[]): Promise<void> {
    const isOld = (provider: Provider) => Date.now() - (this.stored(provider)?.fetchedAt ?? 0) > FRESH_MS;
    return this.refresh(providers.filter((provider) => isOld(provider) || isLoopback(new URL(provider.baseUrl))));
  }

  /** Never rejects. A provider that fails keeps its last list. */
  async refresh(providers: Provider[]): Promise<void> {
    const refreshOne = async (provider: Provider) => {
      try {
        await this.store(provider, await fetchModelList(this.access, provider));
      } catch (cause) {
        const error = toGatewayError(cause);
        this.access.log.warn(`No model list from ${provider.id}: ${error.summary}`);
        this.failures.set(provider.id, { source: sourceOf(provider), error });
        this.announce();
      }
    };
    await Promise.all(providers.map(refreshOne));
  }

  /** A local server tells a model's size only while it is loaded, so the last known one is kept. */
  store(provider: Provider, listed: ModelList): Promise<void> {
    const before = this.stored(provider)?.models;
    // Where we choose the size, one too small to work in is only what the server would have chosen.
    const least = provider.wire.chooseContext ? WORKABLE_WINDOW : 1;
    const models = Object.entries(listed).map(([id, facts]) => {
      const { contextWindow = 0 } = own(before, id) ?? {};
      return [id, contextWindow >= least ? mergeFacts({ contextWindow }, facts) : facts];
    });
    const list = {
      version: VERSION,
      source: sourceOf(provider),
      fetchedAt: Date.now(),
      models: Object.fromEntries(models),
    };
    return this.save(provider.id, list, this.failures.delete(provider.id));
  }

  /** Keeps the context size that a request has shown. Never rejects. */
  async learnWindow({ provider, model }: Target, contextWindow: number): Promise<void> {
    const list = this.byFile.get(fileOf(provider.id));
    const id = listedId(list?.models, model.id) ?? model.id;
    const known = own(list?.models, id);
    if (!list || known?.contextWindow === contextWindow) return;
    if (known) {
      const models = { ...list.models, [id]: { ...known, contextWindow } };
      await this.save(provider.id, { ...list, models }).catch(() =>
        this.access.log.warn('A model list was not saved.'),
      );
    } else if (Object.keys(list.models).length > 0) {
      // A server may answer to names that it does not list.
      this.unlisted.set(provider.id, { ...this.unlisted.get(provider.id), [model.id]: { contextWindow } });
      this.announce();
    }
  }

  private async save(providerId: string, list: StoredList, recovered = false): Promise<void> {
    if (this.remember(fileOf(providerId), list) || recovered) this.announce();
    await writeStored(join(this.directory, fileOf(providerId)), list);
  }

  async delete(providerId: string): Promise<void> {
    this.byFile.delete(fileOf(providerId));
    this.failures.delete(providerId);
    this.unlisted.delete(providerId);
    await rm(join(this.directory, fileOf(providerId)), { force: true });
  }

  private announce(): void {
    for (const listener of this.listeners) listener();
  }

  private stored(provider: Provider): StoredList | undefined {
    const list = this.byFile.get(fileOf(provider.id));
    return list?.source === sourceOf(provider) ? list : undefined;
  }

  /** Whether anything but the time changed. */
  private remember(file: string, list: StoredList): boolean {
    const before = this.byFile.get(file);
    this.byFile.set(file, list);
    return before?.source !== list.source || JSON.stringify(before.models) !== JSON.stringify(list.models);
  }
}

import { ADAPTERS } from '../../adapters/index.ts';
import { MAX_MODELS } from '../../adapters/listing.ts';
import { GatewayError } from '../../core/errors.ts';
import { asObject, asObjects, type JsonObject } from '../../core/json.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { ListedModel, ModelFacts, Provider } from '../../core/provider/index.ts';
import type { FetchJson } from '../../core/provider/wire.ts';
import { findPreset } from '../presets/index.ts';
import { familyFacts } from './families.ts';
import { mergeFacts } from './index.ts';
import { listLmStudioModels, listOllama, withServerFacts } from './servers.ts';

const LISTINGS = { ollama: listOllama, lmstudio: listLmStudioModels };

/** The chat models in a provider's own list. Azure and ChatGPT have no such list. */
export async function listModels(
  provider: Provider,
  fetchJson: (provider: Provider, ...request: Parameters<FetchJson>) => Promise<unknown>,
): Promise<Record<string, ModelFacts>> {
  if (!provider.wire.listModels || authOf(provider).forwardsLogin) return {};
  const listed = await fetchList(provider, (url, body) => fetchJson(provider, url, body));
  const usable = listed.filter(([id, facts]) => facts && /^[^\p{C}]{1,256}$/u.test(id));
  return Object.fromEntries(usable.slice(0, MAX_MODELS).map(([id, facts]) => [id, mergeFacts(facts)]));
}

async function fetchList(provider: Provider, get: FetchJson): Promise<ListedModel[]> {
  const preset = findPreset(provider.preset);
  const assumed = (id: string) => familyFacts(id, provider.wire);
  if (preset?.listing) {
    try {
      return await LISTINGS[preset.listing](provider, get, preset.remote);
    } catch (error) {
      if (error instanceof GatewayError && ['network', 'timeout', 'auth'].includes(error.kind)) throw error;
    }
    // A proxy in front of the server may pass only /v1.
    const wire = ADAPTERS['openai-chat'];
    const adapter = provider.wire.chooseContext && wire.name;
    const listed = (await wire.listModels?.({ ...provider, wire }, get, assumed)) ?? [];
    return listed.map(([id, facts]) => [id, facts && { ...facts, adapter }]);
  }
  const entries: JsonObject[] = [];
  const keepEntries: FetchJson = async (...request) => {
    const reply = await get(...request);
    for (const entry of asObjects(asObject(reply).data)) entries.push(entry);
    return reply;
  };
  const listed = (await provider.wire.listModels?.(provider, keepEntries, assumed)) ?? [];
  return withServerFacts(provider, get, listed, entries);
}

import { ADAPTERS } from '../adapters/index.ts';
import type { OwnProvider } from '../codex/config/own-provider.ts';
import type { Provider } from '../core/provider/index.ts';

/** The provider and model of the user's own Codex config, for which the gateway stands in while Switchboard is off. */
export interface OwnModel {
  provider: Provider;
  modelId: string;
  key?: string;
}

/** Has a space, which no id in the settings may. */
const OWN_ID = 'Codex config';

export function ownModelOf({ name, baseUrl, needsLogin, key, headers, query }: OwnProvider, modelId: string): OwnModel {
  const adapter = 'openai-responses';
  const provider: Provider = {
    id: OWN_ID,
    name,
    adapter,
    // Codex adds no version to the address.
    wire: { ...ADAPTERS[adapter], apiUrl: (_, path) => baseUrl + path },
    baseUrl,
    auth: needsLogin ? 'forward' : key ? 'key' : 'none',
    headers,
    secretHeaders: [],
    query,
    // An address on this machine may be a proxy's, and the user has not vouched for it.
    local: false,
    allowPlainHttp: true,
    noReasoningModels: [],
    models: {},
    quirks: {},
  };
  return { provider, modelId, key };
}

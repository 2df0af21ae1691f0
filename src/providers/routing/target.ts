import { messageOf, settingsError } from '../../core/errors.ts';
import type { Provider, Target } from '../../core/provider/index.ts';
import { asServed, describeModel, type Sources } from '../models/index.ts';
import { providerFor } from '../settings/endpoint.ts';

/** Throws a `GatewayError` when a list or preset gives the model an endpoint that its provider cannot have. */
export function targetOf(configured: Provider, modelId: string, sources: Sources): Target {
  const provider = asServed(configured, modelId, sources);
  const model = describeModel(provider, modelId, sources);
  try {
    const own = providerFor(provider, modelId, model);
    // What is assumed of a model depends on its protocol.
    return { provider: own, model: own === provider ? model : describeModel(own, modelId, sources) };
  } catch (error) {
    throw settingsError(`Provider "${provider.id}": ${messageOf(error)}`);
  }
}

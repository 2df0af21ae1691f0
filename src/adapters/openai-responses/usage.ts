import type { Usage } from '../../core/activity.ts';
import { asCount, asObject, type JsonObject } from '../../core/json.ts';

export function readUsage(usage: JsonObject): Usage {
  const details = asObject(usage.input_tokens_details);
  return {
    input: asCount(usage.input_tokens),
    cached: asCount(details.cached_tokens),
    cacheWrite: asCount(details.cache_write_tokens),
    output: asCount(usage.output_tokens),
    reasoning: asCount(asObject(usage.output_tokens_details).reasoning_tokens),
  };
}

import type { Usage } from '../../core/activity.ts';
import { asCount, asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import { reportedCost } from '../reported-cost.ts';

const STANDARD_TIERS = ['', 'default', 'auto'];

/** Opening a page, or finding text in one, is free. */
const isSearch = ({ type, action }: JsonObject): boolean =>
  type === 'web_search_call' && (asObject(action).type ?? 'search') === 'search';

export function readUsage(usage: JsonObject, response: JsonObject): Usage {
  const tier = asText(response.service_tier).slice(0, 40);
  const searches = asObjects(response.output).filter(isSearch).length;
  const details = asObject(usage.input_tokens_details);
  return {
    input: asCount(usage.input_tokens),
    cached: asCount(details.cached_tokens),
    cacheWrite: asCount(details.cache_write_tokens),
    output: asCount(usage.output_tokens),
    reasoning: asCount(asObject(usage.output_tokens_details).reasoning_tokens),
    ...(searches > 0 && { searches }),
    ...(!STANDARD_TIERS.includes(tier) && { tier }),
    ...reportedCost(usage),
  };
}

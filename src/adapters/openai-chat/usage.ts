import type { Usage } from '../../core/activity.ts';
import { asCount, asObject, type JsonObject } from '../../core/json.ts';
import { reportedCost } from '../reported-cost.ts';

export function readUsage(usage: JsonObject): Usage {
  const input = asCount(usage.prompt_tokens);
  const completion = asCount(usage.completion_tokens);
  const details = asObject(usage.prompt_tokens_details);
  const reasoning = asCount(asObject(usage.completion_tokens_details).reasoning_tokens ?? usage.reasoning_tokens);
  // xAI counts reasoning apart from the completion, which only the total shows.
  const isApart = asCount(usage.total_tokens) >= input + completion + reasoning;
  return {
    input,
    cached: asCount(details.cached_tokens) || asCount(usage.prompt_cache_hit_tokens) || asCount(usage.cached_tokens),
    cacheWrite: asCount(details.cache_write_tokens) || asCount(details.cache_creation_input_tokens),
    output: completion + (isApart ? reasoning : 0),
    reasoning,
    ...reportedCost(usage),
  };
}

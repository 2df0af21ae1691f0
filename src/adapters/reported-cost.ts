import { asObject, type JsonObject } from '../core/json.ts';

const XAI_TICKS_PER_DOLLAR = 1e10;

const amount = (value: unknown) => (typeof value === 'number' && value >= 0 && value < Infinity ? value : undefined);

/** What the provider says it charged, in dollars. */
export function reportedCost(usage: JsonObject): { cost?: number } {
  const ticks = amount(usage.cost_in_usd_ticks);
  const charged = ticks === undefined ? amount(usage.cost) : ticks / XAI_TICKS_PER_DOLLAR;
  if (charged === undefined) return {};
  // With the user's own key behind OpenRouter, `cost` is only its fee.
  const upstream = usage.is_byok === true ? amount(asObject(usage.cost_details).upstream_inference_cost) : 0;
  return upstream === undefined ? {} : { cost: charged + upstream };
}

import type { AdapterEvent } from '../../core/conversation/events.ts';
import { asCount, asObject, type JsonObject } from '../../core/json.ts';
import { reportedCost } from '../reported-cost.ts';

const inputTokens = (usage: JsonObject): number =>
  asCount(usage.input_tokens) + asCount(usage.cache_read_input_tokens) + asCount(usage.cache_creation_input_tokens);

/** One reply's counts. They are cumulative, so each replaces the last. */
export class UsageCounter {
  serverCalls = 0;
  private readonly usage: JsonObject = {};
  private firstInput = 0;

  count(counts: unknown): AdapterEvent {
    const usage = this.usage;
    // Some hosts send zeros for the input that they have already reported.
    const restatesInput = inputTokens(asObject(counts)) > 0;
    for (const [name, count] of Object.entries(asObject(counts))) {
      if (count || (count === 0 && restatesInput)) usage[name] = count;
    }
    const input = inputTokens(usage);
    this.firstInput ||= input;
    // The prompt is counted again after each server-side call. Taking it to grow evenly gives its last size.
    const lastInput = Math.round((2 * input) / (this.serverCalls + 1)) - this.firstInput;
    const hourCacheWrite = asCount(asObject(usage.cache_creation).ephemeral_1h_input_tokens);
    const searches = asCount(asObject(usage.server_tool_use).web_search_requests);
    return {
      type: 'usage',
      usage: {
        input,
        cached: asCount(usage.cache_read_input_tokens),
        cacheWrite: asCount(usage.cache_creation_input_tokens),
        output: asCount(usage.output_tokens),
        reasoning: asCount(asObject(usage.output_tokens_details).thinking_tokens),
        ...(hourCacheWrite > 0 && { hourCacheWrite }),
        ...(searches > 0 && { searches }),
        ...reportedCost(usage),
      },
      context: Math.min(input, Math.max(this.firstInput, lastInput)),
    };
  }
}

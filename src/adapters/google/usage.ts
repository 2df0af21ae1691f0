import type { Usage } from '../../core/activity.ts';
import { asCount, type JsonObject } from '../../core/json.ts';

export function readUsage(usage: JsonObject): Usage {
  const reasoning = asCount(usage.thoughtsTokenCount);
  return {
    input: asCount(usage.promptTokenCount) + asCount(usage.toolUsePromptTokenCount),
    cached: asCount(usage.cachedContentTokenCount),
    cacheWrite: 0,
    output: asCount(usage.candidatesTokenCount) + reasoning,
    reasoning,
  };
}

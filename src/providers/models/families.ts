import { EFFORTS, type Effort, type ModelFacts } from '../../core/provider/index.ts';
import type { Capabilities } from '../../core/provider/wire.ts';

const effortsWithout = (...missing: Effort[]): Effort[] => EFFORTS.filter((effort) => !missing.includes(effort));

/** What a model's id alone tells, however a host has prefixed or dated it. */
export function familyFacts(modelId: string, { vendor }: Capabilities): ModelFacts {
  const id = modelId.toLowerCase();
  const isClaude = id.includes('claude') || (vendor === 'anthropic' && /\b(opus|sonnet|haiku|fable|mythos)\b/.test(id));
  if (vendor === 'anthropic') return isClaude ? claude(id) : { thinking: 'adaptive' };
  if (vendor === 'google') return gemini(id);
  if (!isClaude && !/\bgemini-/.test(id)) return gpt(id);
  // Behind another protocol the thinking controls are the host's own.
  const { contextWindow, reasoning, hourCache } = isClaude ? claude(id) : gemini(id);
  return { contextWindow, reasoning, hourCache };
}

function gpt(id: string): ModelFacts {
  if (/\b(gpt-(3\.5|4)|chatgpt-4)/.test(id)) return { reasoning: false };
  return /\bgpt-[56](?!.*chat)/.test(id) ? { contextWindow: 272_000 } : {};
}

function claude(id: string): ModelFacts {
  // Versions are written 4-5, 4.5 or 3-7-sonnet, and may be followed by a date.
  const match =
    /(?:claude|opus|sonnet|haiku|fable|mythos|instant)[-_ ]?v?(\d{1,2})(?:[-._](\d)(?![\da-z]))?(?!\d)/.exec(id);
  const version = match ? Number(`${match[1]}.${match[2] ?? 0}`) : Number.POSITIVE_INFINITY;
  if (version < 3.7) {
    const maxOutputTokens = version < 3.5 ? 4096 : 8192;
    return { contextWindow: 200_000, maxOutputTokens, reasoning: false, thinking: 'budget' };
  }
  if (version < 4.6) {
    const maxOutputTokens = id.includes('opus') && version < 4.5 ? 32_000 : 64_000;
    const facts: ModelFacts = { contextWindow: 200_000, maxOutputTokens, reasoning: true, thinking: 'budget' };
    // Bedrock has no one-hour cache before 4.5.
    return { ...facts, efforts: [...EFFORTS], hourCache: version >= 4.5 };
  }
  const alwaysThinks = /fable|mythos/.test(id) || version > (id.includes('haiku') ? 5.5 : 5.4);
  const levels = version < 4.7 ? effortsWithout('minimal', 'xhigh') : effortsWithout('minimal');
  const efforts = levels.filter((effort) => effort !== 'none' || !alwaysThinks);
  // An id with no version may be an alias of any model, so it gets limits that all current ones meet.
  const [contextWindow, maxOutputTokens] = match ? [1_000_000, 128_000] : [200_000, 64_000];
  return { contextWindow, maxOutputTokens, reasoning: true, thinking: 'adaptive', efforts, hourCache: true };
}

function gemini(id: string): ModelFacts {
  if (/gemma-?[1-3]/.test(id)) return { reasoning: false, thinking: 'budget' };
  if (!id.includes('gemini')) return { thinking: 'adaptive' };
  const version = Number(/gemini-(\d+(\.\d+)?)/.exec(id)?.[1] ?? Number.POSITIVE_INFINITY);
  const contextWindow = 1_048_576;
  if (version < 2.5) return { contextWindow, maxOutputTokens: 8192, reasoning: false, thinking: 'budget' };
  const thinker = { contextWindow, maxOutputTokens: version < 4 ? 65_536 : 32_768, reasoning: true };
  if (version < 3) {
    return { ...thinker, thinking: 'budget', efforts: id.includes('pro') ? effortsWithout('none') : [...EFFORTS] };
  }
  const takesMinimal = id.includes('flash-lite') || (id.includes('flash') && version <= 3.6);
  const efforts: Effort[] = takesMinimal ? ['minimal', 'low', 'medium', 'high'] : ['low', 'medium', 'high'];
  return { ...thinker, thinking: 'adaptive', efforts };
}

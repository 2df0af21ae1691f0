import type {
  BetaMessageParam,
  BetaTool,
  BetaToolChoice,
  MessageCreateParamsStreaming,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Turn } from '../../core/conversation/index.ts';
import { asText, type JsonObject } from '../../core/json.ts';
import { LIMITS } from '../../core/limits.ts';
import type { Quirks } from '../../core/provider/index.ts';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { cacheControl, markForCache, markLastTurn } from '../cache.ts';
import { clampEffort, THINKING_BUDGETS, wantedEffort } from '../effort.ts';
import { declareWith } from '../functions.ts';
import { ANSWER_ROOM, fitOutputCap } from '../output-cap.ts';
import { outputInstruction, systemText } from '../prompt.ts';
import { standardSchema } from '../schema.ts';
import { encodeTurn, opensWithThinking } from './messages.ts';
import { withoutAbandonedSearches } from './searches.ts';

type Fields = Omit<MessageCreateParamsStreaming, 'messages'>;

const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const UNKNOWN_CEILING = 32_000;
const UNENFORCED = [
  'minimum',
  'maximum',
  'exclusiveMinimum',
  'exclusiveMaximum',
  'multipleOf',
  'minLength',
  'maxLength',
].concat(['minItems', 'maxItems', 'uniqueItems', 'minProperties', 'maxProperties']);

const declareTools = declareWith(
  ({ name, description, parameters }): BetaTool => ({
    name,
    description,
    input_schema: { ...parameters, type: 'object' },
  }),
);

export function buildRequest(request: AdapterRequest): UpstreamRequest<BetaMessageParam> {
  const { model, output, webSearch } = request;
  const { quirks } = request.provider;
  const { max_tokens, thinking, effort } = planThinking(request);
  const format = outputFormat(request);
  const system = systemText(request, output && !format ? outputInstruction(output) : '');
  const functions = declareTools(request.names);
  const search = { type: 'web_search_20250305', name: 'web_search', max_uses: LIMITS.searches } as const;
  const tools = webSearch ? [...functions, { ...search, allowed_domains: webSearch.allowedDomains }] : functions;
  const thinks = thinking !== undefined && thinking.type !== 'disabled';
  const cache_control = cacheControl(request);
  const fields: Fields = {
    model: model.id,
    stream: true,
    max_tokens,
    thinking,
    output_config: effort || format ? { effort, format } : undefined,
    cache_control: quirks.noAutomaticCache ? undefined : cache_control,
    ...(tools.length > 0 && { tools, tool_choice: toolChoice(request, thinks) }),
    system: system ? [{ type: 'text', text: system, cache_control }] : undefined,
  };
  let turns = withoutAbandonedSearches(request);
  if (cache_control) turns = markForCache(quirks.noAutomaticCache ? markLastTurn(turns) : turns);
  return {
    headers: thinking?.type === 'adaptive' && thinking.block_binding ? { 'anthropic-beta': BINDING_BETA } : {},
    fields,
    listName: 'messages',
    turns,
    encodeTurn: (turn) => encodeTurn(request, turn, thinks),
    variant: `${thinks} ${cache_control?.ttl}`,
  };
}

function outputCap(request: AdapterRequest): number {
  const { model, provider, maxOutputTokens = Number.POSITIVE_INFINITY } = request;
  const ceiling = Math.min(maxOutputTokens, model.maxOutputTokens ?? UNKNOWN_CEILING);
  return provider.quirks.maxOutputTokens ? fitOutputCap(request, ceiling) : ceiling;
}

function planThinking(request: AdapterRequest) {
  const { model, provider } = request;
  const wanted = wantedEffort(model, request.effort);
  const ceiling = outputCap(request);
  const plan: Pick<Fields, 'max_tokens' | 'thinking'> & NonNullable<Fields['output_config']> = { max_tokens: ceiling };
  if (model.reasoning === false) return plan;
  if (model.thinking !== 'budget') {
    if (wanted === 'none' && model.efforts?.includes('none'))
      return { ...plan, thinking: { type: 'disabled' as const } };
    const effort = wanted && model.efforts?.length !== 0 ? clampEffort(model, wanted) : undefined;
    plan.effort = effort === 'none' || effort === 'minimal' ? 'low' : effort;
    plan.thinking = adaptiveThinking(provider.quirks);
    return plan;
  }
  const budget = Math.min(THINKING_BUDGETS[wanted ?? 'none'], ceiling - Math.min(ANSWER_ROOM, Math.ceil(ceiling / 2)));
  if (budget >= THINKING_BUDGETS.minimal && !forcesCall(request) && canResumeThinking(request)) {
    plan.thinking = { type: 'enabled', budget_tokens: budget };
  }
  return plan;
}

const adaptiveThinking = ({ noThinkingDisplay, noThinkingBinding }: Quirks): Fields['thinking'] => ({
  type: 'adaptive',
  display: noThinkingDisplay ? undefined : 'summarized',
  block_binding: noThinkingBinding ? undefined : { prefix_mismatch_behavior: 'drop_block' },
});

const forcesCall = ({ toolChoice }: AdapterRequest): boolean => toolChoice !== 'auto' && toolChoice !== 'none';

/** With a budget, a tool loop must have begun with this model's thinking. One that another model began has none. */
function canResumeThinking({ turns, issuer }: AdapterRequest): boolean {
  for (let index = turns.length - 1; index >= 0; index--) {
    const turn = turns[index] as Turn;
    if (turn.role !== 'assistant') continue;
    if (turn.results.length === 0) return true;
    if (turns[index - 1]?.role === 'user' && !opensWithThinking(turn, issuer)) return false;
  }
  return true;
}

function toolChoice(request: AdapterRequest, thinks: boolean): BetaToolChoice {
  const { toolChoice: choice, names } = request;
  if (choice === 'none') return { type: 'none' };
  const serial = request.parallelToolCalls === false ? { disable_parallel_tool_use: true } : {};
  // Thinking models refuse to be forced.
  if (choice === 'auto' || thinks) return { type: 'auto', ...serial };
  return choice === 'required' ? { type: 'any', ...serial } : { type: 'tool', name: names.nameOf(choice), ...serial };
}

const outputFormat = ({ output, provider }: AdapterRequest) =>
  typeof output === 'object' && !provider.quirks.noJsonSchema
    ? { type: 'json_schema' as const, schema: outputSchema(output.schema) }
    : undefined;

/** Claude enforces a subset of JSON Schema. Bounds that it would refuse become words. */
const outputSchema = (schema: JsonObject): JsonObject =>
  standardSchema(schema, ({ oneOf, ...node }) => {
    const bounds = UNENFORCED.filter((keyword) => keyword in node).map(
      (keyword) => `${keyword}: ${JSON.stringify(node[keyword])}`,
    );
    for (const keyword of UNENFORCED) delete node[keyword];
    if (bounds.length > 0) node.description = `${asText(node.description)} (${bounds.join(', ')})`.trim();
    if (oneOf) node.anyOf ??= oneOf;
    if (node.properties || [node.type].flat().includes('object')) node.additionalProperties = false;
    return node;
  });

import type { FunctionTool, ResponseCreateParamsStreaming } from 'openai/resources/responses/responses';
import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import { isOpenAi } from '../../core/provider/index.ts';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { clampEffort, wantedEffort } from '../effort.ts';
import { declareWith } from '../functions.ts';
import { outputInstruction, systemText } from '../prompt.ts';
import { encodeTurn } from './items.ts';

const LITE_HEADER = 'x-openai-internal-codex-responses-lite';
const ROUTING_HINT = 'x-codex-routing-hint';
const REFUSED_BY_CHATGPT = [
  ...['max_output_tokens', 'metadata', 'safety_identifier', 'user', 'truncation', 'temperature', 'top_p'],
  ...['prompt_cache_retention', 'prompt_cache_options'],
];

const BASIC_FIELDS = new Set([
  ...['model', 'stream', 'instructions', 'tools', 'tool_choice', 'parallel_tool_calls', 'reasoning', 'include'],
  ...['text', 'max_output_tokens', 'temperature', 'top_p', 'prompt_cache_key'],
]);

/** With no entry to ask, a request that Codex made for this very model of OpenAI's shows the shape that it takes. */
const isMadeForModel = (request: AdapterRequest): boolean =>
  isOpenAi(request) && asText(request.raw.model).split('/').at(-1) === request.model.id;

export function buildRequest(request: AdapterRequest): UpstreamRequest {
  const { provider, model, raw, turns } = request;
  const isChatGpt = provider.auth === 'forward';
  // Codex learns of a switch one turn late, so a model may get a request in the lite shape that only some take.
  const takesLite = model.codexEntry
    ? model.codexEntry.use_responses_lite === true
    : isChatGpt || isMadeForModel(request);
  const declarations = asObjects(raw.tools).length > 0 ? [] : liteDeclarations(request);
  const lite = takesLite && declarations.length > 0;
  const declared = declarations.flatMap((item) => asObjects(item.tools));
  // Codex's header would be wrong on a request that we reshaped, or made ourselves.
  const isReshaped = !lite && (declarations.length > 0 || !raw.model);

  const own: Partial<ResponseCreateParamsStreaming> = {
    model: model.id,
    stream: true,
    instructions: instructionsOf(request),
  };
  const fields: JsonObject = { store: false, ...raw, ...own, reasoning: reasoningField(request, lite) };
  if (!lite) fields.tools = toolsField(request, declared);
  if (request.toolChoice === 'none') fields.tool_choice = 'none';
  dropRefusedFields(request, fields, declared.length > 0);
  return {
    headers: {
      ...((lite || isReshaped) && { [LITE_HEADER]: lite ? 'true' : '' }),
      ...(isChatGpt && { [ROUTING_HINT]: routingHint(fields) }),
    },
    fields: provider.quirks.basicResponses ? basicFields(request, fields) : fields,
    listName: 'input',
    turns,
    encodeTurn: (turn, previous) => encodeTurn(request, turn, previous, lite),
    variant: String(lite),
  };
}

function instructionsOf(request: AdapterRequest): string | undefined {
  const { provider, instructions, output } = request;
  const asksForJson = output && provider.quirks.noJsonSchema ? outputInstruction(output) : undefined;
  if (provider.quirks.systemFirst) return systemText(request, asksForJson) || undefined;
  return asksForJson && instructions ? `${instructions}\n\n${asksForJson}` : (asksForJson ?? instructions);
}

function dropRefusedFields(request: AdapterRequest, fields: JsonObject, cameAsLite: boolean): void {
  const { provider, model, raw } = request;
  if (model.reasoning === false && Array.isArray(raw.include)) {
    fields.include = raw.include.filter((field) => field !== 'reasoning.encrypted_content');
  }
  // It names the user's folders, repositories and installation.
  if (!isOpenAi(request)) delete fields.client_metadata;
  if (provider.auth === 'forward') {
    fields.store = false;
    for (const name of REFUSED_BY_CHATGPT) delete fields[name];
  } else if (!model.codexEntry && !isMadeForModel(request)) {
    delete fields.stream_options;
    // Verbosity comes from the previous model's entry, and most models refuse it.
    if (cameAsLite && raw.text) fields.text = { ...asObject(raw.text), verbosity: undefined };
  }
  if (provider.quirks.noJsonSchema && fields.text) fields.text = { ...asObject(fields.text), format: undefined };
}

/** Codex's own hint names the slug that it asked for, which need not be the model that we chose. */
const routingHint = ({ model, service_tier: tier }: JsonObject): string =>
  `model=${encodeURIComponent(asText(model))}${tier ? `;tier=${encodeURIComponent(asText(tier))}` : ''}`;

/** For a server that refuses what only OpenAI offers, and may otherwise keep the thread. */
function basicFields({ provider, model }: AdapterRequest, all: JsonObject): JsonObject {
  const fields = Object.fromEntries(Object.entries(all).filter(([name]) => BASIC_FIELDS.has(name)));
  if (asObjects(fields.tools).length === 0) {
    for (const name of ['tools', 'tool_choice', 'parallel_tool_calls']) delete fields[name];
  }
  const { format } = asObject(fields.text);
  return {
    ...fields,
    store: false,
    text: format && { format },
    include: model.reasoning === false ? undefined : ['reasoning.encrypted_content'],
    max_output_tokens: fields.max_output_tokens ?? provider.models[model.id]?.maxOutputTokens,
  };
}

function liteDeclarations({ turns }: AdapterRequest): JsonObject[] {
  const items = turns.flatMap((turn) => (turn.role === 'assistant' ? [] : turn.items));
  return items.flatMap(({ raw }) => (raw?.type === 'additional_tools' ? [raw] : []));
}

function toolsField({ provider, raw, names, webSearch }: AdapterRequest, declared: JsonObject[]): unknown {
  const unwrapped = declared.flatMap((tool) => (tool.name === 'functions' ? asObjects(tool.tools) : [tool]));
  const latest = new Map(unwrapped.map((tool) => [`${asText(tool.type)} ${asText(tool.name)}`, tool]));
  const offered = declared.length > 0 ? [...latest.values()] : asObjects(raw.tools);
  const kept = offered.filter((tool) => webSearch || !isSearch(tool));
  if (provider.quirks.basicResponses) {
    const search = webSearch && { type: 'web_search', allowed_domains: webSearch.allowedDomains };
    return search ? [...asFunctions(names), search] : asFunctions(names);
  }
  if (provider.quirks.functionsOnly) return [...asFunctions(names), ...kept.filter(isSearch)];
  const own = asFunctions(names).filter((_, index) => names.tools[index]?.own);
  return kept.length + own.length > 0 || raw.tools ? [...kept, ...own] : undefined;
}

const isSearch = (tool: JsonObject): boolean => asText(tool.type).startsWith('web_search');
const asFunctions = declareWith((tool): FunctionTool => ({ type: 'function', ...tool, strict: false }));

function reasoningField({ model, raw, effort: asked }: AdapterRequest, lite: boolean): JsonObject | undefined {
  if (model.reasoning === false || (!raw.reasoning && !model.effort)) return undefined;
  const reasoning = { ...asObject(raw.reasoning) };
  if (!lite) delete reasoning.context;
  const listed = asObjects(model.codexEntry?.supported_reasoning_levels).some(
    ({ effort }) => effort === reasoning.effort,
  );
  const wanted = wantedEffort(model, asked);
  if (model.effort || (wanted && model.efforts?.length && !listed)) {
    reasoning.effort = wanted && model.efforts?.length ? clampEffort(model, wanted) : wanted;
  }
  return reasoning;
}

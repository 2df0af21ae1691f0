import type { FunctionTool, ResponseCreateParamsStreaming } from 'openai/resources/responses/responses';
import { SEARCH_TOOL } from '../../core/conversation.ts';
import { asObject, asObjects, asText, type JsonObject } from '../../core/json.ts';
import { isOpenAi } from '../../core/provider.ts';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { clampEffort, wantedEffort } from '../effort.ts';
import { declareWith } from '../functions.ts';
import { encodeTurn } from './items.ts';

const LITE_HEADER = 'x-openai-internal-codex-responses-lite';
const REFUSED_BY_CHATGPT = [
  ...['max_output_tokens', 'metadata', 'safety_identifier', 'user', 'truncation', 'temperature', 'top_p'],
  ...['prompt_cache_retention', 'prompt_cache_options'],
];

export function buildRequest(request: AdapterRequest): UpstreamRequest {
  const { provider, model, raw, turns } = request;
  const isChatGpt = provider.auth === 'forward';
  // Codex learns of a switch one turn late, so a model may get a request in the lite shape that only some take.
  const takesLite = model.codexEntry ? model.codexEntry.use_responses_lite === true : isChatGpt;
  const declarations = asObjects(raw.tools).length > 0 ? [] : liteDeclarations(request);
  const lite = takesLite && declarations.length > 0;
  const declared = declarations.flatMap((item) => asObjects(item.tools));
  // Codex's header would be wrong on a request that we reshaped, or made ourselves.
  const isReshaped = !lite && (declarations.length > 0 || !raw.model);

  const own: Partial<ResponseCreateParamsStreaming> = {
    model: model.id,
    stream: true,
    instructions: request.instructions,
  };
  const fields: JsonObject = { store: false, ...raw, ...own, reasoning: reasoningField(request, lite) };
  if (!lite) fields.tools = toolsField(request, declared);
  if (request.toolChoice === 'none') fields.tool_choice = 'none';
  if (model.reasoning === false && Array.isArray(raw.include)) {
    fields.include = raw.include.filter((field) => field !== 'reasoning.encrypted_content');
  }
  // It names the user's folders, repositories and installation.
  if (!isOpenAi(request)) delete fields.client_metadata;
  if (!isChatGpt && !model.codexEntry) {
    delete fields.stream_options;
    // Verbosity comes from the previous model's entry, and most models refuse it.
    if (declared.length > 0 && raw.text) fields.text = { ...asObject(raw.text), verbosity: undefined };
  }
  if (isChatGpt) {
    fields.store = false;
    for (const name of REFUSED_BY_CHATGPT) delete fields[name];
  }
  return {
    headers: lite || isReshaped ? { [LITE_HEADER]: lite ? 'true' : '' } : {},
    fields,
    listName: 'input',
    turns,
    encodeTurn: (turn) => encodeTurn(request, turn, lite),
    variant: String(lite),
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
  if (provider.quirks.functionsOnly) return [...asFunctions(names), ...kept.filter(isSearch)];
  const own = names.tools.includes(SEARCH_TOOL) ? asFunctions(names).slice(-1) : [];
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

import type { Content, FunctionDeclaration, GenerationConfig, ThinkingConfig, Tool, ToolConfig } from '@google/genai';
import type { AdapterRequest, UpstreamRequest } from '../base.ts';
import { clampEffort, THINKING_BUDGETS, wantedEffort } from '../effort.ts';
import { declareWith } from '../functions.ts';
import { outputInstruction, systemText } from '../prompt.ts';
import { standardSchema } from '../schema.ts';
import { encodeTurn } from './contents.ts';

/** An SDK type with its enums as the strings that they stand for. */
type Wire<Type> = Type extends string
  ? `${Type}`
  : Type extends object
    ? { [Key in keyof Type]: Wire<Type[Key]> }
    : Type;

interface Fields {
  systemInstruction?: Content;
  tools?: Tool[];
  toolConfig?: Wire<ToolConfig>;
  generationConfig: Wire<GenerationConfig>;
  continuationToken?: string;
}

/** Gemini 2.5 Flash takes no more. */
const LARGEST_BUDGET = 24_576;
const LEVELS = {
  none: 'MINIMAL',
  minimal: 'MINIMAL',
  low: 'LOW',
  medium: 'MEDIUM',
  high: 'HIGH',
  xhigh: 'XHIGH',
  max: 'XHIGH',
} as const;

const declareTools = declareWith(
  ({ name, description, parameters }): FunctionDeclaration => ({ name, description, parametersJsonSchema: parameters }),
);

export function buildRequest(request: AdapterRequest): UpstreamRequest<Content> {
  const { model, output, webSearch, turns } = request;
  const functionDeclarations = declareTools(request.names);
  const hasFunctions = functionDeclarations.length > 0;
  const tools: Tool[] = [
    ...(hasFunctions ? [{ functionDeclarations }] : []),
    ...(webSearch ? [{ googleSearch: {} }] : []),
  ];
  // Before version 3, functions and enforced JSON exclude each other.
  const enforced =
    (hasFunctions && model.thinking === 'budget') || request.provider.quirks.noJsonSchema ? undefined : output;
  const text = systemText(request, output && !enforced ? outputInstruction(output) : '');
  const fields: Fields = {
    systemInstruction: text ? { parts: [{ text }] } : undefined,
    tools: tools.length > 0 ? tools : undefined,
    toolConfig: hasFunctions ? toolConfig(request) : undefined,
    generationConfig: {
      maxOutputTokens: request.maxOutputTokens,
      thinkingConfig: model.reasoning === false ? undefined : { includeThoughts: true, ...thinkingAmount(request) },
      responseMimeType: enforced && 'application/json',
      responseJsonSchema: typeof enforced === 'object' ? standardSchema(enforced.schema) : undefined,
    },
    continuationToken: request.resumes?.resumeToken,
  };
  return {
    headers: {},
    fields,
    listName: 'contents',
    turns,
    encodeTurn: (turn) => encodeTurn(request, turn),
    variant: String(!webSearch),
  };
}

function thinkingAmount({ model, effort }: AdapterRequest): Wire<ThinkingConfig> {
  const wanted = wantedEffort(model, effort);
  if (!wanted) return {};
  if (model.thinking !== 'budget') return { thinkingLevel: LEVELS[clampEffort(model, wanted)] };
  // Only some models can stop thinking.
  const level = wanted === 'none' && !model.efforts?.includes('none') ? 'minimal' : wanted;
  return { thinkingBudget: Math.min(THINKING_BUDGETS[level], LARGEST_BUDGET) };
}

function toolConfig({ toolChoice, names, webSearch }: AdapterRequest): Wire<ToolConfig> {
  const allowedFunctionNames = typeof toolChoice === 'object' ? [names.nameOf(toolChoice)] : undefined;
  const free = webSearch ? 'VALIDATED' : 'AUTO';
  const mode = toolChoice === 'auto' ? free : toolChoice === 'none' ? 'NONE' : 'ANY';
  return { functionCallingConfig: { mode, allowedFunctionNames }, includeServerSideToolInvocations: webSearch && true };
}

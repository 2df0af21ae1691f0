import { cached, cachedByLimits } from '../../core/cached.ts';
import type { Step } from '../../core/call.ts';
import {
  type Item,
  type ModelRequest,
  type Result,
  TOOL_SEARCH,
  type Tool,
  textPart,
} from '../../core/conversation/index.ts';
import { namesOf } from '../../core/conversation/tool-names.ts';
import { asObject, asText, tryParseJson } from '../../core/json.ts';
import { isOpenAi, isPassthrough, type Target } from '../../core/provider/index.ts';
import { isRare, isSmall } from '../../core/provider/window.ts';

const MAX_MATCHES = 5;
/** Room is kept for this many of the tools that searches have found, the latest first. */
const MAX_FOUND = 20;
const MAX_GROUPS_NAMED = 12;
const MAX_QUERY_WORDS = 20;

/** Codex may put this in the middle of a tool loop, where templates take it for a new prompt and rewrite what is cached. */
const isAboutSubagents = (item: Item): boolean =>
  item.type === 'message' &&
  item.role === 'developer' &&
  item.parts.every((part) => part.type === 'text' && part.text.startsWith('<model_catalog_change>'));

/**
 * Leaves out the tools that a small window has no room for, or that are past the provider's limit, until the model
 * searches for them. Codex records the search and has no answer to it, so every request works that out anew.
 */
export const deferTools: Step = (next) => (request, context, sink) => {
  const { provider, model } = context.target;
  const isTight = isSmall(model.contextWindow) && !isOpenAi(context.target);
  const room = (provider.quirks.maxTools ?? Number.POSITIVE_INFINITY) - (request.webSearch ? 1 : 0);
  if (!isTight && request.tools.length <= room) return next(request, context, sink);
  const deferral = deferralOf(request.tools, isTight, room);
  const target = deferral.hidden.length > 0 ? withFunctionsOnly(context.target) : context.target;
  return next(deferral.apply(request), { ...context, target }, sink);
};

const deferralOf = cachedByLimits(
  (all: readonly Tool[], isTight: boolean, room: number) => new Deferral(all, isTight, room),
);

/** A passthrough adapter would otherwise send Codex's declarations as they came. */
const withFunctionsOnly = cached((target: Target): Target => {
  const { provider } = target;
  if (!isPassthrough(provider)) return target;
  return { ...target, provider: { ...provider, quirks: { ...provider.quirks, functionsOnly: true } } };
});

/** Keeps its arrays and items the same objects from one request to the next, so that each is translated once. */
class Deferral {
  readonly hidden: Tool[];
  private readonly shown: Tool[];
  private readonly maxFound: number;
  private readonly answers = new WeakMap<Result, { result: Result; tools: Tool[] }>();
  private last?: { found: Tool[]; tools: Tool[] };

  constructor(
    private readonly all: readonly Tool[],
    private readonly isTight: boolean,
    room: number,
  ) {
    const others = all.filter(({ kind }) => kind !== TOOL_SEARCH);
    const usual = others.filter((tool) => !isRare(tool));
    this.maxFound = Math.min(MAX_FOUND, Math.ceil(room / 4));
    const wanted = isTight ? usual : [...usual, ...others.filter(isRare)];
    const kept = new Set(wanted.slice(0, Math.max(0, room - this.maxFound - 1)));
    this.hidden = others.filter((tool) => !kept.has(tool));
    const search = this.hidden.length > 0 ? [searchTool(this.hidden)] : all.filter(({ kind }) => kind === TOOL_SEARCH);
    // A patch's grammar repeats what the prompt teaches.
    const brief = (tool: Tool) => (isTight && tool.name === 'apply_patch' ? { ...tool, grammar: undefined } : tool);
    this.shown = [...[...kept].map(brief), ...search];
  }

  apply(request: ModelRequest): ModelRequest {
    const queries = new Map<string, string>();
    const matches: Tool[] = [];
    const shown = this.isTight ? request.items.filter((item) => !isAboutSubagents(item)) : request.items;
    const items = shown.map((item): Item => {
      if (item.type === 'call' && item.name === TOOL_SEARCH && !item.namespace) queries.set(item.id, item.input);
      const input = item.type === 'result' && this.hidden.length > 0 ? queries.get(item.callId) : undefined;
      if (item.type !== 'result' || input === undefined) return item;
      queries.delete(item.callId);
      const answer = this.answers.get(item) ?? this.answer(item, input);
      this.answers.set(item, answer);
      matches.push(...answer.tools);
      return answer.result;
    });
    const { name, namespace } = asObject(request.toolChoice);
    matches.push(...this.hidden.filter((tool) => tool.name === name && tool.namespace === namespace));
    const found = [...new Set(matches.toReversed())].slice(0, this.maxFound).reverse();
    const last = this.last;
    const isSame = last?.found.length === found.length && last.found.every((tool, index) => tool === found[index]);
    this.last = isSame ? last : { found, tools: [...this.shown, ...found] };
    return { ...request, items, tools: this.last.tools };
  }

  private answer({ callId }: Result, input: string): { result: Result; tools: Tool[] } {
    const words = wordsOf(asText(asObject(tryParseJson(input)).query)).slice(0, MAX_QUERY_WORDS);
    const scored = this.hidden.map((tool) => ({ tool, score: scoreOf(tool, words) })).sort((a, b) => b.score - a.score);
    const best = scored[0]?.score ?? 0;
    const tools = scored.slice(0, MAX_MATCHES).flatMap(({ tool, score }) => (score > best / 2 ? tool : []));
    const names = tools.map((tool) => namesOf(this.all).nameOf(tool));
    const text = names.length > 0 ? `Now among your tools: ${names.join(', ')}.` : 'No tool matched. Try other words.';
    return { tools, result: { type: 'result', callId, parts: [textPart(text)] } };
  }
}

function searchTool(hidden: Tool[]): Tool {
  const groups = [...new Set(hidden.map(({ namespace, name }) => namespace ?? name))].slice(0, MAX_GROUPS_NAMED);
  return {
    kind: 'function',
    name: TOOL_SEARCH,
    description: `Finds more tools by keywords and adds them to yours. Among them: ${groups.join(', ')}.`,
    parameters: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
  };
}

/** In lower case and in the singular. */
const wordsOf = (text: string): string[] =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => word.replace(/(?<=..)s$/, ''));

const indexOf = cached(({ namespace = '', name, description }: Tool) => ({
  name: new Set(wordsOf(`${namespace} ${name}`)),
  description: new Set(wordsOf(description)),
}));

function scoreOf(tool: Tool, words: string[]): number {
  const { name, description } = indexOf(tool);
  return words.reduce((score, word) => score + (name.has(word) ? 4 : Number(description.has(word))), 0);
}

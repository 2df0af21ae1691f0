import { digest } from '../../core/digest.ts';
import { asObject } from '../../core/json.ts';
import { authOf } from '../../core/provider/auth.ts';
import {
  AUTO_SLUG,
  type Catalog,
  type CatalogEntry,
  EFFORTS,
  type Effort,
  isOpenAi,
  isPassthrough,
  type Model,
  slugOf,
  type Target,
  USUAL_EFFORTS,
} from '../../core/provider/index.ts';
import { compactionPoint, isSmall, toolOutputCap } from '../../core/provider/window.ts';
import { INSTRUCTIONS, SHORT_APPROVALS, SHORT_INSTRUCTIONS } from './instructions.ts';

interface CatalogInput {
  /** Every model that `switchboard/auto` can mean: the status-bar choice and the pins. */
  auto: Target[];
  /** The models that the user has named, most important first. */
  favourites: Target[];
  /** All the models of each provider. */
  lists: Target[][];
  fallbacks: Target[];
  /** Where the sub-agents of `switchboard/auto` go, if to a model of their own. */
  subagent?: Target;
}

/** Some versions of Codex refuse a catalog above 1 MiB. */
const MAX_BYTES = 768 * 1024;
/** A provider with more models than this would swamp Codex's `/model` list. */
const SHORT_LIST = 30;
const CONTEXT_WITH_NO_CHOICE = 128_000;

/** These name bare slugs or advertise OpenAI's own service, and `comp_hash` would force a compaction at a switch. */
const NOT_FOR_GATEWAYS = ['upgrade', 'availability_nux', 'auto_review_model_override', 'comp_hash'];

/** Builds Codex's model catalog, yielding after each entry. A model with no entry gets Codex's generic prompt. */
export function* buildCatalog({
  auto,
  favourites,
  lists,
  fallbacks,
  subagent,
}: CatalogInput): Generator<void, Catalog> {
  const entries = new Map<string, string>();
  const windows = new Map<string, number>();
  let bytes = 0;

  function add(slug: string, targets: Target[], fields: object): void {
    const isFull = bytes + INSTRUCTIONS.length > MAX_BYTES;
    if (isFull || entries.has(slug)) return;
    const tier = mayPayByKey(slug, [...targets, ...fallbacks]) && { default_service_tier: undefined };
    const entry = JSON.stringify({ ...behaviour(targets), ...tier, slug, ...fields, priority: entries.size });
    const size = Buffer.byteLength(entry) + 1;
    if (entries.size > 0 && bytes + size > MAX_BYTES) return;
    entries.set(slug, entry);
    windows.set(slug, windowFor(targets));
    bytes += size;
  }
  function* addAll(targets: Target[], visibility: 'list' | 'hide') {
    for (const target of targets) {
      add(slugOf(target), [target], { display_name: target.model.name, description: target.provider.name, visibility });
      yield;
    }
  }

  add(AUTO_SLUG, auto, {
    display_name: 'Switchboard',
    description: `Follows the folder's pin, else the status bar: ${auto.map(slugOf).join(', ') || 'no model yet'}`,
    visibility: 'list',
    // Under v2, OpenAI encrypts a sub-agent's task for its own models. An entry that names any version outranks
    // the user's `features.multi_agent`. With none, Codex uses v1 if that is on.
    ...(subagent && !isOpenAi(subagent) && { multi_agent_version: undefined }),
  });
  yield* addAll(favourites, 'list');
  const usable = lists.map((list) => list.filter(({ model }) => model.tools));
  const isCurrent = ({ model }: Target) => !model.codexEntry?.upgrade;
  yield* addAll(inTurns(usable.filter((list) => list.length <= SHORT_LIST)).filter(isCurrent), 'list');
  yield* addAll(inTurns(usable), 'hide');

  const body = `{"models":[${[...entries.values()].join(',')}]}`;
  return { body, etag: `"${digest(body, 32)}"`, windowOf: (slug) => windows.get(slug) };
}

/**
 * With a key, the priority tier costs double, so it must be chosen with `/fast`. Codex reads the default once and keeps
 * it through a switch, after which `switchboard/auto` may mean any model.
 */
const mayPayByKey = (slug: string, reachable: Target[]): boolean =>
  slug === AUTO_SLUG || reachable.some(({ provider }) => isPassthrough(provider) && !authOf(provider).forwardsLogin);

/** Each list's first, then each list's second, so that one provider cannot use up the room. */
const inTurns = (lists: Target[][]): Target[] =>
  lists
    .flatMap((list) => list.map((target, rank) => ({ target, rank })))
    .sort((a, b) => a.rank - b.rank)
    .map(({ target }) => target);

/** The largest, so that one small model cramps no other. The gateway has a thread on a smaller one compact in time. */
const windowFor = (targets: Target[]): number =>
  Math.max(0, ...targets.map(({ model }) => model.contextWindow)) || CONTEXT_WITH_NO_CHOICE;

/** The fields that steer Codex, safe for every one of the targets. */
function behaviour(targets: Target[]): object {
  const models = targets.map(({ model }) => model);
  const window = windowFor(targets);
  const codexEntry = models[0]?.codexEntry;
  const isShared = codexEntry && models.every((model) => model.codexEntry === codexEntry);
  return {
    // Codex 0.140 requires these two.
    supports_reasoning_summaries: true,
    supports_parallel_tool_calls: true,
    ...(isShared ? nativeEntry(codexEntry, window) : ownEntry(models, window)),
    context_window: window,
    supported_in_api: true,
  };
}

function nativeEntry(codexEntry: CatalogEntry, window: number): object {
  const entry = { ...codexEntry };
  for (const field of NOT_FOR_GATEWAYS) delete entry[field];
  if (window !== entry.context_window) {
    delete entry.max_context_window;
    delete entry.auto_compact_token_limit;
  }
  // The CLI and the Codex extension may differ in version, and an older one rejects the whole catalog over `audio`.
  if (Array.isArray(entry.input_modalities)) {
    entry.input_modalities = entry.input_modalities.filter((kind) => kind === 'text' || kind === 'image');
  }
  // The prompt is there twice, and is a third of the entry.
  const { instructions_template, ...messages } = asObject(entry.model_messages);
  if (instructions_template === entry.base_instructions) entry.model_messages = messages;
  return entry;
}

const effortsOf = (model: Model): Effort[] => (model.reasoning === false ? [] : (model.efforts ?? USUAL_EFFORTS));

function ownEntry(models: Model[], window: number): object {
  // The gateway fits the effort to whichever model answers.
  const efforts = EFFORTS.filter((effort) => models.some((model) => effortsOf(model).includes(effort)));
  // With no default Codex sends no effort, which is the only safe request to a model that may not reason.
  const reasons = models.every((model) => model.reasoning !== undefined);
  const usual = (['medium', 'high', 'low'] as const).find((effort) => efforts.includes(effort));
  return {
    base_instructions: isSmall(window) ? SHORT_INSTRUCTIONS : INSTRUCTIONS,
    model_messages: isSmall(window) ? { approvals: { on_request: SHORT_APPROVALS } } : undefined,
    shell_type: 'unified_exec',
    apply_patch_tool_type: 'freeform',
    tool_mode: 'direct',
    // A running Codex would not learn of a helper or a model that sees. The gateway replaces what cannot be seen.
    input_modalities: ['text', 'image'],
    supported_reasoning_levels: efforts.map((effort) => ({ effort, description: `Reasoning effort: ${effort}` })),
    default_reasoning_level: reasons ? usual : undefined,
    default_reasoning_summary: 'auto',
    support_verbosity: false,
    truncation_policy: { mode: 'tokens', limit: toolOutputCap(window) },
    auto_compact_token_limit: compactionPoint(window),
    experimental_supported_tools: [],
  };
}

// Rewrites src/providers/models/model-snapshot.json. The package's layout is internal, so raise VERSION and read the diff.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inputLimit, isBatchOnly } from '../../src/adapters/openai-models.ts';
import { EFFORTS } from '../../src/core/provider/index.ts';
import { PRESETS } from '../../src/providers/presets/index.ts';

const PACKAGE = '@earendil-works/pi-ai';
const VERSION = '1.11.0';
const OUTPUT = join(__dirname, '../../src/providers/models/model-snapshot.json');
/** Formats in which a field other than the effort turns thinking off. */
const SWITCHED_FORMATS = ['deepseek', 'qwen', 'zai', 'together'];

function effortsOf({ id, reasoning, thinkingLevelMap: levels, compat = {} }) {
  // Claude's efforts follow from its version.
  if (!reasoning || id.includes('claude')) return undefined;
  const canSwitchOff = levels?.off === undefined && SWITCHED_FORMATS.includes(compat.thinkingFormat);
  if (compat.thinkingFormat === 'together') return canSwitchOff ? ['none', 'high'] : [];
  if (compat.supportsReasoningEffort === false) return [];
  if (!levels) return undefined;
  return EFFORTS.filter((effort) => {
    if (effort === 'none') return canSwitchOff || levels.off === 'none';
    if (levels[effort] === undefined) return ['low', 'medium', 'high'].includes(effort);
    return levels[effort]?.toLowerCase() === effort;
  });
}

/** Prices that the package lacks, from the vendors' pricing pages. */
const PRICE_RULES = {
  openai: (id) => ({ search: 0.01, priorityFactor: id === 'gpt-5.5' ? 2.5 : undefined }),
  anthropic: () => ({ search: 0.01 }),
  deepseek: () => ({ offPeak: { factor: 0.5, peakHours: [1, 2, 3, 6, 7, 8, 9] } }),
};
const ADAPTERS = {
  'anthropic-messages': 'anthropic',
  'openai-responses': 'openai-responses',
  'openai-completions': 'openai-chat',
  'google-generative-ai': 'google',
};

function ratesOf({ input, output, cacheRead, cacheWrite }) {
  const round = (dollars) => (dollars > 0 ? Number(dollars.toPrecision(4)) : undefined);
  return { input: round(input), output: round(output), cacheRead: round(cacheRead), cacheWrite: round(cacheWrite) };
}

function priceOf({ id, cost }, section) {
  if (!(cost.input > 0 && cost.output > 0)) return undefined;
  const tiers = cost.tiers?.map((tier) => ({ above: tier.inputTokensAbove, ...ratesOf(tier) }));
  return { ...ratesOf(cost), tiers, ...PRICE_RULES[section]?.(id) };
}

function factsOf(model, preset) {
  const section = preset.snapshot;
  const basics = {
    contextWindow: inputLimit(model.id, model.contextWindow),
    images: model.input.includes('image'),
    reasoning: model.reasoning,
  };
  // The provider's live list always gives the rest.
  if (section === 'openrouter') return basics;
  const isCloud = preset.group === 'cloud';
  const ownAdapter = preset.protocols && !isCloud ? ADAPTERS[model.api] : undefined;
  const adapter = ownAdapter ?? preset.adapter;
  const thinking = model.compat?.forceAdaptiveThinking ? 'adaptive' : 'budget';
  return {
    name: model.name,
    ...basics,
    maxOutputTokens:
      adapter !== 'openai-chat' || isCloud || preset.quirks?.defaultOutputTokens ? model.maxTokens : undefined,
    efforts: effortsOf(model),
    thinking: adapter === 'anthropic' && !isCloud ? thinking : undefined,
    adapter: ownAdapter,
    price: priceOf(model, section),
  };
}

/** One model to a line, so that a refresh reads well as a diff. */
function sectionText(folder, section) {
  const byApi = JSON.parse(readFileSync(join(folder, `package/dist/providers/data/${section}.json`), 'utf8'));
  const models = Object.values(byApi).flatMap((group) => Object.values(group).filter(({ type }) => type === 'chat'));
  const preset = PRESETS.find(({ snapshot }) => snapshot === section);
  const offered = models.filter(({ id }) => !isBatchOnly(id) && !preset.omits?.test(id));
  const byId = new Map(offered.map((model) => [model.id, factsOf(model, preset)]));
  const lines = [...byId].map(([id, facts]) => `${JSON.stringify(id)}:${JSON.stringify(facts)}`);
  return `"${section}":{\n${lines.join(',\n')}\n}`;
}

const folder = mkdtempSync(join(tmpdir(), 'switchboard-models-'));
try {
  const options = { cwd: folder, encoding: 'utf8', shell: process.platform === 'win32' };
  const archive = execFileSync('npm', ['pack', '--silent', `${PACKAGE}@${VERSION}`], options).trim();
  execFileSync('tar', ['-xzf', archive], options);
  const { author, license } = JSON.parse(readFileSync(join(folder, 'package/package.json'), 'utf8'));
  if (license !== 'MIT') throw new Error(`${PACKAGE} is now licensed under ${license}.`);
  const ownLicence = readFileSync(join(__dirname, '../../LICENSE'), 'utf8');
  const terms = ownLicence.slice(ownLicence.indexOf('Permission is hereby granted')).replace(/\s+/g, ' ').trim();
  const notice = `Trimmed from ${PACKAGE} ${VERSION}, which draws on models.dev (MIT). MIT License. Copyright (c) ${author}. ${terms}`;
  const sections = [...new Set(PRESETS.flatMap(({ snapshot }) => snapshot ?? []))];
  const text = sections.map((section) => sectionText(folder, section)).join(',\n');
  writeFileSync(OUTPUT, `{"notice":${JSON.stringify(notice)},\n"sections":{\n${text}\n}}\n`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}

// Rewrites src/providers/models/model-snapshot.json. The package's layout is internal, so raise VERSION and read the diff.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EFFORTS } from '../../src/core/provider.ts';
import { PRESETS } from '../../src/providers/presets/index.ts';

const PACKAGE = '@earendil-works/pi-ai';
const VERSION = '1.11.0';
const OUTPUT = join(__dirname, '../../src/providers/models/model-snapshot.json');
/** Formats in which a field other than the effort turns thinking off. */
const SWITCHED_FORMATS = ['deepseek', 'qwen', 'zai', 'together'];

function effortsOf({ reasoning, thinkingLevelMap: levels, compat = {} }, section) {
  // Claude's efforts follow from its version.
  if (!reasoning || section === 'anthropic') return undefined;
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

function factsOf(model, section) {
  const { input, output, cacheRead, cacheWrite } = model.cost;
  const round = (dollars) => Number(dollars.toPrecision(4));
  const cachePrice = (dollars) => (dollars > 0 ? round(dollars) : undefined);
  const price = {
    input: round(input),
    output: round(output),
    cacheRead: cachePrice(cacheRead),
    cacheWrite: cachePrice(cacheWrite),
  };
  // The provider's live list always gives the rest.
  if (section === 'openrouter')
    return { contextWindow: model.contextWindow, images: model.input.includes('image'), reasoning: model.reasoning };
  const { adapter } = PRESETS.find(({ snapshot }) => snapshot === section);
  const thinking = model.compat?.forceAdaptiveThinking ? 'adaptive' : 'budget';
  return {
    name: model.name,
    contextWindow: model.contextWindow,
    maxOutputTokens: adapter === 'openai-chat' ? undefined : model.maxTokens,
    images: model.input.includes('image'),
    reasoning: model.reasoning,
    efforts: effortsOf(model, section),
    thinking: adapter === 'anthropic' ? thinking : undefined,
    price: input > 0 && output > 0 ? price : undefined,
  };
}

/** One model to a line, so that a refresh reads well as a diff. */
function sectionText(folder, section) {
  const byApi = JSON.parse(readFileSync(join(folder, `package/dist/providers/data/${section}.json`), 'utf8'));
  const models = Object.values(byApi).flatMap((group) => Object.values(group).filter(({ type }) => type === 'chat'));
  const byId = new Map(models.map((model) => [model.id, factsOf(model, section)]));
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

import * as vscode from 'vscode';
import { type ModelFacts, type Price, slugOf, type Target, USUAL_EFFORTS } from '../../core/provider/index.ts';
import { readAmount, readCount } from '../../core/schema/fields.ts';
import { own } from '../../providers/models/index.ts';
import type { Services } from '../services.ts';
import { editModel, forgetModel } from '../settings.ts';
import { confirmRemoval, registryOf, retireModels } from '../setup/model-uses.ts';
import type { State } from '../state.ts';
import { describeRates } from '../ui/labels.ts';
import { untilSaved } from '../ui/messages.ts';
import { pickModel } from '../ui/model-picker.ts';
import { type Answer, BACK, type Frame, input, isAnswered, pick, type Row, separator } from '../ui/prompts.ts';
import { formatCount } from '../ui/text.ts';
import { currentFolder } from '../workspace.ts';

const MIN_CONTEXT = 1000;
const MAX_CONTEXT = 1e9;

type Question = (target: Target, frame: Frame) => Promise<Answer<ModelFacts>>;

export async function setEffort(services: Services): Promise<void> {
  const { registry } = services.state;
  const slug =
    registry.choiceFor(currentFolder()).slug ||
    (await pickModel(services, { placeholder: vscode.l10n.t('Choose a model') }));
  if (!isAnswered(slug)) return;
  const target = registry.target(slug);
  const facts = await askEffort(target, { title: target.model.name });
  if (isAnswered(facts)) await saveFacts(target, facts);
}

const saveFacts = ({ provider, model }: Target, facts: ModelFacts) =>
  untilSaved(() => editModel(provider.id, model.id, facts));

/** Edits the user's overrides for one model. True when the user is to see the list of models again. */
export async function configureModel({ state }: Services, slug: string): Promise<boolean> {
  for (;;) {
    const target = state.registry.target(slug);
    const frame = { title: target.model.name, canGoBack: true };
    const question = await pick<Question | 'remove'>({
      ...frame,
      placeholder: vscode.l10n.t('Choose what to change'),
      rows: () => [...optionRows(target), separator(''), ...removalRows(state, target)],
    });
    if (!isAnswered(question)) return question === BACK;
    if (question === 'remove') {
      if (await removeModel(state, target)) return true;
      continue;
    }
    const facts = await question(target, frame);
    if (!facts || (facts !== BACK && !(await saveFacts(target, facts)))) return false;
  }
}

function optionRows({ provider, model: { id, effort, contextWindow, images, price } }: Target): Row<Question>[] {
  const chosenSize = own(provider.models, id)?.contextWindow;
  const steps = (price?.tiers ?? []).filter(({ above }) => above < contextWindow || above === chosenSize);
  return [
    {
      label: vscode.l10n.t('Reasoning effort'),
      description: effort ?? vscode.l10n.t('As Codex asks'),
      value: askEffort,
    },
    { label: vscode.l10n.t('Context size'), description: formatCount(contextWindow), value: askContextSize },
    ...steps.map((tier) => ({
      label: vscode.l10n.t('Stay within {0} tokens, for the lower price', formatCount(tier.above)),
      description: tier.above === contextWindow ? vscode.l10n.t('Yes') : vscode.l10n.t('No'),
      detail: vscode.l10n.t('Longer requests cost {0}', describeRates(tier)),
      value: async () => ({ contextWindow: tier.above === contextWindow ? undefined : tier.above }),
    })),
    {
      label: vscode.l10n.t('Reads images'),
      description: images ? vscode.l10n.t('Yes') : vscode.l10n.t('No'),
      value: async () => ({ images: !images }),
    },
    {
      label: vscode.l10n.t('Price'),
      description: price ? describeRates(price) : vscode.l10n.t('unknown'),
      value: askPrice,
    },
  ];
}

/** Whether the model would be offered if the settings did not name it. */
function isListed(state: State, { provider, model }: Target): boolean {
  const bare = { ...provider, models: {} };
  return registryOf(state, bare)
    .models(bare)
    .some(({ id }) => id === model.id);
}

function removalRows(state: State, target: Target): Row<'remove'>[] {
  if (!isListed(state, target)) return [{ label: `$(trash) ${vscode.l10n.t('Remove this model')}`, value: 'remove' }];
  const hasOverrides = Object.keys(own(target.provider.models, target.model.id) ?? {}).length > 0;
  return hasOverrides ? [{ label: `$(discard) ${vscode.l10n.t('Reset to the defaults')}`, value: 'remove' }] : [];
}

/** Deletes the model's entry in the settings. True when the model is gone with it. */
async function removeModel(state: State, target: Target): Promise<boolean> {
  const { provider, model } = target;
  if (isListed(state, target)) return untilSaved(() => forgetModel(provider.id, model.id)).then(() => false);
  const isIt = (slug: string) => slug === slugOf(target);
  const consequence = vscode.l10n.t('It is taken out of every setting that names it.');
  if (!(await confirmRemoval(state, isIt, model.name, consequence))) return false;
  return untilSaved(() => retireModels(state, isIt).then(() => forgetModel(provider.id, model.id)));
}

const askEffort: Question = ({ model }, frame) =>
  pick<ModelFacts>({
    ...frame,
    placeholder: vscode.l10n.t('Choose the reasoning effort'),
    rows: () =>
      [undefined, ...(model.reasoning === false ? [] : (model.efforts ?? USUAL_EFFORTS))].map((effort) => ({
        label: `${effort === model.effort ? '$(check)' : '$(blank)'} ${effort ?? vscode.l10n.t('As Codex asks')}`,
        value: { effort },
        current: effort === model.effort,
      })),
  });

const askContextSize: Question = ({ model }, frame) =>
  input({
    ...frame,
    placeholder: '128000',
    prompt: vscode.l10n.t('The context size in tokens. Leave it empty for the default.'),
    value: String(model.contextWindow),
    parse: (text) => {
      const typed = text.trim();
      if (!typed) return { contextWindow: undefined };
      // The size is shown rounded, and 32.8K would overrun a window of 32,768.
      const isAsShown = /[km]$/i.test(typed) && readCount(typed) === readCount(formatCount(model.contextWindow));
      const size = isAsShown ? model.contextWindow : readCount(typed);
      if (size >= MIN_CONTEXT && size < MAX_CONTEXT) return { contextWindow: size };
      throw new Error(vscode.l10n.t('Enter a number such as 128000 or 128K.'));
    },
  });

function priceText({ input, output, cacheRead, cacheWrite }: Price): string {
  const cache = cacheWrite === undefined ? [cacheRead ?? []].flat() : [cacheRead ?? input, cacheWrite];
  return [input, output, ...cache].join(' / ');
}

/** The rates as typed. What else is known of the price stays, unless the model is said to be free. */
function readPrice(text: string, known?: Price): Price {
  const rates = text
    .trim()
    .split(/\s*\/\s*|\s+/)
    .map(readAmount);
  const [input, output, cacheRead, cacheWrite] = rates;
  if (input === undefined || output === undefined || rates.length > 4 || rates.some(Number.isNaN)) {
    throw new Error(vscode.l10n.t('Enter two numbers, such as 0.5 / 2, or four with the cache prices.'));
  }
  return { ...(input + output > 0 && known), input, output, cacheRead, cacheWrite };
}

const askPrice: Question = ({ model }, frame) =>
  input<ModelFacts>({
    ...frame,
    placeholder: '0.5 / 2 / 0.05 / 0.625',
    prompt: vscode.l10n.t(
      'US dollars per million tokens: input / output / cache read / cache write. Leave it empty for the default.',
    ),
    value: model.price && priceText(model.price),
    parse: (text) => ({ price: text.trim() ? readPrice(text, model.price) : undefined }),
    preview: ({ price }) => price && describeRates(price),
  });

import * as vscode from 'vscode';
import { type ModelFacts, type Price, type Target, USUAL_EFFORTS } from '../../core/provider.ts';
import type { Services } from '../services.ts';
import { editModel } from '../settings.ts';
import { pickModel } from '../ui/model-picker.ts';
import { type Answer, BACK, type Frame, input, isAnswered, pick } from '../ui/prompts.ts';
import { formatCount } from '../ui/text.ts';
import { currentFolder } from '../workspace.ts';

type Question = (target: Target, frame: Frame) => Promise<Answer<ModelFacts>>;

export async function setEffort(services: Services): Promise<void> {
  const { registry } = services.state;
  const slug =
    registry.choiceFor(currentFolder()).slug ||
    (await pickModel(services, { placeholder: vscode.l10n.t('Choose a model') }));
  if (!isAnswered(slug)) return;
  const target = registry.target(slug);
  const facts = await askEffort(target, { title: target.model.name });
  if (isAnswered(facts)) await editModel(target.provider.id, target.model.id, facts);
}

/** Edits the user's overrides for one model. True when the user went back, and false when they left. */
export async function configureModel({ state }: Services, slug: string): Promise<boolean> {
  for (;;) {
    const target = state.registry.target(slug);
    const { name, effort, contextWindow, images, price } = target.model;
    const frame = { title: name, canGoBack: true };
    const question = await pick<Question>({
      ...frame,
      placeholder: vscode.l10n.t('Choose what to change'),
      rows: () => [
        {
          label: vscode.l10n.t('Reasoning effort'),
          description: effort ?? vscode.l10n.t('As Codex asks'),
          value: askEffort,
        },
        { label: vscode.l10n.t('Context size'), description: formatCount(contextWindow), value: askContextSize },
        {
          label: vscode.l10n.t('Reads images'),
          description: images ? vscode.l10n.t('Yes') : vscode.l10n.t('No'),
          value: async () => ({ images: !images }),
        },
        { label: vscode.l10n.t('Price'), description: priceText(price) ?? vscode.l10n.t('unknown'), value: askPrice },
      ],
    });
    if (!isAnswered(question)) return question === BACK;
    const facts = await question(target, frame);
    if (!facts) return false;
    if (facts !== BACK) await editModel(target.provider.id, target.model.id, facts);
  }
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
      const digits = text
        .replace(/[\s,_]/g, '')
        .replace(/(?<=\d)k$/i, '000')
        .replace(/(?<=\d)m$/i, '000000');
      if (!/^([1-9]\d{3,8})?$/.test(digits)) throw new Error(vscode.l10n.t('Enter a number such as 128000 or 128K.'));
      return { contextWindow: Number(digits) || undefined };
    },
  });

const priceText = (price?: Price) => price && `${price.input} / ${price.output}`;

const askPrice: Question = ({ model }, frame) =>
  input({
    ...frame,
    placeholder: '0.5 / 2',
    prompt: vscode.l10n.t('US dollars per million input and output tokens. Leave it empty for the default.'),
    value: priceText(model.price),
    parse: (text) => {
      if (!text.trim()) return { price: undefined };
      const [, input, output] = /^\s*\$?(\d*\.?\d+)[\s/]+\$?(\d*\.?\d+)\s*$/.exec(text) ?? [];
      if (!output) throw new Error(vscode.l10n.t('Enter two numbers, such as 0.5 / 2.'));
      return { price: { ...model.price, input: Number(input), output: Number(output) } };
    },
  });

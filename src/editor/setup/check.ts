import * as vscode from 'vscode';
import { type GatewayError, toGatewayError } from '../../core/errors.ts';
import { errorLabel } from '../ui/labels.ts';
import { type Answer, type Frame, isAnswered, type Step, wait } from '../ui/prompts.ts';
import { formatCount, plain } from '../ui/text.ts';
import type { Draft } from './draft.ts';

/** Codex's instructions and tools alone take most of this. */
const SMALLEST_USEFUL_CONTEXT = 16_000;

type Fixes = Record<'credential' | 'address' | 'model', Step>;

/** Saves the draft once one tool call has worked. A failure yields the step that mends it. */
export async function checkAndSave(draft: Draft, frame: Frame, fixes: Fixes): Promise<Answer<Step>> {
  // Only Codex holds the ChatGPT login, so there is nothing to check it with.
  if (draft.provider.auth === 'forward') return void (await draft.save());
  for (;;) {
    const message = vscode.l10n.t('Checking that {0} can call tools…', draft.target.model.name);
    const outcome = await wait(frame, message, (signal) => check(draft, signal));
    if (!isAnswered(outcome)) return outcome;
    if (outcome === 'passed') {
      await draft.save();
      return void announce(draft);
    }
    const fix = await askForFix(draft, outcome);
    if (fix === 'save') return void (await draft.save());
    if (fix !== 'retry') return fix && fixes[fix];
  }
}

async function check(draft: Draft, signal: AbortSignal): Promise<GatewayError | 'passed'> {
  const { checkModel } = await import('../../pipeline/helper/probe.ts');
  // The list can still correct the address, and brings the model's facts.
  await draft.listing;
  try {
    await checkModel(draft.access, draft.target, signal);
  } catch (error) {
    return toGatewayError(error);
  }
  // A local server tells its real context size only now that the model is loaded.
  if (draft.preset?.selfHosted || !draft.listed) await draft.list();
  return 'passed';
}

async function askForFix({ target }: Draft, { kind, message }: GatewayError) {
  const key = { title: vscode.l10n.t('Replace key'), fix: 'credential' } as const;
  const address = { title: vscode.l10n.t('Change address'), fix: 'address' } as const;
  const model = { title: vscode.l10n.t('Choose another model'), fix: 'model' } as const;
  const retry = { title: vscode.l10n.t('Try again'), fix: 'retry' } as const;
  const save = { title: vscode.l10n.t('Save anyway'), fix: 'save' } as const;
  type Button = typeof key | typeof address | typeof model | typeof retry | typeof save;
  const byKind: Partial<Record<typeof kind, Button[]>> = {
    auth: [key, address],
    quota: [retry, key],
    url: [address],
    network: [retry, address],
    timeout: [retry, address],
    model: [model, address],
    tools: [model, retry],
  };
  const tried = vscode.l10n.t('Address: {0}', target.provider.wire.turnUrl(target.provider, target.model.id));
  const options = { modal: true, detail: plain(`${message}\n\n${tried}`) };
  const buttons = [...(byKind[kind] ?? [retry, model]), save];
  return (await vscode.window.showErrorMessage(errorLabel(kind), options, ...buttons))?.fix;
}

async function announce({ target: { provider, model }, isNew }: Draft): Promise<void> {
  const [name, size] = [plain(model.name), formatCount(model.contextWindow)];
  if (model.contextWindow < SMALLEST_USEFUL_CONTEXT) {
    const text = vscode.l10n.t(
      '{0} has a context of only {1} tokens, too few for Codex. Raise it in its server.',
      name,
      size,
    );
    return void vscode.window.showWarningMessage(text);
  }
  const text = vscode.l10n.t('{0} works on {1}.', name, plain(provider.name));
  const actions = isNew ? [vscode.l10n.t('Open Codex terminal')] : [];
  if (await vscode.window.showInformationMessage(text, ...actions)) {
    await vscode.commands.executeCommand('switchboard.openTerminal');
  }
}

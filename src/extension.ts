import * as vscode from 'vscode';
import { messageOf } from './core/errors.ts';
import { activateCodexLink } from './editor/codex/index.ts';
import { registerCommands } from './editor/commands/index.ts';
import type { Services } from './editor/services.ts';
import { showError } from './editor/ui/messages.ts';
import { loadInSlices } from './platform/pace.ts';

let shutDown: (() => Promise<unknown>) | undefined;

/** Does what terminals, commands and the Codex extension need at once. The rest follows without holding up the editor. */
export function activate(context: vscode.ExtensionContext): Promise<void> | undefined {
  const log = vscode.window.createOutputChannel('Switchboard', { log: true });
  const services = loadInSlices(
    () => import('./core/schema/model-facts.ts'),
    () => import('./providers/settings/schema.ts'),
    () => import('./editor/start.ts'),
  ).then(({ start }): Promise<Services> => start(context, log, link));
  const link = activateCodexLink(context, log, services);
  services
    .then(({ gateway }) => gateway)
    .catch((error) => {
      log.error(`The gateway did not start: ${messageOf(error)}`);
      return showError(vscode.l10n.t('Switchboard could not start its gateway. {0}', messageOf(error)));
    });
  context.subscriptions.push(...registerCommands(services, log));
  shutDown = () => Promise.allSettled([link.deactivate(), services.then(({ close }) => close())]);
  // The Codex extension starts once this settles, and reads its config only then.
  return link.ready;
}

export const deactivate = (): Promise<unknown> | undefined => shutDown?.();

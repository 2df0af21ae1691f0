import * as vscode from 'vscode';
import { GatewayError, messageOf } from '../../core/errors.ts';
import type { Logger } from '../../platform/log.ts';
import { loadInSlices } from '../../platform/pace.ts';
import type { Services } from '../services.ts';
import { showError } from '../ui/messages.ts';
import { COMMAND_NAMES } from './names.ts';

export function registerCommands(services: Promise<Services>, log: Logger): vscode.Disposable[] {
  return COMMAND_NAMES.map((name) =>
    vscode.commands.registerCommand(`switchboard.${name}`, async (argument?: never) => {
      try {
        const ready = await services;
        const { HANDLERS } = await loadInSlices(() => import('./handlers.ts'));
        await HANDLERS[name](ready, argument ?? undefined);
      } catch (error) {
        if (error instanceof vscode.CancellationError) return;
        log.error(`${name}: ${error instanceof GatewayError ? error.summary : messageOf(error)}`);
        void showError(messageOf(error));
      }
    }),
  );
}

import * as vscode from 'vscode';
import type { Services } from '../services.ts';
import { addProvider } from '../setup/add-provider.ts';
import { diagnose } from './diagnose.ts';
import { lockFolder, pinFolder, unlockFolder, unpinFolder } from './folders.ts';
import { setFallbackModels, setHelperModel } from './helper-and-fallbacks.ts';
import { setEffort } from './model-options.ts';
import type { COMMAND_NAMES } from './names.ts';
import { changeAddress, checkProvider, refreshModels, removeProvider, renameProvider, setKey } from './providers.ts';
import { setDailyBudget, setRoleModels } from './roles-and-budget.ts';
import { switchProvider, useModel } from './switch.ts';

export const HANDLERS: Record<(typeof COMMAND_NAMES)[number], (services: Services, argument?: never) => unknown> = {
  switchProvider,
  addProvider: async (services) => useModel(services, await addProvider(services)),
  setKey,
  changeAddress,
  checkProvider,
  renameProvider,
  removeProvider,
  refreshModels,
  setEffort,
  setHelperModel,
  setFallbackModels,
  setRoleModels,
  setDailyBudget,
  pinFolder,
  unpinFolder,
  lockFolder,
  unlockFolder,
  diagnose,
  showUsage: () => vscode.commands.executeCommand('switchboard.usage.focus'),
  openManual: ({ context }) =>
    vscode.commands.executeCommand(
      'markdown.showPreview',
      vscode.Uri.joinPath(context.extensionUri, 'dist/manual/README.md'),
    ),
  showLog: ({ log }) => log.show(),
};

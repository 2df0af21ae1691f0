// Pins and locks hold only for a Codex that passes through the gateway, so Off leaves config.toml connected while any
// exists. The gateway then stands in for the user's own provider in every other folder.
import * as vscode from 'vscode';
import { ownConfig } from '../../codex/config/index.ts';
import { type Obstacle, readOwnProvider } from '../../codex/config/own-provider.ts';
import { type OwnModel, ownModelOf } from '../../host/own-model.ts';
import { plain } from '../ui/text.ts';
import type { InstalledCodex } from './installed-codex.ts';

export type StandIn =
  { own: OwnModel; needsLogin: boolean; problem?: never } | { own?: never; needsLogin?: never; problem: string };

export async function findStandIn(home: string, codex: InstalledCodex, forwardsLogin: boolean): Promise<StandIn> {
  const [{ own: config }, login] = await Promise.all([ownConfig(home), codex.login()]);
  const provider = readOwnProvider(config, login, process.env);
  if ('obstacle' in provider) return { problem: describe(provider) };
  const { name, needsLogin } = provider;
  // A folder pinned to ChatGPT would be sent the API key in place of a login.
  if (needsLogin && login !== 'chatgpt' && forwardsLogin) return { problem: describe({ name, obstacle: 'sign-in' }) };
  const modelId = config.string('model') ?? (await (await codex.find())?.defaultModel());
  if (!modelId) return { problem: vscode.l10n.t('config.toml names no model.') };
  return { own: ownModelOf(provider, modelId), needsLogin };
}

function describe(found: Obstacle): string {
  if (found.obstacle === 'variable') {
    return vscode.l10n.t("{0} needs {1}, which the editor's environment lacks.", found.name, found.variable);
  }
  return found.obstacle === 'login'
    ? vscode.l10n.t('Codex is not logged in.')
    : vscode.l10n.t('Switchboard cannot sign in to {0} for Codex.', found.name);
}

/** Says what Off could not do. `sentLogin` is whether the chats that are open send Codex's login. */
export async function explainOff({ problem, needsLogin }: StandIn, sentLogin: boolean): Promise<void> {
  if (needsLogin && !sentLogin) {
    const message = vscode.l10n.t(
      'Switchboard is off. In the Codex extension, start a new chat to use your own provider.',
    );
    void vscode.window.showInformationMessage(message);
  }
  if (!problem) return;
  const answer = await vscode.window.showWarningMessage(
    vscode.l10n.t(
      "The Codex extension and outside terminals get no answer while Switchboard is off: they stay connected for your pins and locks, and cannot reach your own provider. {0} If you disconnect, pins and locks hold only in the editor's terminals.",
      plain(problem),
    ),
    vscode.l10n.t('Disconnect'),
  );
  if (answer) await vscode.commands.executeCommand('switchboard.disconnectCodexExtension');
}

import { mkdirSync } from 'node:fs';
import * as vscode from 'vscode';
import { messageOf } from './core/errors.ts';
import { activateCodexLink } from './editor/codex/index.ts';
import { registerCommands } from './editor/commands/index.ts';
import { Credentials } from './editor/credentials/index.ts';
import { Secrets } from './editor/credentials/secrets.ts';
import { startGateway } from './editor/gateway.ts';
import { syncSettings } from './editor/settings-sync.ts';
import { State } from './editor/state.ts';
import { watchStorage } from './editor/storage-watcher.ts';
import { showError } from './editor/ui/messages.ts';
import { showUsageView } from './editor/usage/view.ts';
import { ActivityFeed } from './editor/views/activity-feed.ts';
import { notifyOfBudget } from './editor/views/budget.ts';
import { FailureAlerts } from './editor/views/failures.ts';
import { Health } from './editor/views/health.ts';
import { notifyOfNotices, notifyOfSettingsProblems } from './editor/views/notifications.ts';
import { showStatusBar } from './editor/views/status-bar.ts';
import { showTrees } from './editor/views/trees.ts';
import { Host } from './host/index.ts';
import { createNodeTransport } from './upstream/transport/node.ts';

let shutDown: (() => Promise<void>) | undefined;

export function activate(context: vscode.ExtensionContext): Promise<void> | undefined {
  const log = vscode.window.createOutputChannel('Switchboard', { log: true });
  const storageDir = context.globalStorageUri.fsPath;
  mkdirSync(storageDir, { recursive: true });

  const secrets = new Secrets(context.secrets, storageDir);
  const credentials = new Credentials(secrets);
  const feed = new ActivityFeed(storageDir, log);
  const host = new Host(storageDir, {
    transport: createNodeTransport(),
    ...credentials.source(),
    silenceLimitMs: () => state.settings.silenceTimeoutSeconds * 1000,
    log,
    onActivity: (activity) => feed.add(activity),
  });
  const { access, lists, usage } = host;
  const link = activateCodexLink(context, log);
  const storage = watchStorage(storageDir, log);
  const state: State = new State(context.globalState, lists, link);

  const health = new Health({ state, credentials, access, lists, feed });

  const parts = { context, log, storageDir, state, credentials, access, lists, usage, feed, health, link };
  const services = { ...parts, gateway: startGateway(parts, host) };
  services.gateway.catch((error) => {
    log.error(`The gateway did not start: ${messageOf(error)}`);
    return showError(vscode.l10n.t('Switchboard could not start its gateway. {0}', messageOf(error)));
  });

  context.subscriptions.push(
    state,
    health,
    storage,
    storage.onDidChange((file) => lists.load([file])),
    context.secrets.onDidChange(() => secrets.forget()),
    syncSettings(services, storage.onDidChange),
    showStatusBar(services, storage.onDidChange),
    showTrees(services),
    showUsageView(services, storage.onDidChange),
    new FailureAlerts(services),
    notifyOfNotices(services),
    // Ticks the walkthrough's step however Codex was started. A key that is already true when that opens never would.
    feed.onDidChange(({ purpose, state }) => {
      if (purpose === 'turn')
        void vscode.commands.executeCommand('setContext', 'switchboard.inTurn', state === 'running');
    }),
    notifyOfBudget(services),
    notifyOfSettingsProblems(services),
    // Pooled connections would go on using the old proxy.
    vscode.workspace.onDidChangeConfiguration(
      (event) => event.affectsConfiguration('http') && access.transport.close(),
    ),
    ...registerCommands(services),
  );
  shutDown = async () => {
    await Promise.allSettled([link.deactivate(), services.gateway.then((gateway) => gateway.close())]);
    await Promise.all([host.close(), feed.save()]);
  };
  // The Codex extension starts once this settles, and reads its config only then.
  return link.ready;
}

export const deactivate = (): Promise<void> | undefined => shutDown?.();

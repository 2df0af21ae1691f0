import { mkdirSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import * as vscode from 'vscode';
import { createNodeTransport, Host } from '../host/index.ts';
import type { CodexLink } from './codex/types.ts';
import { Credentials } from './credentials/index.ts';
import { Secrets } from './credentials/secrets.ts';
import { startGateway } from './gateway.ts';
import type { Services } from './services.ts';
import { syncSettings } from './settings-sync.ts';
import { State } from './state.ts';
import { watchStorage } from './storage-watcher.ts';
import { showUsageView } from './usage/view.ts';
import { ActivityFeed } from './views/activity-feed.ts';
import { notifyOfBudget } from './views/budget.ts';
import { FailureAlerts } from './views/failures.ts';
import { Health } from './views/health.ts';
import { notifyOfNotices, notifyOfSettingsProblems } from './views/notifications.ts';
import { showStatusBar } from './views/status-bar.ts';
import { showTrees } from './views/trees.ts';

/** Puts one window's parts together. */
export async function start(
  context: vscode.ExtensionContext,
  log: vscode.LogOutputChannel,
  link: CodexLink,
): Promise<Services> {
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
  const storage = watchStorage(storageDir, log);
  context.subscriptions.push(
    storage,
    storage.onDidChange((file) => lists.load([file])),
  );
  const state: State = new State(context.globalState, lists, link);
  // Reading the settings takes a slice of its own.
  await setImmediate();

  const health = new Health({ state, credentials, access, lists, feed });

  const parts = { context, log, storageDir, state, credentials, access, lists, usage, feed, health, link };
  const gateway = startGateway(parts, host);
  async function close(): Promise<void> {
    await Promise.allSettled([gateway.then((shared) => shared.close())]);
    await Promise.all([host.close(), feed.save()]);
  }
  const services = { ...parts, gateway, close };

  context.subscriptions.push(
    state,
    health,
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
  );
  return services;
}

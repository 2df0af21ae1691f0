import * as vscode from 'vscode';
import { folderRulesEndpoint } from '../codex/folder-rules.ts';
import { authOf } from '../core/auth.ts';
import type { Host, SharedGateway } from '../host/index.ts';
import type { Services } from './services.ts';

/** Joins the gateway that all windows share, and keeps Codex pointed at it. */
export async function startGateway(services: Omit<Services, 'gateway'>, host: Host): Promise<SharedGateway> {
  const { context, state, credentials, feed, lists, link } = services;
  const options = await host.gatewayOptions(state);

  let endpoint: SharedGateway['endpoint'] | undefined;
  const updateLink = () => {
    if (!endpoint) return;
    const { model, pinnedFolders, providers } = state.settings;
    link.update({
      endpoint,
      active: model !== '' || state.hasFolderRules,
      model,
      pinnedFolders,
      forwardsLogin: providers.some((provider) => authOf(provider).forwardsLogin),
      catalog: () => state.registry.catalog(),
    });
  };
  context.subscriptions.push(state.onDidChange(updateLink));

  const gateway: SharedGateway = await host.shareGateway({
    options: {
      ...options,
      ...credentials.source(() => gateway.handOver()),
      endpoints: folderRulesEndpoint((folder) => state.registry.choiceFor(folder)),
    },
    onEndpoint: (current) => {
      endpoint = current;
      updateLink();
    },
    onActivity: (activity) => feed.add(activity),
    // The cheapest call that the window itself has to answer.
    askWindow: () => vscode.commands.executeCommand('setContext', 'switchboard.answers', true),
  });
  void state.ready().then(() => (gateway.isOwner ? lists.refreshStale(state.settings.providers) : undefined));
  return gateway;
}

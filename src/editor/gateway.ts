import { authOf } from '../core/provider/auth.ts';
import type { Host, SharedGateway } from '../host/index.ts';
import type { Services } from './services.ts';
import { askWindow } from './workspace.ts';

/** Joins the gateway that all windows share, and keeps Codex pointed at it. */
export async function startGateway(services: Omit<Services, 'gateway' | 'close'>, host: Host): Promise<SharedGateway> {
  const { context, state, credentials, feed, lists, link } = services;
  const options = await host.gatewayOptions(state);

  let endpoint: SharedGateway['endpoint'] | undefined;
  const updateLink = () => {
    if (!endpoint) return;
    const { model, pinnedFolders, localOnlyFolders, locksEverything, providers } = state.settings;
    link.update({
      endpoint,
      active: model !== '' || state.hasFolderRules,
      model,
      pinnedFolders,
      localOnlyFolders,
      locksEverything,
      forwardsLogin: providers.some((provider) => authOf(provider).forwardsLogin),
      catalog: () => state.registry.catalog(),
    });
  };
  context.subscriptions.push(state.onDidChange(updateLink));

  const source = credentials.source(() => gateway.handOver());
  const gateway: SharedGateway = await host.shareGateway({
    options: {
      ...options,
      ...source,
      credential: async (provider) =>
        provider.id === state.own?.provider.id ? state.own.key : source.credential(provider),
    },
    onEndpoint: (current) => {
      endpoint = current;
      updateLink();
    },
    onActivity: (activity) => feed.add(activity),
    askWindow,
  });
  void state.ready().then(() => (gateway.isOwner ? lists.refreshStale(state.settings.providers) : undefined));
  return gateway;
}

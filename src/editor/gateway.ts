import * as vscode from 'vscode';
import { folderRulesEndpoint } from '../codex/folder-rules.ts';
import { codexHome } from '../codex/home.ts';
import type { Activity } from '../core/activity.ts';
import type { UsageHistory } from '../host/usage.ts';
import { findPreset } from '../providers/presets/index.ts';
import type { SharedGateway } from '../server/windows/index.ts';
import { secretOf } from './credentials.ts';
import type { Services } from './services.ts';

const RELIST_MS = 60_000;

/** Joins the gateway that all windows share, and keeps Codex pointed at it. */
export async function startGateway(services: Omit<Services, 'gateway'>, usage: UsageHistory): Promise<SharedGateway> {
  const { context, storageDir, state, access, credentials, feed, lists, link } = services;
  // Codex's first catalog should hold the cached models.
  await lists.loaded;
  const { joinGateway } = await import('../server/windows/index.ts');
  const { guardAgainstProjects } = await import('../codex/project-config.ts');
  const home = codexHome();

  let endpoint: SharedGateway['endpoint'] | undefined;
  const updateLink = () => {
    if (!endpoint) return;
    const { model, pinnedFolders, providers } = state.settings;
    link.update({
      endpoint,
      active: model !== '' || state.hasFolderRules,
      model,
      pinnedFolders,
      forwardsLogin: providers.some(({ auth }) => auth === 'forward'),
      catalog: () => state.registry.catalog(),
    });
  };
  context.subscriptions.push(state.onDidChange(updateLink));

  // A local server tells a model's real context size only while it is loaded.
  const relistedAt = new Map<string, number>();
  const relist = ({ slug, state: outcome }: Activity) => {
    const provider = state.find(slug)?.provider;
    if (outcome !== 'completed' || !provider || !findPreset(provider.preset)?.selfHosted) return;
    if (Date.now() - (relistedAt.get(slug) ?? 0) < RELIST_MS) return;
    relistedAt.set(slug, Date.now());
    void lists.refresh([provider]);
  };

  const gateway: SharedGateway = await joinGateway({
    stateDir: storageDir,
    options: {
      ...access,
      credential: async (provider) => secretOf(await credentials.readCurrent(provider, () => gateway.handOver())),
      router: () => state.ready().then(() => guardAgainstProjects(state.registry, home)),
      endpoints: folderRulesEndpoint((folder) => state.registry.choiceFor(folder)),
      onActivity: (activity) => {
        usage.record(activity);
        relist(activity);
      },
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

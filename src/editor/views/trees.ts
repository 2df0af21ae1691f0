import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import { isLoss } from '../../core/conversation/losses.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import type { Services } from '../services.ts';
import { describeActivity, describeLocalFlag, errorLabel, jobLabel, noticeLabel } from '../ui/labels.ts';
import { formatCount, formatDollars, formatSeconds, joinFacts, plain } from '../ui/text.ts';
import { currentFolder } from '../workspace.ts';

/** Commands in a provider's menu are given its row. */
export interface ProviderRow extends vscode.TreeItem {
  providerId?: string;
}

interface Row extends vscode.TreeItem {
  children?: Row[];
}

const icon = (id: string, color?: string) => new vscode.ThemeIcon(id, color ? new vscode.ThemeColor(color) : undefined);
const warningIcon = () => icon('warning', 'list.warningForeground');

export function showTrees(services: Services): vscode.Disposable {
  const { state, feed, health } = services;
  const changed = new vscode.EventEmitter<void>();
  const create = (id: string, rows: () => Promise<Row[]>) =>
    vscode.window.createTreeView<Row>(id, {
      treeDataProvider: {
        onDidChangeTreeData: changed.event,
        getTreeItem: (row) => row,
        getChildren: (row) => row?.children ?? rows(),
      },
    });
  const providers = create('switchboard.providers', async () => [
    ...(await Promise.all(state.settings.providers.map((provider) => providerRow(services, provider)))),
    ...state.settings.problems.map(problemRow),
  ]);
  let probing: vscode.Disposable | undefined;
  return vscode.Disposable.from(
    providers,
    create('switchboard.requests', async () => {
      await feed.loaded;
      return feed.newestFirst().map((activity) => requestRow(services, activity));
    }),
    providers.onDidChangeVisibility(({ visible }) => {
      probing?.dispose();
      if (visible) probing = health.keepProbing();
    }),
    { dispose: () => probing?.dispose() },
    health.onDidChange(() => changed.fire()),
    feed.onDidChange(() => changed.fire()),
    // A key may have been set in another window meanwhile.
    vscode.window.onDidChangeWindowState(() => changed.fire()),
    vscode.authentication.onDidChangeSessions(() => changed.fire()),
  );
}

async function providerRow(services: Services, provider: Provider): Promise<ProviderRow> {
  const { registry } = services.state;
  const fault = await services.health.faultOf(provider);
  const count = registry.models(provider).filter(({ tools }) => tools).length;
  const inUse = registry.choiceFor(currentFolder()).slug.startsWith(`${provider.id}/`);
  return {
    id: provider.id,
    providerId: provider.id,
    label: plain(provider.name),
    description: joinFacts(
      inUse && vscode.l10n.t('in use'),
      fault?.label ?? (count === 1 ? vscode.l10n.t('1 model') : vscode.l10n.t('{0} models', count)),
    ),
    tooltip: plain([provider.baseUrl, describeLocalFlag(provider), fault?.message].filter(Boolean).join('\n')),
    iconPath: fault ? warningIcon() : icon(inUse ? 'pass-filled' : 'circle-large-outline'),
    contextValue: authOf(provider).forwardsLogin ? 'provider' : 'provider.keyed',
    command: { command: 'switchboard.switchProvider', title: '', arguments: [{ only: provider.id }] },
  };
}

function problemRow(problem: string): vscode.TreeItem {
  const command = { command: 'workbench.action.openSettingsJson', title: '' };
  return { label: plain(problem), tooltip: plain(problem), iconPath: warningIcon(), command };
}

function requestRow({ state }: Services, activity: Activity): Row {
  const { usage, cost, durationMs, error, notices = [] } = activity;
  const time = new Date(activity.startedAt).toLocaleString(vscode.env.language);
  const hasLoss = notices.some(isLoss);
  const icons = {
    running: icon('loading~spin'),
    completed: hasLoss ? warningIcon() : icon(notices.length > 0 ? 'info' : 'check'),
    failed: icon('error', 'list.errorForeground'),
    cancelled: icon('circle-slash'),
  };
  const facts = describeActivity(activity).map(([name, value]) => `${name}: ${value}`);
  const children = [...(error ? [error.message] : []), ...notices.map(noticeLabel)].map((text) => ({
    label: plain(text),
    tooltip: plain(text),
  }));
  return {
    id: activity.id,
    label: plain(state.nameOf(activity.slug)),
    description: joinFacts(
      activity.loading && vscode.l10n.t('loading the model'),
      jobLabel(activity),
      activity.named && '/model',
      activity.fallbackFrom && vscode.l10n.t('fallback'),
      error && errorLabel(error.kind),
      hasLoss && vscode.l10n.t('part left out'),
      usage && `${formatCount(usage.input)} → ${formatCount(usage.output)}`,
      cost !== undefined && formatDollars(cost),
      durationMs !== undefined && formatSeconds(durationMs),
    ),
    tooltip: plain([joinFacts(time, activity.cwd), ...facts].join('\n')),
    iconPath: icons[activity.state],
    ...(children.length > 0 && { children, collapsibleState: vscode.TreeItemCollapsibleState.Collapsed }),
  };
}

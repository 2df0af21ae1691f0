import type * as vscode from 'vscode';
import type { ProviderAccess, SharedGateway } from '../host/index.ts';
import type { ModelLists } from '../host/model-lists.ts';
import type { UsageHistory } from '../host/usage.ts';
import type { CodexLink } from './codex/types.ts';
import type { Credentials } from './credentials/index.ts';
import type { State } from './state.ts';
import type { ActivityFeed } from './views/activity-feed.ts';
import type { Health } from './views/health.ts';

/** What one window's commands and views work with. */
export interface Services {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  /** A folder that all windows share. */
  storageDir: string;
  state: State;
  credentials: Credentials;
  access: ProviderAccess;
  lists: ModelLists;
  usage: UsageHistory;
  feed: ActivityFeed;
  health: Health;
  link: CodexLink;
  gateway: Promise<SharedGateway>;
  /** Hands the gateway over, and saves what is unsaved. */
  close(): Promise<void>;
}

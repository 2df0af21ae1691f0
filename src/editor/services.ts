import type * as vscode from 'vscode';
import type { ModelLists } from '../host/model-lists.ts';
import type { ProviderAccess } from '../server/options.ts';
import type { SharedGateway } from '../server/windows/index.ts';
import type { ActivityFeed } from './activity-feed.ts';
import type { CodexLink } from './codex/index.ts';
import type { Credentials } from './credentials.ts';
import type { State } from './state.ts';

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
  feed: ActivityFeed;
  link: CodexLink;
  gateway: Promise<SharedGateway>;
}

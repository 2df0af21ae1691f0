import type * as vscode from 'vscode';
import type { CatalogEntry } from '../../core/provider/index.ts';
import type { OwnModel } from '../../host/own-model.ts';
import type { GatewayEndpoint } from '../../platform/process.ts';
import type { Settings } from '../../providers/settings/index.ts';

export interface LinkState extends Pick<Settings, 'model' | 'pinnedFolders' | 'localOnlyFolders' | 'locksEverything'> {
  endpoint: GatewayEndpoint;
  /** A model or pin is chosen, or a lock exists. */
  active: boolean;
  forwardsLogin: boolean;
  catalog(): { body: string; etag: string };
}

export interface Finding {
  name: string;
  /** Absent when the matter could not be tested. */
  ok?: boolean;
  /** Nothing is wrong with it, and nothing goes through it. */
  isUnused?: boolean;
  detail: string;
}

/** Leads Codex to the gateway, in terminals and in the Codex extension. */
export interface CodexLink {
  /**
   * For `activate` to return. The editor starts `onStartupFinished` extensions only after that, so the Codex extension
   * finds config.toml already edited. Absent when there is nothing to wait for.
   */
  readonly ready?: Promise<void>;
  /** Fires with the model that the gateway is to use, while Switchboard is off, outside pinned and locked folders. */
  readonly onOwnModel: vscode.Event<OwnModel | undefined>;
  update(state: LinkState): void;
  /** Whether Codex has a ChatGPT login. */
  isLoggedIn(): Promise<boolean>;
  bundledEntries(): Promise<CatalogEntry[]>;
  diagnose(): Promise<Finding[]>;
  deactivate(): Promise<void>;
}

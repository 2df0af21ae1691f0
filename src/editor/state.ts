import { homedir } from 'node:os';
import * as vscode from 'vscode';
import { messageOf } from '../core/errors.ts';
import { AUTO_SLUG, type CatalogEntry, isPassthrough, type Provider, type Target } from '../core/provider/index.ts';
import type { ModelLists } from '../host/model-lists.ts';
import type { OwnModel } from '../host/own-model.ts';
import { Registry } from '../providers/routing/registry.ts';
import { parseSettings, type Settings } from '../providers/settings/index.ts';
import type { CodexLink } from './codex/types.ts';
import { within } from './deadline.ts';
import { readSetting } from './settings.ts';

const RECENT_KEY = 'recentModels';
const KEPT_RECENT = 5;
const CODEX_WAIT_MS = 3_000;
const ASK_CODEX_AGAIN_MS = 30_000;

/** The settings and all that is known about their models, as one snapshot that is rebuilt after a change. */
export class State implements vscode.Disposable {
  settings: Settings = parseSettings(readSetting);
  /** Settles once `settings` hold every change that another window has announced. */
  catchUp?: () => Promise<void>;
  /** Codex's own model, which ordinary folders get while Switchboard is off yet stays connected for pins and locks. */
  own?: OwnModel;
  private snapshot?: Registry;
  private codexEntries: CatalogEntry[] = [];
  private firstAnswer?: Promise<void>;
  private askedCodexAt = 0;
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly memory: vscode.Memento,
    private readonly lists: ModelLists,
    private readonly link: CodexLink,
  ) {
    this.listeners = vscode.Disposable.from(
      lists.onDidChange(() => this.invalidate()),
      link.onOwnModel((own) => {
        this.own = own;
        this.invalidate();
      }),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration('switchboard')) this.reload(readSetting);
      }),
    );
  }

  reload(read: (name: string) => unknown): void {
    this.settings = parseSettings(read);
    this.invalidate();
    void this.ready();
  }

  get registry(): Registry {
    this.snapshot ??= this.registryFor(this.settings);
    return this.snapshot;
  }

  registryFor(settings: Settings, discovered = this.lists.modelsOf(settings.providers)): Registry {
    return new Registry(settings, { discovered, codexEntries: this.codexEntries, recent: this.recent, own: this.own });
  }

  /** Pins and locks need Codex to pass through the gateway even while no model is chosen. */
  get hasFolderRules(): boolean {
    const { pinnedFolders, localOnlyFolders, locksEverything } = this.settings;
    return locksEverything || localOnlyFolders.length > 0 || Object.keys(pinnedFolders).length > 0;
  }

  /** Undefined when the slug names no configured provider. */
  find(slug: string): Target | undefined {
    return this.registry.usableTargets([slug])[0];
  }

  /** Why a thread in this folder would be refused, if it would. */
  refusalIn(folder = homedir()): string | undefined {
    try {
      this.registry.route({ slug: AUTO_SLUG, cwd: folder });
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  }

  nameOf(slug: string): string {
    return this.find(slug)?.model.name ?? slug;
  }

  get recent(): string[] {
    return this.memory.get(RECENT_KEY, []);
  }

  async addRecent(slug: string): Promise<void> {
    await this.memory.update(RECENT_KEY, [...new Set([slug, ...this.recent])].slice(0, KEPT_RECENT));
  }

  async forgetRecent(isGone: (slug: string) => boolean): Promise<void> {
    const kept = this.recent.filter((slug) => !isGone(slug));
    await this.memory.update(RECENT_KEY, kept);
  }

  /** Resolves once the snapshot holds what is cached, and Codex's own entries if these providers use them and it is quick. */
  async ready(providers?: Provider[]): Promise<void> {
    await this.lists.loaded;
    await this.catchUp?.();
    if (!(providers ?? this.settings.providers).some(isPassthrough)) return;
    if (this.codexEntries.length === 0 && Date.now() - this.askedCodexAt > ASK_CODEX_AGAIN_MS) {
      const answer = this.askCodex();
      this.firstAnswer ??= within(CODEX_WAIT_MS, answer, () => {});
    }
    await this.firstAnswer;
  }

  private async askCodex(): Promise<void> {
    this.askedCodexAt = Date.now();
    const entries = await this.link.bundledEntries().catch(() => []);
    if (entries.length === 0) return;
    this.codexEntries = entries;
    this.invalidate();
  }

  /** Also called when a credential changes, which alters what the views show. */
  invalidate(): void {
    this.snapshot = undefined;
    this.changed.fire();
  }

  dispose(): void {
    this.listeners.dispose();
  }
}

import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { followGateway, restoreConfig, settleConfig, undoStalePick } from '../../codex/config/index.ts';
import { codexHome, configPath } from '../../codex/home.ts';
import { noteInstallation } from '../../codex/installation.ts';
import { Presence } from '../../codex/presence/index.ts';
import type { DesiredConfig } from '../../codex/presence/leases.ts';
import { Profiles } from '../../codex/shim/profile.ts';
import { writeLaunch } from '../../codex/shim/scripts.ts';
import { digest } from '../../core/digest.ts';
import { messageOf } from '../../core/errors.ts';
import type { Logger } from '../../platform/log.ts';
import { showError } from '../ui/messages.ts';
import { codexExtension, connectSetting, saveConnectSetting } from './codex-extension.ts';
import { codexFinding, configFinding, terminalFinding } from './findings.ts';
import { InstalledCodex } from './installed-codex.ts';
import { askForConsent, explainNotInstalled, ReloadOffer } from './prompts.ts';
import { openCodexTerminal, prepareTerminals, shimProblem } from './terminals.ts';
import type { Finding, LinkState } from './types.ts';

/** How long the gateway gets to start before what a crash left in config.toml is mended without it. */
const START_LIMIT_MS = 5_000;
/** How long config.toml waits for a window that is known to be reloading. */
const CERTAIN_RELOAD_MS = 120_000;
/** A login kept in the system's keychain changes no file. */
const LOGIN_POLL_MS = 30_000;
const LEASE_POLL_MS = 3_000;

type Part = 'shims' | 'profile' | 'config';

/** Keeps Codex's files in step with this window. Changes are made one at a time. */
export class Link {
  readonly codex = new InstalledCodex();
  private readonly home = codexHome();
  private readonly editor: string;
  private readonly distPath: string;
  private readonly presence: Presence;
  private readonly reloadOffer = new ReloadOffer();
  private readonly problems = new Map<Part, string>();
  private readonly shimsReady: Promise<void>;
  private readonly timers: NodeJS.Timeout[];
  private state?: LinkState;
  private queue = Promise.resolve();
  private applied = '';
  private focusedAt = vscode.window.state.focused ? Date.now() : 0;
  private isConnected = false;
  private homeWatcher?: FSWatcher;
  private hasLeft = false;
  /** Disconnects this window even when the setting cannot be saved. */
  private isHeldOff = false;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: Logger,
    private readonly shimFolder: string,
  ) {
    this.editor = digest(shimFolder, 8);
    this.distPath = context.asAbsolutePath('dist');
    this.presence = new Presence({ home: this.home, editor: this.editor, distPath: this.distPath });
    this.shimsReady = this.attempt('shims', () => prepareTerminals(shimFolder, this.distPath));
    this.timers = [
      setTimeout(() => this.sync(), START_LIMIT_MS),
      setInterval(() => this.state?.forwardsLogin && this.isConnected && this.sync(), LOGIN_POLL_MS),
      setInterval(async () => (await this.presence.isIntact()) || this.sync(), LEASE_POLL_MS),
    ];
    context.subscriptions.push(
      vscode.extensions.onDidChange(() => this.state && this.sync()),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (!event.affectsConfiguration('switchboard.connectCodexExtension')) return;
        this.isHeldOff = false;
        void this.sync();
      }),
      vscode.window.onDidChangeWindowState(({ focused }) => {
        if (!focused) return;
        this.focusedAt = Date.now();
        if (this.state) void this.sync();
      }),
    );
  }

  update(state: LinkState): Promise<void> {
    this.state = state;
    return this.sync();
  }

  async openTerminal(): Promise<void> {
    if (!(await this.codex.find())) return explainNotInstalled();
    await Promise.all([this.shimsReady, this.queue]);
    openCodexTerminal(this.shimFolder);
  }

  async connectCodexExtension(): Promise<void> {
    await saveConnectSetting('on');
    this.isHeldOff = false;
    if (!this.state?.active) await vscode.commands.executeCommand('switchboard.switchProvider');
    this.problems.delete('config');
    await this.sync({ insist: true });
  }

  async disconnectCodexExtension(): Promise<void> {
    this.isHeldOff = true;
    await saveConnectSetting('off').finally(() => this.sync());
  }

  async restoreCodexConfig(): Promise<void> {
    const [disconnecting] = await Promise.allSettled([connectSetting() === 'on' && this.disconnectCodexExtension()]);
    this.problems.delete('config');
    await this.attempt('config', async () => {
      await restoreConfig(this.home);
      void vscode.window.showInformationMessage(vscode.l10n.t('Your own provider and model are back in config.toml.'));
    });
    if (disconnecting.status === 'rejected') throw disconnecting.reason;
  }

  async diagnose(): Promise<Finding[]> {
    await this.queue;
    return [
      await codexFinding(await this.codex.find()),
      terminalFinding(
        this.state,
        this.problems.get('shims') ??
          this.problems.get('profile') ??
          (await shimProblem(this.shimFolder, !!this.state?.active)),
      ),
      await configFinding(this.home, this.state),
    ];
  }

  async deactivate(): Promise<void> {
    this.hasLeft = true;
    for (const timer of this.timers) clearTimeout(timer);
    await this.queue;
    this.homeWatcher?.close();
    await this.presence.leave(this.reloadOffer.wasAccepted ? { graceMs: CERTAIN_RELOAD_MS } : {});
  }

  private sync({ insist = false } = {}): Promise<void> {
    return this.enqueue(async () => {
      const desired = await this.desiredConfig();
      const codexExtensionPath = codexExtension()?.extensionPath;
      const wanted = JSON.stringify([desired, this.state?.endpoint, codexExtensionPath, connectSetting()]);
      if (wanted === this.applied && !insist && !this.problems.size && (await this.presence.isIntact())) return;
      this.applied = wanted;
      const { home, editor, shimFolder } = this;
      await this.attempt('config', () => this.publish(desired, insist));
      if (!this.state) return;
      await this.attempt('profile', async () => {
        await writeLaunch(shimFolder, {
          home,
          editor,
          active: !!desired,
          rulesOnly: !this.state?.model,
          codexExtensionPath,
        });
        if (desired) await (await Profiles.of(home, editor)).write(desired);
      });
      if (!desired) return;
      const askedMarker = join(this.context.globalStorageUri.fsPath, 'asked-to-connect');
      askForConsent(askedMarker, configPath(home)).catch((error) => {
        this.applied = '';
        return showError(messageOf(error));
      });
      if (this.context.extensionMode !== vscode.ExtensionMode.Production) return;
      await noteInstallation(this.distPath, { home, editor, shimFolder });
    });
  }

  private async desiredConfig(): Promise<DesiredConfig | undefined> {
    if (!this.state?.active) return undefined;
    const { endpoint, forwardsLogin, model, pinnedFolders } = this.state;
    const choice = digest(JSON.stringify([model, pinnedFolders]), 8);
    const desired = { address: { port: endpoint.port, token: endpoint.token }, choice, forwardsLogin };
    if (connectSetting() !== 'on' || this.isHeldOff) return desired;
    const sendsLogin = forwardsLogin && (await this.codex.isLoggedIn());
    return {
      ...desired,
      config: { sendsLogin, focusedAt: this.focusedAt, hasPins: Object.keys(pinnedFolders).length > 0 },
    };
  }

  private async publish(desired: DesiredConfig | undefined, insist: boolean): Promise<void> {
    const transition = await this.presence.set(desired, insist);
    if (this.state) await followGateway(this.home, this.editor, this.state.endpoint);
    this.isConnected = transition.after;
    this.reloadOffer.consider(transition).catch(this.logError);
    if (transition.before !== transition.after) {
      this.log.info(`${configPath(this.home)} ${transition.after ? 'selects the gateway' : 'is restored'}`);
    }
    if (transition.after) {
      this.homeWatcher ??= watch(this.home, (_, name) => this.onHomeChange(name)).on('error', this.logError);
    }
  }

  private onHomeChange(name: string | null): void {
    if (name === 'auth.json') {
      this.codex.forgetLogin();
      void this.sync();
    } else if (name === 'config.toml' && this.state) {
      const { catalog, pinnedFolders } = this.state;
      void this.enqueue(async () => {
        await undoStalePick(this.home, catalog().body);
        if (this.isConnected && Object.keys(pinnedFolders).length > 0) await settleConfig(this.home);
      });
    }
  }

  private enqueue(work: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(() => (this.hasLeft ? undefined : work())).catch(this.logError);
    return this.queue;
  }

  /** Shows a failure once, however often it is retried. */
  private async attempt(part: Part, work: () => Promise<void>): Promise<void> {
    try {
      await work();
      this.problems.delete(part);
    } catch (error) {
      const message = messageOf(error);
      if (this.problems.get(part) === message) return;
      this.problems.set(part, message);
      this.log.error(message);
      void showError(vscode.l10n.t("Could not update Codex's files. {0}", message));
    }
  }

  private readonly logError = (error: unknown): void => this.log.warn(messageOf(error));
}

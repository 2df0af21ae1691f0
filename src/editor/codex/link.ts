import { type FSWatcher, watch } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { settleConfig, type Transition, undoStalePick } from '../../codex/config/index.ts';
import { codexHome, configPath } from '../../codex/home.ts';
import { noteInstallation } from '../../codex/installation.ts';
import { Presence } from '../../codex/presence/index.ts';
import type { DesiredConfig } from '../../codex/presence/leases.ts';
import { type Launch, writeLaunch } from '../../codex/shim/launch.ts';
import { Profiles } from '../../codex/shim/profile.ts';
import { digest } from '../../core/digest.ts';
import { messageOf } from '../../core/errors.ts';
import type { OwnModel } from '../../host/own-model.ts';
import { Heartbeat } from '../../platform/heartbeat.ts';
import type { Logger } from '../../platform/log.ts';
import { showError } from '../ui/messages.ts';
import { askWindow } from '../workspace.ts';
import { codexExtension, connectSetting, saveConnectSetting } from './codex-extension.ts';
import { codexFinding, configFinding, terminalFinding } from './findings.ts';
import { InstalledCodex } from './installed-codex.ts';
import { explainOff, findStandIn, type StandIn } from './off.ts';
import { askForConsent, explainNotInstalled, ReloadOffer } from './prompts.ts';
import { openCodexTerminal, prepareTerminals, shimProblem } from './terminals.ts';
import type { Finding, LinkState } from './types.ts';

/** How long the gateway gets to start before what a crash left in config.toml is mended without it. */
const START_LIMIT_MS = 5_000;
/** How long config.toml waits for a window that is known to be reloading. */
const CERTAIN_RELOAD_MS = 120_000;
/** A login kept in the system's keychain changes no file. */
const LOGIN_POLL_MS = 30_000;

type Part = 'shims' | 'launch' | 'profile' | 'config';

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
  private readonly heartbeat: Heartbeat;
  private state?: LinkState;
  private queue = Promise.resolve();
  private applied = '';
  private launch = '';
  private standIn?: StandIn;
  private sendsLogin = false;
  private isWithdrawn = false;
  private focusedAt = vscode.window.state.focused ? Date.now() : 0;
  private isConnected = false;
  private homeWatcher?: FSWatcher;
  private hasLeft = false;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: Logger,
    private readonly shimFolder: string,
    private readonly ownModel: vscode.EventEmitter<OwnModel | undefined>,
  ) {
    this.editor = digest(shimFolder, 8);
    this.distPath = context.asAbsolutePath('dist');
    this.presence = new Presence({ home: this.home, editor: this.editor, distPath: this.distPath });
    this.shimsReady = this.attempt('shims', () => prepareTerminals(shimFolder, this.distPath));
    this.timers = [
      setTimeout(() => this.sync(), START_LIMIT_MS),
      setInterval(() => (this.state?.forwardsLogin || this.standIn) && this.isConnected && this.sync(), LOGIN_POLL_MS),
    ];
    this.heartbeat = new Heartbeat({
      ask: askWindow,
      onBeat: () => void this.onBeat(),
    });
    context.subscriptions.push(
      vscode.extensions.onDidChange(() => this.state && this.sync()),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (event.affectsConfiguration('switchboard.connectCodexExtension')) void this.sync();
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
    if (!this.state?.active) await vscode.commands.executeCommand('switchboard.switchProvider');
    this.problems.delete('config');
    await this.sync({ insist: true });
  }

  async disconnectCodexExtension(): Promise<void> {
    await this.disconnect(() => this.presence.disconnect());
  }

  async restoreCodexConfig(): Promise<void> {
    await this.disconnect(async () => {
      const transition = await this.presence.restore();
      void vscode.window.showInformationMessage(vscode.l10n.t('Your own provider and model are back in config.toml.'));
      return transition;
    }, connectSetting() === 'on');
  }

  async diagnose(): Promise<Finding[]> {
    await this.queue;
    return [
      await codexFinding(await this.codex.find()),
      terminalFinding(
        this.state,
        this.problems.get('shims') ??
          this.problems.get('launch') ??
          this.problems.get('profile') ??
          (await shimProblem(this.shimFolder, !!this.state?.active)),
      ),
      await configFinding(this.home, this.state, this.standIn?.problem),
    ];
  }

  async deactivate(): Promise<void> {
    this.hasLeft = true;
    for (const timer of this.timers) clearTimeout(timer);
    this.heartbeat.stop();
    await this.queue;
    this.homeWatcher?.close();
    await this.presence.leave(this.reloadOffer.wasAccepted ? { graceMs: CERTAIN_RELOAD_MS } : {});
  }

  /** config.toml is restored even when the setting cannot be saved. */
  private async disconnect(undo: () => Promise<Transition>, savesSetting = true): Promise<void> {
    const [saving] = await Promise.allSettled([savesSetting && saveConnectSetting('off')]);
    this.problems.delete('config');
    await this.enqueue(() => this.changeConfig(undo));
    if (saving.status === 'rejected') throw saving.reason;
  }

  /** A window that has lost its client stops counting, until it answers again. */
  private async onBeat(): Promise<void> {
    if (this.isWithdrawn) return;
    if (!this.heartbeat.isSilent) return (await this.presence.isIntact()) ? undefined : this.sync();
    this.isWithdrawn = true;
    this.log.warn('This window does not answer, so it no longer keeps Codex connected.');
    await this.enqueue(() => this.changeConfig(() => this.presence.withdraw()));
    await this.heartbeat.answer;
    this.isWithdrawn = false;
    this.applied = '';
    await this.sync();
  }

  private sync({ insist = false } = {}): Promise<void> {
    return this.enqueue(async () => {
      if (this.isWithdrawn) return;
      await this.attempt('launch', () => this.updateLaunch());
      await this.updateStandIn();
      const desired = await this.desiredConfig();
      const wanted = JSON.stringify([desired, codexExtension()?.extensionPath, connectSetting()]);
      if (wanted === this.applied && !insist && !this.problems.size && (await this.presence.isIntact())) return;
      this.applied = wanted;
      this.sendsLogin = !!desired?.config?.sendsLogin;
      await this.changeConfig(() => this.presence.set(desired, insist));
      if (!desired) return;
      await this.attempt('profile', async () => (await Profiles.of(this.home, this.editor)).write(desired));
      await this.announce();
    });
  }

  private async updateStandIn(): Promise<void> {
    const { state, standIn: before } = this;
    const isNeeded = state?.active && !state.model && connectSetting() === 'on';
    const failed = (error: unknown) => ({ problem: messageOf(error) });
    this.standIn = isNeeded ? await findStandIn(this.home, this.codex, state.forwardsLogin).catch(failed) : undefined;
    if (JSON.stringify(before) === JSON.stringify(this.standIn)) return;
    this.ownModel.fire(this.standIn?.own);
    if (!this.standIn || !vscode.window.state.focused) return;
    explainOff(this.standIn, this.sendsLogin || !this.isConnected).catch(this.logError);
  }

  private async desiredConfig(): Promise<DesiredConfig | undefined> {
    if (!this.state?.active) return undefined;
    const { endpoint, forwardsLogin, model, pinnedFolders } = this.state;
    const choice = digest(JSON.stringify([model, pinnedFolders]), 8);
    const desired = { address: { port: endpoint.port, token: endpoint.token }, choice, forwardsLogin };
    if (connectSetting() !== 'on') return desired;
    const sendsLogin = this.standIn?.needsLogin || (forwardsLogin && (await this.codex.isLoggedIn()));
    return {
      ...desired,
      config: { sendsLogin, focusedAt: this.focusedAt, hasPins: Object.keys(pinnedFolders).length > 0 },
    };
  }

  private async updateLaunch(): Promise<void> {
    if (!this.state) return;
    const { active, model, pinnedFolders, localOnlyFolders, locksEverything } = this.state;
    const launch: Launch = {
      home: this.home,
      editor: this.editor,
      active,
      rulesOnly: !model,
      rules: { pins: Object.keys(pinnedFolders), locks: localOnlyFolders, locksEverything },
      codexExtensionPath: codexExtension()?.extensionPath,
    };
    // A window that comes back has yet to hear of the locks that were made meanwhile, and must not write over them.
    if (JSON.stringify(launch) !== this.launch) await writeLaunch(this.shimFolder, launch);
    this.launch = JSON.stringify(launch);
  }

  /** Asks the user about the Codex extension, and tells the uninstall hook where our files are. */
  private async announce(): Promise<void> {
    const { home, editor, shimFolder, context } = this;
    askForConsent(join(context.globalStorageUri.fsPath, 'asked-to-connect'), configPath(home)).catch((error) => {
      this.applied = '';
      return showError(messageOf(error));
    });
    if (context.extensionMode !== vscode.ExtensionMode.Production) return;
    await noteInstallation(this.distPath, { home, editor, shimFolder });
  }

  private changeConfig(change: () => Promise<Transition>): Promise<void> {
    return this.attempt('config', async () => {
      const transition = await change();
      this.isConnected = transition.after;
      if (!this.isWithdrawn) this.reloadOffer.consider(transition).catch(this.logError);
      if (transition.before !== transition.after) {
        this.log.info(`${configPath(this.home)} ${transition.after ? 'selects the gateway' : 'is restored'}`);
      }
      if (transition.after) {
        this.homeWatcher ??= watch(this.home, (_, name) => this.onHomeChange(name)).on('error', this.logError);
      }
    });
  }

  private onHomeChange(name: string | null): void {
    if (name === 'auth.json') this.codex.forgetLogin();
    if (name === 'auth.json' || (name === 'config.toml' && this.standIn)) void this.sync();
    if (name !== 'config.toml' || !this.state) return;
    const { catalog } = this.state;
    void this.enqueue(async () => {
      await undoStalePick(this.home, catalog().body);
      // Another program may have saved a pick, or a copy of the file from before it was restored.
      await settleConfig(this.home);
    });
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

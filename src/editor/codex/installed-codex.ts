import { type CodexCli, findCodex, type Login } from '../../codex/cli.ts';
import type { CatalogEntry } from '../../core/provider/index.ts';
import { codexExtension } from './codex-extension.ts';

const LOGIN_LIFE_MS = 2_000;

/** The Codex that this window can see. It is looked up each time, so that one installed later is found. */
export class InstalledCodex {
  private lastLogin?: { at: number; kind: Promise<Login> };

  find(): Promise<CodexCli | undefined> {
    return findCodex(codexExtension()?.extensionPath);
  }

  async bundledEntries(): Promise<CatalogEntry[]> {
    return (await this.find())?.bundledEntries() ?? [];
  }

  login(): Promise<Login> {
    if (!this.lastLogin || Date.now() - this.lastLogin.at > LOGIN_LIFE_MS) {
      this.lastLogin = { at: Date.now(), kind: this.find().then((codex) => codex?.login() ?? 'none') };
    }
    return this.lastLogin.kind;
  }

  async isLoggedIn(): Promise<boolean> {
    return (await this.login()) === 'chatgpt';
  }

  forgetLogin(): void {
    this.lastLogin = undefined;
  }
}

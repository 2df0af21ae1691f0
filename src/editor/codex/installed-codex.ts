import { type CodexCli, findCodex } from '../../codex/cli.ts';
import type { CatalogEntry } from '../../core/provider.ts';
import { codexExtension } from './codex-extension.ts';

const LOGIN_LIFE_MS = 2_000;

/** The Codex that this window can see. It is looked up each time, so that one installed later is found. */
export class InstalledCodex {
  private login?: { at: number; isChatGpt: Promise<boolean> };

  find(): Promise<CodexCli | undefined> {
    return findCodex(codexExtension()?.extensionPath);
  }

  async bundledEntries(): Promise<CatalogEntry[]> {
    return (await this.find())?.bundledEntries() ?? [];
  }

  isLoggedIn(): Promise<boolean> {
    if (!this.login || Date.now() - this.login.at > LOGIN_LIFE_MS) {
      this.login = {
        at: Date.now(),
        isChatGpt: this.find().then(async (codex) => (await codex?.login()) === 'chatgpt'),
      };
    }
    return this.login.isChatGpt;
  }

  forgetLogin(): void {
    this.login = undefined;
  }
}

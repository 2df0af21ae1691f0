import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { AUTO_SLUG } from '../core/provider.ts';
import { claim, editFile, OWNER_ONLY, readStored, readText, writeStored } from './files.ts';
import { sharedPath } from './home.ts';
import type { Wish } from './leases.ts';
import { addressChanges, loginChange, PROVIDER_ID } from './provider-table.ts';
import { type Change, quote, TomlDocument } from './toml.ts';

const CHOICE_SUFFIX = '.choice.json';

/** What only the Codex that is about to start can tell. */
export interface LaunchFacts {
  sendsLogin: boolean;
  /** The catalog, for a Codex that would not fetch it. */
  catalog?: string;
}

/**
 * One editor's Codex profiles. Codex saves the user's choices in them too, so they are edited and never overwritten.
 * `name` selects the gateway. `resumeName` only describes it, so that each thread keeps the provider it began with.
 */
export class Profiles {
  readonly resumeName: string;

  private constructor(
    private readonly home: string,
    readonly name: string,
  ) {
    this.resumeName = `${name}-resume`;
  }

  /** The first editor in a Codex home gets the plain name. */
  static async of(home: string, editor: string): Promise<Profiles> {
    const owner = sharedPath(home, 'profile-owner');
    const ownName = `${PROVIDER_ID}-${editor}`;
    if (await readText(join(home, `${ownName}.config.toml`))) return new Profiles(home, ownName);
    const isFirst = (await claim(owner, editor)) || (await readText(owner)) === editor;
    return new Profiles(home, isFirst ? PROVIDER_ID : ownName);
  }

  static async existIn(home: string): Promise<boolean> {
    return (await readdir(sharedPath(home))).some((name) => name.endsWith(CHOICE_SUFFIX));
  }

  path(name = this.name): string {
    return join(this.home, `${name}.config.toml`);
  }

  async write({ address, choice }: Wish, facts?: LaunchFacts): Promise<void> {
    const isNewChoice = (await readStored<{ choice: string }>(this.choicePath))?.choice !== choice;
    const table = [...addressChanges(address), ...(facts ? [loginChange(facts.sendsLogin)] : [])];
    const catalog = facts?.catalog;
    if (catalog) await editFile(this.catalogPath, () => catalog);
    await Promise.all([
      this.edit(this.resumeName, () => table),
      this.edit(this.name, (profile) => [
        { key: ['model_provider'], value: quote(PROVIDER_ID) },
        // A model saved by Codex's own picker stands until the status bar changes.
        ...(isNewChoice || !profile.string('model') ? [{ key: ['model'], value: quote(AUTO_SLUG) }] : []),
        ...(facts ? [{ key: ['model_catalog_json'], value: catalog && quote(this.catalogPath) }] : []),
        ...table,
      ]),
    ]);
    if (isNewChoice) await writeStored(this.choicePath, { choice });
  }

  async remove(): Promise<void> {
    const owner = this.name === PROVIDER_ID ? [sharedPath(this.home, 'profile-owner')] : [];
    const paths = [this.path(), this.path(this.resumeName), this.catalogPath, this.choicePath, ...owner];
    await Promise.all(paths.map((path) => rm(path, { force: true })));
  }

  private get catalogPath(): string {
    return sharedPath(this.home, `${this.name}.models.json`);
  }

  private get choicePath(): string {
    return sharedPath(this.home, this.name + CHOICE_SUFFIX);
  }

  private edit(name: string, changesFor: (profile: TomlDocument) => Change[]): Promise<void> {
    const editText = (text: string) => {
      const profile = new TomlDocument(text);
      return profile.edit(changesFor(profile)).text;
    };
    return editFile(this.path(name), editText, OWNER_ONLY);
  }
}

import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { AUTO_SLUG } from '../../core/provider.ts';
import { claim, editFile, OWNER_ONLY, readText } from '../../platform/files.ts';
import { sharedPath } from '../home.ts';
import type { DesiredConfig } from '../presence/leases.ts';
import { addressChanges, loginChange, PROVIDER_ID } from '../provider-table.ts';
import { type Change, quote, TomlDocument } from '../toml.ts';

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
    return (await readdir(home)).some((name) => name.startsWith(PROVIDER_ID) && name.endsWith('-resume.config.toml'));
  }

  path(name = this.name): string {
    return join(this.home, `${name}.config.toml`);
  }

  async write({ address }: DesiredConfig, facts?: LaunchFacts): Promise<void> {
    const table = [...addressChanges(address), ...(facts ? [loginChange(facts.sendsLogin)] : [])];
    const catalog = facts?.catalog;
    if (catalog) await editFile(this.catalogPath, () => catalog);
    await Promise.all([
      this.edit(this.resumeName, [{ key: ['model'], value: undefined }, ...table]),
      this.edit(this.name, [
        { key: ['model_provider'], value: quote(PROVIDER_ID) },
        // Codex saves a `/model` pick here, where it would outrank every folder's pin in every later thread.
        { key: ['model'], value: quote(AUTO_SLUG) },
        ...(facts ? [{ key: ['model_catalog_json'], value: catalog && quote(this.catalogPath) }] : []),
        ...table,
      ]),
    ]);
  }

  async remove(): Promise<void> {
    const owner = this.name === PROVIDER_ID ? [sharedPath(this.home, 'profile-owner')] : [];
    const paths = [this.path(), this.path(this.resumeName), this.catalogPath, ...owner];
    await Promise.all(paths.map((path) => rm(path, { force: true })));
  }

  private get catalogPath(): string {
    return sharedPath(this.home, `${this.name}.models.json`);
  }

  private edit(name: string, changes: Change[]): Promise<void> {
    return editFile(this.path(name), (text) => new TomlDocument(text).edit(changes).text, OWNER_ONLY);
  }
}

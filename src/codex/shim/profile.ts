import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { digest } from '../../core/digest.ts';
import { AUTO_SLUG } from '../../core/provider/index.ts';
import { claim, editFile, OWNER_ONLY, readText, removeDrafts } from '../../platform/files.ts';
import { readConfig } from '../config/file.ts';
import { sharedPath } from '../home.ts';
import { currentLeases, type DesiredConfig } from '../presence/leases.ts';
import {
  HARMLESS_VARIABLE,
  liveTable,
  PROVIDER_ID,
  PROVIDER_TABLE,
  parkedTable,
  tableChanges,
} from '../provider-table.ts';
import { type Change, quote, TomlDocument } from '../toml.ts';

const ownerPath = (home: string): string => sharedPath(home, 'profile-owner');
const otherHomesPath = (home: string, editor: string): string => sharedPath(home, 'other-homes', editor);

/** What only the Codex that is about to start can tell. */
interface LaunchFacts {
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
    const own = new Profiles(home, `${PROVIDER_ID}-${editor}`);
    if (!(await readText(own.path()))) await claim(ownerPath(home), editor);
    return Profiles.claimed(home, editor);
  }

  private static async claimed(home: string, editor: string): Promise<Profiles> {
    const isFirst = (await readText(ownerPath(home))) === editor;
    return new Profiles(home, isFirst ? PROVIDER_ID : `${PROVIDER_ID}-${editor}`);
  }

  /** A terminal's own CODEX_HOME gets profiles too, which must be found again. */
  static async noteOtherHome(home: string, editor: string, other: string): Promise<void> {
    await claim(join(otherHomesPath(home, editor), digest(other, 8)), other);
  }

  /** An editor's profiles in its own home and in its terminals' homes. */
  static async allOf(home: string, editor: string): Promise<Profiles[]> {
    const notes = await readdir(otherHomesPath(home, editor)).catch(() => []);
    const others = await Promise.all(notes.map((name) => readText(join(otherHomesPath(home, editor), name))));
    return Promise.all([home, ...others.filter(Boolean)].map((each) => Profiles.claimed(each, editor)));
  }

  /** Once the editor's last window has gone, its port is anyone's to take. A damaged profile starts no Codex anyway. */
  static async parkIfUnused(home: string, editor: string): Promise<void> {
    if ((await currentLeases(home)).some((lease) => lease.editor === editor)) return;
    const park = async (path: string) => {
      await removeDrafts(path);
      await editFile(path, (text) => text && new TomlDocument(text).edit(tableChanges(parkedTable(true))).text);
    };
    await Promise.allSettled((await Profiles.allOf(home, editor)).flatMap(({ paths }) => paths.map(park)));
  }

  static async existIn(home: string): Promise<boolean> {
    return (await readdir(home)).some((name) => name.startsWith(PROVIDER_ID) && name.endsWith('-resume.config.toml'));
  }

  path(name = this.name): string {
    return join(this.home, `${name}.config.toml`);
  }

  async write({ address }: DesiredConfig, facts?: LaunchFacts): Promise<void> {
    // Codex does not start on a config.toml that cannot be read.
    const inheritsKey = (await readConfig(this.home).catch(() => undefined))?.written(...PROVIDER_TABLE, 'env_key');
    const envKey = inheritsKey && quote(HARMLESS_VARIABLE);
    const table = tableChanges({ ...liveTable(address, facts?.sendsLogin), env_key: envKey }).filter(
      ({ key }) => facts || key[0] !== 'requires_openai_auth',
    );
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
    const owner = this.name === PROVIDER_ID ? [ownerPath(this.home)] : [];
    const paths = [...this.paths, this.catalogPath, ...owner];
    await Promise.all(paths.map((path) => rm(path, { force: true })));
  }

  private get paths(): string[] {
    return [this.path(), this.path(this.resumeName)];
  }

  private get catalogPath(): string {
    return sharedPath(this.home, `${this.name}.models.json`);
  }

  private edit(name: string, changes: Change[]): Promise<void> {
    return editFile(this.path(name), (text) => new TomlDocument(text).edit(changes).text, OWNER_ONLY);
  }
}

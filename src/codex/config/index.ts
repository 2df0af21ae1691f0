import { readFile } from 'node:fs/promises';
import { editFile, OWNER_ONLY, readStored, readText, withLock, writeStored } from '../../platform/files.ts';
import type { GatewayEndpoint } from '../../platform/process.ts';
import { configPath, sharedPath } from '../home.ts';
import { currentLeases, type Lease } from '../presence/leases.ts';
import { addressChanges, baseUrl, PROVIDER_TABLE } from '../provider-table.ts';
import { addBypass, removeBypass } from '../proxy-bypass.ts';
import { TomlDocument } from '../toml.ts';
import { connect, HOW_TO_UNDO, holdsPick, isConnected, type OwnValues, ownValues, restore } from './edit.ts';

/** Saved before config.toml is changed, so that any process can undo the change. */
interface RestoreRecord {
  own: OwnValues;
  /** Whose gateway the provider table names. */
  editor?: string;
  /** The editor and status-bar choice that the root keys were set for. Absent once they are restored. */
  setFor?: string;
}

/** Whether config.toml selected the gateway before and after a change. */
export interface Transition {
  before: boolean;
  after: boolean;
}

const recordPath = (home: string): string => sharedPath(home, 'restore.json');
const readRecord = (home: string) => readStored<RestoreRecord>(recordPath(home));
const locked = <T>(home: string, work: () => Promise<T>): Promise<T> => withLock(sharedPath(home, 'lock'), work);

/**
 * Makes config.toml say what the open windows want. The window that had the focus last gets the provider table:
 * new threads start there, and running ones keep their address. `insist` also overrules an undo made by hand.
 */
export async function settleConfig(home: string, { insist = false } = {}): Promise<Transition> {
  const untouched = { before: false, after: false };
  if (!(await leadingLease(home)) && !(await holdsOurEdit(home))) return untouched;
  return locked(home, async () => {
    const lease = await leadingLease(home);
    if (lease) return connectFile(home, lease, insist);
    return (await holdsOurEdit(home)) ? restoreFile(home) : untouched;
  });
}

/** Restores config.toml whatever the windows want. */
export const restoreConfig = (home: string): Promise<Transition> => locked(home, () => restoreFile(home));

/** Until it restarts, Codex's picker lists our models, and saves one even though OpenAI is the provider again. */
export async function undoStalePick(home: string, catalog: string): Promise<void> {
  const isOurSlug = (slug: string) => slug.includes('/') && catalog.includes(`"slug":${JSON.stringify(slug)}`);
  await locked(home, async () => {
    const own = (await readRecord(home))?.own;
    await editConfig(home, (config) => {
      const isStale = own && (config.string('model_provider') ?? 'openai') === 'openai';
      return isStale && isOurSlug(config.string('model') ?? '') ? restore(config, own) : config;
    });
  });
}

/** The user's own provider and model, while config.toml holds ours. */
export async function displacedValues(home: string): Promise<{ provider?: string; model?: string } | undefined> {
  const config = new TomlDocument(await readText(configPath(home)));
  if (!isConnected(config)) return undefined;
  const own = restore(config, ownValues(config, (await readRecord(home))?.own));
  return { provider: own.string('model_provider'), model: own.string('model') };
}

/** Keeps even a leftover provider table off a port that now belongs to someone else. */
export async function followGateway(home: string, editor: string, address: GatewayEndpoint): Promise<void> {
  const isOurs = async () => (await readRecord(home))?.editor === editor;
  if (!(await isOurs())) return;
  const text = await readText(configPath(home));
  if (text.includes(baseUrl(address.port)) && text.includes(address.token)) return;
  await locked(home, async () => {
    if (!(await isOurs())) return;
    await editConfig(home, (config) =>
      config.written(...PROVIDER_TABLE, 'base_url') ? config.edit(addressChanges(address)) : config,
    );
  });
}

/** Removes our leftover provider table, but not one that the user wrote or has selected. */
export async function removeTable(home: string): Promise<void> {
  if (!(await readRecord(home))) return;
  await editConfig(home, (config) =>
    isConnected(config) ? config : config.edit([{ key: PROVIDER_TABLE, value: undefined }]),
  );
}

async function leadingLease(home: string): Promise<Lease | undefined> {
  const leases = (await currentLeases(home)).filter(({ config }) => config);
  return leases.sort((a, b) => (b.config?.focusedAt ?? 0) - (a.config?.focusedAt ?? 0))[0];
}

/** False for a user who selects the provider themselves, to use the gateway without an editor. */
async function holdsOurEdit(home: string): Promise<boolean> {
  if ((await readRecord(home))?.setFor) return true;
  return (await readFile(configPath(home), 'utf8').catch(() => '')).includes(HOW_TO_UNDO);
}

async function connectFile(home: string, lease: Lease, insist: boolean): Promise<Transition> {
  const record = await readRecord(home);
  const setFor = `${lease.editor} ${lease.choice}`;
  let own: OwnValues | undefined;
  const transition = await editConfig(home, async (config) => {
    // A model saved by Codex's own picker stands until the choice changes, but would outrank any pin.
    const setsRoot =
      record?.setFor !== setFor || (insist && !isConnected(config)) || (lease.config?.hasPins && holdsPick(config));
    own = setsRoot ? ownValues(config, record?.own) : undefined;
    const edited = connect(config, { address: lease.address, sendsLogin: !!lease.config?.sendsLogin, own });
    if (own) await writeStored(recordPath(home), { own });
    return edited;
  });
  if (own) await writeStored(recordPath(home), { own, editor: lease.editor, setFor });
  if (transition.after) await addBypass(home);
  return transition;
}

async function restoreFile(home: string): Promise<Transition> {
  const record = await readRecord(home);
  let own = record?.own;
  const transition = await editConfig(home, (config) => {
    own = ownValues(config, record?.own);
    return restore(config, own);
  });
  await writeStored(recordPath(home), { own, editor: record?.editor });
  await removeBypass(home);
  return transition;
}

async function editConfig(
  home: string,
  edit: (config: TomlDocument) => TomlDocument | Promise<TomlDocument>,
): Promise<Transition> {
  let transition = { before: false, after: false };
  const editText = async (text: string) => {
    const config = new TomlDocument(text);
    const edited = await edit(config);
    transition = { before: isConnected(config), after: isConnected(edited) };
    return edited.text;
  };
  await editFile(configPath(home), editText, OWNER_ONLY);
  return transition;
}

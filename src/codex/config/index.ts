import { readFile } from 'node:fs/promises';
import { attempt } from '../../core/errors.ts';
import { readStored, withLock, writeStored } from '../../platform/files.ts';
import { configPath, sharedPath } from '../home.ts';
import { currentLeases, type Lease, leadingLease } from '../presence/leases.ts';
import {
  hasNotice,
  isParked,
  liveTable,
  PROVIDER_NAME,
  PROVIDER_TABLE,
  parkedTable,
  tableChanges,
} from '../provider-table.ts';
import { addBypass, removeBypass } from '../proxy-bypass.ts';
import type { TomlDocument } from '../toml.ts';
import {
  connect,
  type Edits,
  fingerprint,
  HOW_TO_UNDO,
  holdsLiveTable,
  holdsPick,
  isConnected,
  ownValues,
  restore,
  selectsGateway,
} from './edit.ts';
import { editConfigFile, parseConfig, readConfig } from './file.ts';

/** How long another program's save may leave the file absent or empty. Short while the user may simply have none. */
const PATIENCE_MS = { connected: 3_000, otherwise: 250 };
const MAX_FINGERPRINTS = 8;

/** Saved before config.toml is changed, so that any process can undo the change. */
interface RestoreRecord extends Edits {
  /** The editor and status-bar choice that the root keys were set for. Absent once they are restored. */
  setFor?: string;
  /** Stood for `tables` in the first release: the table is ours. */
  editor?: string;
}

/** Whether config.toml selected the gateway before and after a change. */
export interface Transition {
  before: boolean;
  after: boolean;
}

const recordPath = (home: string): string => sharedPath(home, 'restore.json');
const readRecord = (home: string) => readStored<RestoreRecord>(recordPath(home));
const locked = <T>(home: string, work: () => Promise<T>): Promise<T> => withLock(sharedPath(home, 'lock'), work);
const lockAndEdit: typeof editConfig = (home, edit) => locked(home, () => editConfig(home, edit));

function upgraded({ editor, ...record }: RestoreRecord = {}, config: TomlDocument): RestoreRecord {
  const isOurs = editor && config.string(...PROVIDER_TABLE, 'name') === PROVIDER_NAME;
  return isOurs ? { ...record, tables: [fingerprint(config)] } : record;
}

/** Makes config.toml say what the open windows want. `insist` also overrules an undo made by hand. */
export async function settleConfig(home: string, { insist = false } = {}): Promise<Transition> {
  const untouched = { before: false, after: false };
  if (!(await leadingLease(home)) && !(await needsRestoring(home))) return untouched;
  return locked(home, async () => {
    const lease = await leadingLease(home);
    if (lease) return connectFile(home, lease, insist);
    return (await needsRestoring(home)) ? restoreFile(home) : untouched;
  });
}

/** Restores config.toml whatever the windows want. */
export const restoreConfig = (home: string): Promise<Transition> => locked(home, () => restoreFile(home));

/** Until it restarts, Codex's picker lists our models, and saves one even though OpenAI is the provider again. */
export async function undoStalePick(home: string, catalog: string): Promise<void> {
  const isOurSlug = (slug: string) => slug.includes('/') && catalog.includes(`"slug":${JSON.stringify(slug)}`);
  await lockAndEdit(home, (config, { own }) => {
    const isStale = own && (config.string('model_provider') ?? 'openai') === 'openai';
    const undo = [{ key: ['model'], value: own?.model }];
    return isStale && isOurSlug(config.string('model') ?? '') ? config.edit(undo) : config;
  });
}

/** config.toml as its user has it, and whether our values stand in the file meanwhile. */
export async function ownConfig(home: string): Promise<{ own: TomlDocument; isDisplaced: boolean }> {
  const config = await readConfig(home);
  const record = upgraded(await readRecord(home), config);
  const isDisplaced = isConnected(config, record);
  return { own: isDisplaced ? restore(config, ownValues(config, record)) : config, isDisplaced };
}

/** For a Codex that is to send its login through our profile, in a home where no window is. */
export const dropNotice = (home: string): Promise<unknown> =>
  lockAndEdit(home, (config) => (isParked(config) ? config.edit(tableChanges(parkedTable(false))) : config));

/** Removes our parked table, for when no thread needs it. */
export const removeTable = (home: string): Promise<unknown> =>
  lockAndEdit(home, (config) =>
    isParked(config) && !selectsGateway(config) ? config.edit([{ key: PROVIDER_TABLE, value: undefined }]) : config,
  );

async function needsRestoring(home: string): Promise<boolean> {
  const record = await readRecord(home);
  const text = await readFile(configPath(home), 'utf8').catch(() => '');
  if (record?.setFor || record?.editor || text.includes(HOW_TO_UNDO)) return true;
  if (!record && !hasNotice(text)) return false;
  const config = attempt(() => parseConfig(text));
  // Nothing says that a broken file holds anything of ours.
  if (!config) return false;
  return isParked(config) ? hasNotice(text) !== (await allowsNotice(home)) : holdsLiveTable(config, record);
}

const allowsNotice = async (home: string) => !(await currentLeases(home)).some((lease) => lease.forwardsLogin);

async function connectFile(home: string, lease: Lease, insist: boolean): Promise<Transition> {
  const setFor = `${lease.editor} ${lease.choice}`;
  const table = liveTable(lease.address, lease.config?.sendsLogin || undefined);
  let saved: RestoreRecord | undefined;
  const transition = await editConfig(home, async (config, record) => {
    // A model saved by Codex's own picker stands until the choice changes, but would outrank any pin.
    const setsRoot =
      record.setFor !== setFor ||
      (insist && !isConnected(config, record)) ||
      (lease.config?.hasPins && holdsPick(config) && holdsLiveTable(config, record));
    if (!setsRoot && !holdsLiveTable(config, record)) return config;
    const own = setsRoot ? ownValues(config, record) : undefined;
    const edited = connect(config, table, own);
    const tables = [...new Set([fingerprint(edited), ...(record.tables ?? [])])].slice(0, MAX_FINGERPRINTS);
    saved = { ...record, own: own ?? record.own, tables };
    await writeStored(recordPath(home), saved);
    return edited;
  });
  if (saved) await writeStored(recordPath(home), { ...saved, setFor });
  if (transition.after) await addBypass(home);
  return transition;
}

async function restoreFile(home: string): Promise<Transition> {
  const withNotice = await allowsNotice(home);
  let saved: Edits = {};
  const transition = await editConfig(home, (config, record) => {
    const own = ownValues(config, record);
    // A file without our table may be half of a save, and the whole may yet come back with our values in it.
    saved = { own: holdsLiveTable(config, record) ? own : record.own, tables: record.tables };
    return restore(config, own, withNotice);
  });
  await writeStored(recordPath(home), saved);
  await removeBypass(home);
  return transition;
}

async function editConfig(
  home: string,
  edit: (config: TomlDocument, record: RestoreRecord) => TomlDocument | Promise<TomlDocument>,
): Promise<Transition> {
  const stored = await readRecord(home);
  let transition = { before: false, after: false };
  await editConfigFile(home, PATIENCE_MS[stored?.setFor ? 'connected' : 'otherwise'], async (text) => {
    const config = parseConfig(text);
    const record = upgraded(stored, config);
    const edited = await edit(config, record);
    transition = { before: isConnected(config, record), after: isConnected(edited, record) };
    return edited.text;
  });
  return transition;
}

import { digest } from '../../core/digest.ts';
import { AUTO_SLUG } from '../../core/provider/index.ts';
import {
  isParked,
  PROVIDER_ID,
  PROVIDER_TABLE,
  parkedTable,
  readTable,
  type TableValues,
  TOKEN_KEY,
  tableChanges,
} from '../provider-table.ts';
import { type Change, quote, TomlDocument } from '../toml.ts';

const ROOT_KEYS = ['model_provider', 'model'] as const;

/** The user's own values, as they were written. A key that was not set is absent. */
interface OwnValues extends Partial<Record<(typeof ROOT_KEYS)[number], string>> {
  /** Present when they have a `switchboard` provider of their own, for the gateway without an editor. */
  table?: TableValues;
}

/** What is known of our edits apart from the file. */
export interface Edits {
  own?: OwnValues;
  /** The fingerprints of the tables that we wrote last. */
  tables?: string[];
}

const COMMENT = '# Switchboard: ';
export const HOW_TO_UNDO = `${COMMENT}model_provider and model are set while the editor is open. To undo by hand, delete both`;
const WAS = `${COMMENT}was `;

export const selectsGateway = (config: TomlDocument): boolean => config.string('model_provider') === PROVIDER_ID;

/** Survives a change of quotes, and does not give away the token. */
export const fingerprint = (config: TomlDocument): string =>
  digest(['base_url', TOKEN_KEY].map((key) => config.string(...PROVIDER_TABLE, ...key.split('.'))).join(), 16);

/** Whether the provider table is one that we pointed at a gateway. */
export const holdsLiveTable = (config: TomlDocument, { tables = [] }: Edits = {}): boolean =>
  !!config.written(...PROVIDER_TABLE, 'base_url') &&
  (config.comments(HOW_TO_UNDO).length > 0 || tables.includes(fingerprint(config)));

export const isConnected = (config: TomlDocument, edits?: Edits): boolean =>
  selectsGateway(config) && holdsLiveTable(config, edits);

/** Codex's own picker saves any of our `provider/model` slugs. Other providers' slugs have slashes too. */
export function holdsPick(config: TomlDocument): boolean {
  const model = config.string('model') ?? '';
  return selectsGateway(config) && model !== AUTO_SLUG && model.includes('/');
}

/** What is to be put back: the recorded value where ours stands, else whatever was put there since. */
export function ownValues(config: TomlDocument, edits: Edits = {}): OwnValues {
  const written = writtenValues(config);
  const isLive = holdsLiveTable(config, edits);
  if (written.table && !isLive && !isParked(config)) return written;
  const noted = writtenValues(new TomlDocument(config.comments(WAS).join('\n').replaceAll(WAS, '')));
  const recorded = (key: 'model' | 'model_provider') => edits.own?.[key] ?? noted[key];
  return {
    model_provider: selectsGateway(config) ? recorded('model_provider') : written.model_provider,
    model: config.string('model') === AUTO_SLUG || holdsPick(config) ? recorded('model') : written.model,
    table: isParked(config) ? undefined : (edits.own?.table ?? noted.table),
  };
}

function writtenValues(config: TomlDocument): OwnValues {
  const table = readTable(config);
  return {
    model_provider: config.written('model_provider'),
    model: config.written('model'),
    table: Object.values(table).some(Boolean) ? table : undefined,
  };
}

const rootChanges = (own: OwnValues): Change[] => ROOT_KEYS.map((key) => ({ key: [key], value: own[key] }));

function undoComments(own: OwnValues): string[] {
  const was = [...rootChanges(own), ...tableChanges(own.table ?? {})].flatMap(({ table = [], key, value }) => {
    if (!value) return [];
    const oneLine = value.includes('\n') ? quote(new TomlDocument(`v = ${value}`).string('v') ?? '') : value;
    return [`${WAS}${[...table, ...key].join('.')} = ${oneLine}`];
  });
  return [`${HOW_TO_UNDO}${was.length ? ' and put back what was there:' : '.'}`, ...was];
}

/** Sets our provider table. With `own`, also makes it Codex's provider, noting those values. */
export function connect(config: TomlDocument, table: TableValues, own?: OwnValues): TomlDocument {
  if (!own) return config.edit(tableChanges(table));
  const root: Change[] = [
    { key: ['model_provider'], value: quote(PROVIDER_ID), comments: undoComments(own) },
    { key: ['model'], value: quote(AUTO_SLUG) },
  ];
  return config.edit([...root, ...tableChanges(table)], COMMENT);
}

/** Puts the user's values back. Our table is parked, because Codex reopens a thread only on the provider it began with. */
export function restore(config: TomlDocument, own: OwnValues, withNotice = false): TomlDocument {
  const table = own.table ?? (writtenValues(config).table && parkedTable(withNotice));
  return config.edit([...rootChanges(own), ...tableChanges(table ?? {})], COMMENT);
}

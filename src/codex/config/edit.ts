import { AUTO_SLUG } from '../../core/provider.ts';
import type { GatewayEndpoint } from '../../platform/process.ts';
import { addressChanges, loginChange, PROVIDER_ID } from '../provider-table.ts';
import { type Change, quote, TomlDocument } from '../toml.ts';

const ROOT_KEYS = ['model_provider', 'model'] as const;
type RootKey = (typeof ROOT_KEYS)[number];

/** The user's own root values, as they were written. A key that was not set is absent. */
export type OwnValues = Partial<Record<RootKey, string>>;

const COMMENT = '# Switchboard: ';
export const HOW_TO_UNDO = `${COMMENT}model_provider and model are set while the editor is open. To undo by hand, delete both`;
const WAS = `${COMMENT}was `;

export const isConnected = (config: TomlDocument): boolean => config.string('model_provider') === PROVIDER_ID;

/** Codex's own picker saves any of our `provider/model` slugs. Other providers' slugs have slashes too. */
export function holdsPick(config: TomlDocument): boolean {
  const model = config.string('model') ?? '';
  return isConnected(config) && model !== AUTO_SLUG && model.includes('/');
}

function holdsOurValue(config: TomlDocument, key: RootKey): boolean {
  return key === 'model_provider' ? isConnected(config) : config.string('model') === AUTO_SLUG || holdsPick(config);
}

/** What the root keys are to go back to: the recorded value where ours stands, else whatever was put there since. */
export function ownValues(config: TomlDocument, recorded = valuesInComments(config)): OwnValues {
  return Object.fromEntries(
    ROOT_KEYS.map((key) => [key, holdsOurValue(config, key) ? recorded[key] : config.written(key)]),
  );
}

function valuesInComments(config: TomlDocument): OwnValues {
  const lines = config.comments(WAS).map((comment) => comment.slice(WAS.length));
  const values = new TomlDocument(lines.join('\n'));
  return Object.fromEntries(ROOT_KEYS.map((key) => [key, values.written(key)]));
}

function undoComments(own: OwnValues): string[] {
  const was = ROOT_KEYS.flatMap((key) => {
    const written = own[key];
    if (!written) return [];
    const oneLine = written.includes('\n') ? quote(new TomlDocument(`v = ${written}`).string('v') ?? '') : written;
    return [`${WAS}${key} = ${oneLine}`];
  });
  return [`${HOW_TO_UNDO}${was.length ? ' and put back what was there:' : '.'}`, ...was];
}

/** Points our provider table at a gateway. With `own`, also makes it Codex's provider, noting those values. */
export function connect(
  config: TomlDocument,
  { address, sendsLogin, own }: { address: GatewayEndpoint; sendsLogin: boolean; own?: OwnValues },
): TomlDocument {
  const table = [...addressChanges(address), loginChange(sendsLogin || undefined)];
  if (!own) return config.edit(table);
  const root: Change[] = [
    { key: ['model_provider'], value: quote(PROVIDER_ID), comments: undoComments(own) },
    { key: ['model'], value: quote(AUTO_SLUG) },
  ];
  return config.edit([...root, ...table], COMMENT);
}

/** Puts the root keys back. The table stays, because Codex reopens a thread only on the provider it began with. */
export function restore(config: TomlDocument, own: OwnValues): TomlDocument {
  return config.edit([...ROOT_KEYS.map((key) => ({ key: [key], value: own[key] })), loginChange(undefined)], COMMENT);
}

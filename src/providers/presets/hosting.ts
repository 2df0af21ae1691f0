import type { AuthMode } from '../../core/provider/auth.ts';
import type { Provider, Quirks, Wire } from '../../core/provider/index.ts';
import type { AdapterName } from '../../core/provider/wire.ts';

/** What users of a cloud give in place of an address. */
export type HostingField = 'region' | 'project' | 'profile';

/** The part of a provider's entry that says where it is and how to sign in. */
export type Location = Partial<Record<HostingField | 'baseUrl', string>> & { auth?: AuthMode };

/** One of the protocols that a provider serves under one credential. */
export interface Protocol {
  /** Follows the provider's base URL. */
  path: string;
  /** The models that speak it, when neither settings nor the snapshot say. The first match wins. */
  models?: RegExp;
  /** The provider's own form of the protocol. */
  wire?: Wire;
  /** The host charges the vendor's own prices, times this. */
  priceFactor?(provider: Provider, modelId: string): number;
  /** Each row applies to the models that it matches, or to all. */
  quirks?: (Quirks & { models?: RegExp })[];
}

/** What a preset says of a cloud or gateway, which serves several vendors' models. */
export interface Hosting {
  /** Its heading in the wizard. */
  group?: 'cloud' | 'gateway';
  /** The ways to sign in, in the order shown, each with what it must be told. Only `auth` when absent. */
  signIns?: { auth: AuthMode; asks?: HostingField[] }[];
  /** `variables` are environment variables that may hold the answer. */
  fields?: Partial<
    Record<
      HostingField,
      { example: string; default?: string; choices?: string[]; variables?: string[]; optional?: true }
    >
  >;
  /** The form of an address that only the user knows. */
  addressExample?: string;
  /** Works out what follows from an entry. Throws an error that names the field at fault. */
  locate?(entry: Location): Location;
  /** The base URL that a cleaned address stands for. */
  rootOf?(baseUrl: string): string;
  /** Stands in for the adapter's own description: it lists the models of every protocol. */
  wire?: Wire;
  protocols?: Partial<Record<AdapterName, Protocol>>;
  /** Models that it has, but serves in none of our protocols or only to its own client. */
  omits?: RegExp;
  /** The id under which the snapshot knows a model. */
  snapshotId?(modelId: string): string;
}

export function missing(field: HostingField, example: string): never {
  throw new Error(`"${field}" is missing. Give one such as ${example}.`);
}

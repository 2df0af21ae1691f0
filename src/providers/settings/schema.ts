import * as z from 'zod/mini';
import { AUTH_MODES } from '../../core/provider/auth.ts';
import type { Role } from '../../core/provider/index.ts';
import { ADAPTER_NAMES } from '../../core/provider/wire.ts';
import {
  dollars,
  fields,
  flag,
  fromText,
  listOf,
  mapOf,
  oneOf,
  readAmount,
  reading,
  text,
} from '../../core/schema/fields.ts';
import { modelFacts } from '../../core/schema/model-facts.ts';
import { quirks } from '../../core/schema/quirks.ts';
import { PRESETS } from '../presets/index.ts';
import { SECRET_PARAMETER } from './pasted.ts';

// Every setting, described once. After a change here or in core/schema, run `npm run manifest`.

const CREDENTIAL_HEADER = /authorization|cookie|(api|subscription)[-_]?key|(^|[-_])(auth|token|secret|password)$/i;
const TRANSPORT_HEADER =
  /^(host|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect|accept-encoding|(content|proxy)-.*)$/i;
const MAX_SILENCE_SECONDS = 86_400;

const unlike = (pattern: RegExp, message: string) => z.refine<string>((name) => !pattern.test(name), message);
const spelledOut = (value: unknown) => (typeof value === 'number' || typeof value === 'boolean' ? `${value}` : value);

const headerName = text.check(
  z.toLowerCase(),
  z.refine((name) => /^[\w!#$%&'*+.^`|~-]+$/.test(name), 'is not a valid header name'),
  unlike(TRANSPORT_HEADER, 'is not allowed: Switchboard sets it itself'),
);
const LINE = 'must be one line of ASCII text';
const line = reading(spelledOut, z.string(LINE).check(z.trim(), unlike(/[^\t -~]/, LINE)));
const COMMAND = 'must be a list of the program and its arguments, such as ["gcloud", "auth", "print-access-token"]';

export const providerEntry = fields({
  preset: oneOf(PRESETS.map(({ id }) => id)),
  name: text,
  adapter: oneOf(ADAPTER_NAMES),
  baseUrl: text,
  auth: oneOf(AUTH_MODES),
  authCommand: z
    .array(reading(spelledOut, z.string('must be text')), COMMAND)
    .check(z.refine(([program]) => Boolean(program?.trim()), COMMAND)),
  authHeader: headerName,
  // These three end up in a host name, a path and a program's arguments.
  region: text.check(z.toLowerCase(), z.regex(/^[a-z\d][a-z\d-]*$/, 'must be a region such as us-east-1')),
  project: reading(spelledOut, text.check(z.regex(/^\w[\w.:-]*$/, "must be a project's id or number"))),
  profile: text.check(unlike(/^-|\p{Cc}/u, "must be a profile's name")),
  apiVersion: text,
  allowPlainHttp: flag,
  local: flag,
  headers: mapOf(
    headerName.check(
      unlike(CREDENTIAL_HEADER, 'is not allowed: settings hold no credentials. Name it in "secretHeaders"'),
    ),
    line,
  ),
  secretHeaders: listOf(headerName, 'must be a list of header names, without their values'),
  query: mapOf(
    text.check(unlike(SECRET_PARAMETER, 'is not allowed: settings hold no credentials')),
    reading(spelledOut, z.string('must be text')),
  ),
  noReasoningModels: listOf(text),
  models: reading(
    (models) =>
      Array.isArray(models) && models.every((id) => typeof id === 'string')
        ? Object.fromEntries(models.map((id) => [id, {}]))
        : models,
    mapOf(z.string().check(z.trim(), z.minLength(1, 'needs a model id')), modelFacts),
  ),
  quirks,
});

/** Any text passes, so that a mistyped slug gets an error instead of another model. The pattern is the editor's hint. */
const slug = z.string('must be text such as "provider/model"').check(z.trim(), z.meta({ pattern: '^([^/]+/.+)?$' }));
const slugs = z._default(listOf(slug, 'must be a list such as ["provider/model"]'), []);
const SILENCE = `must be above 0 and at most ${MAX_SILENCE_SECONDS}`;

/** By name, without `switchboard.`, in the order that the editor shows. */
export const SETTINGS = {
  /** The status-bar choice. Empty means off. */
  model: z._default(slug, ''),
  providers: z._default(z.record(z.string(), providerEntry, 'must be an object of providers by id'), {}),
  helperModel: z._default(slug, ''),
  fallbackModels: slugs,
  roleModels: z._default(
    fields({ subagent: slug, review: slug, background: slug } satisfies Record<Role, unknown>),
    {},
  ),
  /** Slugs by folder. Folders stay as the user wrote them, here and in `localOnlyFolders`. */
  pinnedFolders: z._default(z.record(z.string(), slug, 'must be an object of models by folder'), {}),
  localOnlyFolders: z._default(z.array(z.string()), []),
  /** US dollars. Null means no limit. */
  dailyBudget: z._default(z.nullable(dollars), null),
  starredModels: slugs,
  silenceTimeoutSeconds: z._default(
    reading(
      fromText(readAmount),
      z.number(SILENCE).check(z.positive(SILENCE), z.maximum(MAX_SILENCE_SECONDS, SILENCE)),
    ),
    600,
  ),
  // Settings Sync leaves out machine settings, so consent stays where it was given.
  connectCodexExtension: z._default(oneOf(['ask', 'on', 'off']), 'ask').check(z.meta({ scope: 'machine' })),
  notifyOnFailure: z._default(flag, true),
};

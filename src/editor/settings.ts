import * as vscode from 'vscode';
import { asObject, isObject, type JsonObject } from '../core/json.ts';
import type { ModelFacts } from '../core/provider/index.ts';

const configuration = () => vscode.workspace.getConfiguration('switchboard');

/** The user's own value. What a workspace says is never read. */
export const readSetting = (name: string): unknown => configuration().inspect(name)?.globalValue;

let lastEdit: Promise<unknown> = Promise.resolve();

/** Edits start from the value as written, one at a time, so that whatever they do not touch survives. */
function editSetting(name: string, edit: (current: unknown) => unknown): Promise<void> {
  const done = lastEdit.then(() =>
    configuration().update(name, edit(readSetting(name)), vscode.ConfigurationTarget.Global),
  );
  lastEdit = done.catch(() => undefined);
  return done;
}

export const writeSetting = (name: string, value: unknown): Promise<void> => editSetting(name, () => value);

export function editList(name: string, edit: (list: unknown[]) => unknown[]): Promise<void> {
  return editSetting(name, (list = []) => {
    if (!Array.isArray(list)) throw wrongShape(name);
    return edit(list);
  });
}

/** Sets the fields of the object at `path` inside a setting. An undefined field is removed. */
export function editFields(name: string, path: string[], fields: JsonObject): Promise<void> {
  const merge = (current: unknown = {}, [key, ...rest]: string[]): JsonObject => {
    if (!isObject(current)) throw wrongShape(name);
    if (key === undefined) return { ...current, ...fields };
    return { ...current, [key]: merge(Object.hasOwn(current, key) ? current[key] : undefined, rest) };
  };
  return editSetting(name, (current) => JSON.parse(JSON.stringify(merge(current, path))));
}

/** In a pinned folder the pin is what changes, since the general choice would have no effect there. */
export const chooseModel = (slug: string, pinnedAt?: string): Promise<void> =>
  pinnedAt ? editFields('pinnedFolders', [], { [pinnedAt]: slug }) : writeSetting('model', slug);

/** Settings may list a provider's models by their ids alone. */
async function editModels(providerId: string, edit: (models: JsonObject) => JsonObject): Promise<void> {
  const { models = {} } = asObject(asObject(readSetting('providers'))[providerId]);
  const byId = Array.isArray(models) ? Object.fromEntries(models.map((id) => [id, {}])) : asObject(models);
  await editFields('providers', [providerId], { models: { ...byId, ...edit(byId) } });
}

export const editModel = (providerId: string, modelId: string, facts: ModelFacts): Promise<void> =>
  editModels(providerId, (models) => ({ [modelId]: { ...asObject(models[modelId]), ...facts } }));

export const forgetModel = (providerId: string, modelId: string): Promise<void> =>
  editModels(providerId, () => ({ [modelId]: undefined }));

function wrongShape(name: string): Error {
  return new Error(
    vscode.l10n.t('The setting switchboard.{0} has a value of the wrong type, so it was left as it is.', name),
  );
}

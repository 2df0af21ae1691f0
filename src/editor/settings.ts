import * as vscode from 'vscode';
import { isObject, type JsonObject } from '../core/json.ts';
import type { ModelFacts } from '../core/provider.ts';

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

export const editModel = (providerId: string, modelId: string, facts: ModelFacts): Promise<void> =>
  editFields('providers', [providerId, 'models', modelId], { ...facts });

function wrongShape(name: string): Error {
  return new Error(
    vscode.l10n.t('The setting switchboard.{0} has a value of the wrong type, so it was left as it is.', name),
  );
}

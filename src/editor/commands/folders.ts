import { basename } from 'node:path';
import * as vscode from 'vscode';
import { asObject } from '../../core/json.ts';
import { FolderSet, isFolderSetting, isInside } from '../../platform/folders.ts';
import { isLocal } from '../../providers/models/index.ts';
import type { Services } from '../services.ts';
import { editFields, editList, readSetting, writeSetting } from '../settings.ts';
import { pickModel } from '../ui/model-picker.ts';
import { isAnswered, pick } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';
import { currentFolder, windowFolders } from '../workspace.ts';

// Each command is given a folder by the Explorer's menu, and none by the Command Palette.

export async function pinFolder(services: Services, clicked?: vscode.Uri): Promise<void> {
  const folder = clicked?.fsPath ?? (await pickWindowFolder());
  if (folder) await pinModel(services, folder);
}

async function pinModel(services: Services, folder: string): Promise<void> {
  const choice = services.state.registry.choiceFor(folder);
  const slug = await pickModel(services, {
    placeholder: vscode.l10n.t('Choose the model for {0}', basename(folder)),
    current: choice.slug,
    include: (target) => !choice.lockedAt || isLocal(target),
  });
  if (!isAnswered(slug)) return;
  // The folder may already be pinned under another spelling, such as a link to it.
  const key = choice.pinnedAt && isInside(folder, choice.pinnedAt) ? choice.pinnedAt : folder;
  await editFields('pinnedFolders', [], { [key]: slug });
}

export async function unpinFolder(_: Services, clicked?: vscode.Uri): Promise<void> {
  const folder = await pickRuledFolder(Object.keys(asObject(readSetting('pinnedFolders'))), clicked);
  if (folder) await editFields('pinnedFolders', [], { [folder]: undefined });
}

export async function lockFolder(services: Services, clicked?: vscode.Uri): Promise<void> {
  const { state } = services;
  const folder = clicked?.fsPath ?? (await pickWindowFolder());
  if (!folder) return;
  await editList('localOnlyFolders', (list) => [...new Set([...list, folder])]);
  const target = state.find(state.registry.choiceFor(folder).slug);
  const hasLocalModel = state.settings.providers.some((provider) =>
    state.registry.models(provider).some((model) => isLocal({ provider, model })),
  );
  if (hasLocalModel && !(target && isLocal(target))) await pinModel(services, folder);
}

/** Offers the entries as written, so that one which cannot be read, and locks every folder, can be removed too. */
export async function unlockFolder(_: Services, clicked?: vscode.Uri): Promise<void> {
  const entries = () => [readSetting('localOnlyFolders') ?? []].flat();
  const nameOf = (entry: unknown) => (typeof entry === 'string' && entry.trim() ? entry : JSON.stringify(entry));
  const folder = await pickRuledFolder(entries().map(nameOf), clicked);
  if (!folder) return;
  const others = entries().filter((entry) => nameOf(entry) !== folder);
  await writeSetting('localOnlyFolders', others);
}

async function pickWindowFolder(): Promise<string | undefined> {
  const folders = windowFolders();
  if (folders.length === 0) throw new Error(vscode.l10n.t('Open a folder first.'));
  return folders.length === 1 ? folders[0] : pickFolder(folders);
}

/** Asks, unless the only rule that touches this folder is its own. */
async function pickRuledFolder(ruled: string[], clicked?: vscode.Uri): Promise<string | undefined> {
  if (ruled.length === 0) {
    void vscode.window.showInformationMessage(vscode.l10n.t('No folder has this setting.'));
    return undefined;
  }
  const here = clicked ? [clicked.fsPath] : windowFolders();
  const touches = (path: string) => here.some((folder) => new FolderSet([path]).reachedFrom(folder));
  const near = ruled.filter((path) => !isFolderSetting(path) || touches(path));
  const [only, ...more] = near;
  const isOwn = only && more.length === 0 && here.some((folder) => isInside(only, folder) && isInside(folder, only));
  return isOwn ? only : pickFolder(near.length > 0 ? near : ruled);
}

async function pickFolder(folders: string[]): Promise<string | undefined> {
  const folder = await pick({
    placeholder: vscode.l10n.t('Choose a folder'),
    rows: () =>
      folders.map((path) => ({
        label: plain(basename(path)),
        description: plain(path),
        value: path,
        current: path === currentFolder(),
      })),
  });
  return isAnswered(folder) ? folder : undefined;
}

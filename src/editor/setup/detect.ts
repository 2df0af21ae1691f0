import * as vscode from 'vscode';
import { messageOf } from '../../core/errors.ts';
import { PRESETS, type Preset } from '../../providers/presets/index.ts';
import { cleanUrl } from '../../providers/settings/pasted.ts';
import type { Services } from '../services.ts';
import { plain } from '../ui/text.ts';
import { Draft } from './draft.ts';

/** A provider that works here without a key. */
export interface Detected {
  row: vscode.QuickPickItem;
  draft: Draft;
}

/** Reports each as it is found, so that a slow probe holds up no other. */
export async function detectProviders(services: Services, onFound: (found: Detected) => void): Promise<void> {
  const servers = PRESETS.filter(({ selfHosted, listing }) => selfHosted && listing);
  const probes = [detectLogin(services), ...servers.map((preset) => detectServer(services, preset))];
  await Promise.allSettled(probes.map((probe) => probe.then((found) => found && onFound(found))));
}

export async function detectLogin(services: Services): Promise<Detected | undefined> {
  const preset = PRESETS.find(({ auth }) => auth === 'forward');
  if (!preset || !(await services.link.isLoggedIn())) return undefined;
  const row = { label: `$(account) ${preset.name}`, description: vscode.l10n.t('Your Codex login') };
  return { row, draft: Draft.fromPreset(services, preset) };
}

async function detectServer(services: Services, preset: Preset): Promise<Detected | undefined> {
  const draft = draftAtUsualAddress(services, preset);
  await draft.list();
  if (!draft.listed) return undefined;
  const description = vscode.l10n.t('Running at {0}', plain(new URL(draft.provider.baseUrl).host));
  return { row: { label: `$(vm-running) ${preset.name}`, description }, draft };
}

export function draftAtUsualAddress(services: Services, preset: Preset): Draft {
  const draft = Draft.fromPreset(services, preset);
  const host = preset.id === 'ollama' && process.env.OLLAMA_HOST?.trim();
  if (!host) return draft;
  // Ollama lets the variable leave out the scheme, the host or the port.
  const port = /:\d+\/?$/.test(host) ? '' : ':11434';
  const address = host.includes('://') ? host : `http://${host.replace(/^:/, '127.0.0.1:')}${port}`;
  try {
    draft.moveTo(cleanUrl(address, preset));
  } catch (error) {
    services.log.warn(`OLLAMA_HOST was ignored. ${messageOf(error)}`);
  }
  return draft;
}

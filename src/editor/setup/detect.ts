import * as vscode from 'vscode';
import { messageOf } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import type { Provider } from '../../core/provider/index.ts';
import { PRESETS, type Preset } from '../../providers/presets/index.ts';
import { cleanUrl } from '../../providers/settings/pasted.ts';
import type { Services } from '../services.ts';
import { type Row, separator } from '../ui/prompts.ts';
import { plain } from '../ui/text.ts';
import { Draft } from './draft.ts';

/** A provider that works here without a key. */
interface Detected {
  row: vscode.QuickPickItem;
  draft: Draft;
}

/** Looks for providers that are not set up yet. Each is reported as it is found, so that a slow probe holds up no other. */
export function detectProviders(services: Services) {
  const { providers } = services.state.settings;
  const found: Detected[] = [];
  const onFind = new vscode.EventEmitter<void>();
  const probes = [
    ...(providers.some((provider) => authOf(provider).forwardsLogin) ? [] : [detectLogin(services)]),
    ...PRESETS.filter(({ selfHosted, listing }) => selfHosted && listing).map((preset) =>
      detectServer(services, preset),
    ),
  ];
  const report = (detected?: Detected) => detected && onFind.fire(void found.unshift(detected));
  return {
    done: Promise.allSettled(probes.map((probe) => probe.then(report))),
    onDidFind: onFind.event,
    rows: <T>(answerWith: (draft: Draft) => T): Row<T>[] => [
      separator(vscode.l10n.t('Found on this machine')),
      ...found.map(({ row, draft }) => ({ ...row, value: answerWith(draft) })),
    ],
  };
}

export async function detectLogin(services: Services): Promise<Detected | undefined> {
  const preset = PRESETS.find((candidate) => authOf(candidate).forwardsLogin);
  if (!preset || !(await services.link.isLoggedIn())) return undefined;
  const row = { label: `$(account) ${preset.name}`, description: vscode.l10n.t('Your Codex login') };
  return { row, draft: Draft.fromPreset(services, preset) };
}

async function detectServer(services: Services, preset: Preset): Promise<Detected | undefined> {
  const draft = draftAtUsualAddress(services, preset);
  const server = ({ baseUrl }: Provider) => new URL(baseUrl).origin.replace('//localhost', '//127.0.0.1');
  if (services.state.settings.providers.map(server).includes(server(draft.provider))) return undefined;
  await draft.list();
  if (!draft.listed) return undefined;
  const description = vscode.l10n.t('Running at {0}', plain(new URL(draft.provider.baseUrl).host));
  return { row: { label: `$(vm-running) ${preset.name}`, description }, draft };
}

export function draftAtUsualAddress(services: Services, preset: Preset): Draft {
  const draft = Draft.fromPreset(services, preset);
  const host = preset.hostVariable && process.env[preset.hostVariable]?.trim();
  if (!host) return draft;
  // Ollama lets the variable leave out the scheme, the host or the port.
  const port = /:\d+\/?$/.test(host) ? '' : `:${new URL(draft.provider.baseUrl).port}`;
  const address = host.includes('://') ? host : `http://${host.replace(/^:/, '127.0.0.1:')}${port}`;
  try {
    draft.change(cleanUrl(address, preset));
  } catch (error) {
    services.log.warn(`${preset.hostVariable} was ignored. ${messageOf(error)}`);
  }
  return draft;
}

import * as vscode from 'vscode';
import { type CodexCli, isAtLeast } from '../../codex/cli.ts';
import { selectsGateway } from '../../codex/config/edit.ts';
import { readConfig } from '../../codex/config/file.ts';
import { configPath } from '../../codex/home.ts';
import { baseUrl, PROVIDER_TABLE } from '../../codex/provider-table.ts';
import type { TomlDocument } from '../../codex/toml.ts';
import { messageOf } from '../../core/errors.ts';
import { describeOff } from '../ui/labels.ts';
import { codexExtension, connectSetting } from './codex-extension.ts';
import { notInstalledMessage } from './prompts.ts';
import type { Finding, LinkState } from './types.ts';

const OLDEST_TESTED = '0.140';
/** Root keys that outrank what our catalog says. */
const OVERRIDES = ['model_catalog_json', 'model_context_window'];

export async function codexFinding(codex: CodexCli | undefined): Promise<Finding> {
  if (!codex) return { name: 'Codex', ok: false, detail: notInstalledMessage() };
  const version = (await codex.version()) ?? '';
  const ok = isAtLeast(version, OLDEST_TESTED);
  const problem = vscode.l10n.t('{0} does not start, or is older than {1}.', codex.file, OLDEST_TESTED);
  return { name: 'Codex', ok, detail: ok ? `${version} (${codex.file})` : problem };
}

export function terminalFinding(state: LinkState | undefined, problem: string | undefined): Finding {
  const detail = state?.model
    ? vscode.l10n.t('codex runs on the chosen model.')
    : state?.active
      ? describeOff(true)
      : vscode.l10n.t('No model is chosen, so codex runs as usual.');
  return { name: vscode.l10n.t('Terminals'), ok: !problem, detail: problem ?? detail };
}

export async function configFinding(home: string, state: LinkState | undefined, offProblem?: string): Promise<Finding> {
  const finding = (ok: boolean, detail: string) => ({ name: vscode.l10n.t('Codex extension'), ok, detail });
  const path = configPath(home);
  let config: TomlDocument;
  try {
    config = await readConfig(home);
  } catch (error) {
    return finding(false, messageOf(error));
  }
  const isWanted = !!state?.active && connectSetting() === 'on';
  if (!selectsGateway(config)) {
    const detail = codexExtension() || isWanted ? vscode.l10n.t('Not connected.') : vscode.l10n.t('Not installed.');
    return { ...finding(!isWanted, detail), isUnused: !isWanted };
  }
  if (config.string(...PROVIDER_TABLE, 'base_url') !== baseUrl(state?.endpoint.port ?? 0)) {
    return finding(false, vscode.l10n.t("{0} points at another editor's gateway.", path));
  }
  if (
    vscode.workspace.getConfiguration('chatgpt').get('runCodexInWindowsSubsystemForLinux') &&
    process.platform === 'win32'
  ) {
    return finding(false, vscode.l10n.t('Codex runs in WSL and cannot reach this window. Open the folder in WSL.'));
  }
  if (offProblem) return finding(false, offProblem);
  const override = OVERRIDES.find((key) => config.written(key));
  if (override) return finding(false, vscode.l10n.t("{0} in {1} overrides Switchboard's model list.", override, path));
  return finding(true, vscode.l10n.t('Connected through {0}.', path));
}

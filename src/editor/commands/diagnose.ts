import { homedir } from 'node:os';
import * as vscode from 'vscode';
import { authOf } from '../../core/auth.ts';
import { messageOf, toGatewayError } from '../../core/errors.ts';
import { type Provider, TOKEN_HEADER } from '../../core/provider.ts';
import { fetchModelList } from '../../host/model-lists.ts';
import type { Finding } from '../codex/index.ts';
import { lackOf } from '../credentials/credential.ts';
import type { Services } from '../services.ts';
import { errorLabel } from '../ui/labels.ts';
import { hideHome, joinFacts } from '../ui/text.ts';
import { currentFolder } from '../workspace.ts';

const GATEWAY_DEADLINE_MS = 5000;

/** Opens a report with no key, token, header, prompt or home folder in it. It sends no request that costs money. */
export async function diagnose(services: Services): Promise<void> {
  const { context, link, state } = services;
  const progress = { location: vscode.ProgressLocation.Window, title: vscode.l10n.t('Diagnosing Switchboard') };
  const findings = await vscode.window.withProgress(progress, () =>
    Promise.all<Finding | Finding[]>([
      link.diagnose(),
      checkGateway(services),
      describeProxy(),
      checkSettings(services),
      ...state.settings.providers.map((provider) => checkProvider(services, provider)),
    ]),
  );
  const versions = joinFacts(
    `Switchboard ${context.extension.packageJSON.version}`,
    `${vscode.env.appName} ${vscode.version}`,
    `Node ${process.versions.node}`,
    `${process.platform} ${process.arch}`,
    vscode.env.remoteName && vscode.l10n.t('remote'),
  );
  const lines = findings
    .flat()
    .map(({ ok, name, detail }) => `${ok === undefined ? '-' : ok ? '✓' : '✗'} ${name}: ${detail}`);
  const content = anonymise([versions, '', ...lines, ''].join('\n'));
  await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content, language: 'plaintext' }));
}

/** Gateway errors come redacted. Of an address only the origin stays, since its other parts can hold a secret. */
function anonymise(report: string): string {
  const withOrigins = report.replace(/https?:\/\/\S*[^\s.,;:)"]/g, (address) => {
    const url = URL.parse(address);
    return url ? url.origin + (url.pathname === '/' ? '' : '/…') : '…';
  });
  return hideHome(withOrigins, homedir());
}

async function checkGateway({ access, gateway }: Services): Promise<Finding> {
  const name = vscode.l10n.t('Gateway');
  try {
    const { endpoint, isOwner } = await gateway;
    const { status, body } = await access.transport.send({
      url: new URL(`http://127.0.0.1:${endpoint.port}/v1/models`),
      method: 'GET',
      headers: { [TOKEN_HEADER]: endpoint.token },
      body: [],
      signal: AbortSignal.timeout(GATEWAY_DEADLINE_MS),
    });
    await body.toArray();
    const server = isOwner ? vscode.l10n.t('served by this window') : vscode.l10n.t('served by another window');
    return { name, ok: status === 200, detail: joinFacts(`127.0.0.1:${endpoint.port}`, server, `HTTP ${status}`) };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}

function describeProxy(): Finding {
  const http = vscode.workspace.getConfiguration('http');
  const variables = ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
  const sources = [...(http.get('proxy') ? ['http.proxy'] : []), ...variables.filter((name) => process.env[name])];
  const detail = joinFacts(
    sources.length > 0 ? vscode.l10n.t('set by {0}', sources.join(', ')) : vscode.l10n.t("none, or the system's"),
    `http.proxySupport: ${http.get('proxySupport')}`,
    `http.systemCertificates: ${http.get('systemCertificates')}`,
  );
  return { name: vscode.l10n.t('Proxy'), detail };
}

function checkSettings({ state }: Services): Finding[] {
  const { slug, pinnedAt, lockedAt } = state.registry.choiceFor(currentFolder());
  const refusal = slug && state.refusalIn(currentFolder());
  const detail = joinFacts(
    slug || vscode.l10n.t('Off'),
    pinnedAt && vscode.l10n.t('Pinned to {0}', pinnedAt),
    lockedAt && vscode.l10n.t('local models only'),
    refusal,
  );
  return [
    { name: vscode.l10n.t('Model'), ok: slug ? !refusal : undefined, detail },
    ...state.settings.problems.map((problem) => ({ name: vscode.l10n.t('Settings'), ok: false, detail: problem })),
  ];
}

async function checkProvider({ access, credentials, link }: Services, provider: Provider): Promise<Finding> {
  const { id, adapter, baseUrl } = provider;
  const finding = (ok: boolean | undefined, result: string) => ({
    name: vscode.l10n.t('Provider {0}', id),
    ok,
    detail: joinFacts(adapter, baseUrl, result),
  });
  if (authOf(provider).forwardsLogin) {
    const ok = await link.isLoggedIn();
    return finding(ok, ok ? vscode.l10n.t('Your Codex login') : vscode.l10n.t('Run "codex login".'));
  }
  const lack = await credentials.read(provider).then((credential) => lackOf(provider, credential)?.message, messageOf);
  if (lack) return finding(false, lack);
  if (!provider.wire.listModels)
    return finding(undefined, vscode.l10n.t('It has no model list. Run "Check provider".'));
  try {
    const count = Object.keys(await fetchModelList(access, provider)).length;
    return finding(true, vscode.l10n.t('models listed: {0}', count));
  } catch (cause) {
    const { kind, message } = toGatewayError(cause);
    return finding(false, `${vscode.l10n.t('No model list: {0}', errorLabel(kind))}. ${message}`);
  }
}

import { homedir } from 'node:os';
import * as vscode from 'vscode';
import { messageOf } from '../../core/errors.ts';
import { TOKEN_HEADER } from '../../core/provider/index.ts';
import type { Finding } from '../codex/types.ts';
import type { Services } from '../services.ts';
import { hideHome, joinFacts, plain } from '../ui/text.ts';
import { currentFolder } from '../workspace.ts';
import { ModelDiagnosis } from './diagnose-models.ts';

const GATEWAY_DEADLINE_MS = 5000;

/** Opens a report with no key, token, header, prompt or home folder in it. What costs money, it only offers. */
export async function diagnose(services: Services): Promise<void> {
  const models = new ModelDiagnosis(services);
  const title = vscode.l10n.t('Diagnosing Switchboard');
  const [codex, gateway] = await vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () =>
    Promise.all([services.link.diagnose(), checkGateway(services), models.survey()]),
  );
  const report = () => reportOf(services, [...codex, gateway, ...settingsFindings(services), ...models.findings()]);
  const document = await vscode.workspace.openTextDocument({ content: report(), language: 'plaintext' });
  await vscode.window.showTextDocument(document);

  const slugs = models.checkable();
  if (slugs.length === 0) return;
  const offer = vscode.l10n.t(
    'Only a request proves that a model works. Send one, of up to about 5,000 tokens, to each of these? Paid models charge for it: {0}',
    plain(slugs.join(', ')),
  );
  if (!(await vscode.window.showInformationMessage(offer, vscode.l10n.t('Check models')))) return;
  const progress = { location: vscode.ProgressLocation.Notification, title, cancellable: true };
  await vscode.window.withProgress(progress, (_, cancellation) => {
    const abort = new AbortController();
    cancellation.onCancellationRequested(() => abort.abort());
    // The settings may have changed while the offer waited.
    const offered = models.checkable().filter((slug) => slugs.includes(slug));
    return models.check(offered, abort.signal);
  });
  const editor = await vscode.window.showTextDocument(
    document.isClosed ? await vscode.workspace.openTextDocument({ language: 'plaintext' }) : document,
  );
  await editor.edit((text) => text.replace(new vscode.Range(0, 0, editor.document.lineCount, 0), report()));
}

function reportOf({ context }: Services, findings: Finding[]): string {
  const versions = joinFacts(
    `Switchboard ${context.extension.packageJSON.version}`,
    `${vscode.env.appName} ${vscode.version}`,
    `Node ${process.versions.node}`,
    `${process.platform} ${process.arch}`,
    vscode.env.remoteName && vscode.l10n.t('remote'),
  );
  const markOf = ({ ok, isUnused }: Finding) => (isUnused ? '-' : ok === undefined ? '?' : ok ? '✓' : '✗');
  const lines = findings.map((finding) => `${markOf(finding)} ${finding.name}: ${finding.detail}`);
  const legend = [
    vscode.l10n.t('✓ works   ✗ fails   ? not known without a request to the model   - not in use'),
    vscode.l10n.t('"Switchboard: Check provider" shows what a provider says of a failure, and offers the fixes.'),
  ];
  return anonymise([versions, describeProxy(), '', ...lines, '', ...legend, ''].join('\n'));
}

/** Of an address only the origin stays, since its other parts can hold a secret. */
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

function describeProxy(): string {
  const http = vscode.workspace.getConfiguration('http');
  const variables = ['HTTPS_PROXY', 'HTTP_PROXY', 'ALL_PROXY'].flatMap((name) => [name, name.toLowerCase()]);
  const sources = [...(http.get('proxy') ? ['http.proxy'] : []), ...variables.filter((name) => process.env[name])];
  const detail = joinFacts(
    sources.length > 0 ? vscode.l10n.t('set by {0}', sources.join(', ')) : vscode.l10n.t("none, or the system's"),
    `http.proxySupport: ${http.get('proxySupport')}`,
    `http.systemCertificates: ${http.get('systemCertificates')}`,
  );
  return `${vscode.l10n.t('Proxy')}: ${detail}`;
}

function settingsFindings({ state }: Services): Finding[] {
  const isOff = state.registry.choiceFor(currentFolder()).slug === '';
  return [
    ...state.settings.problems.map((detail) => ({ name: vscode.l10n.t('Settings'), ok: false, detail })),
    ...(isOff ? [{ name: vscode.l10n.t('Model'), isUnused: true, detail: vscode.l10n.t('Switchboard is off') }] : []),
  ];
}

import * as vscode from 'vscode';
import type { Activity } from '../../core/activity.ts';
import type { ErrorKind } from '../../core/errors.ts';
import { authOf } from '../../core/provider/auth.ts';
import { isLoopback, type Model, type Provider, type Rates, type Role } from '../../core/provider/index.ts';
import { own } from '../../providers/models/index.ts';
import { formatCount, formatDollars, formatSeconds, joinFacts, tokensPerSecond } from './text.ts';

/** A fixed text from outside the editor's code, which cannot call `l10n` itself. Any other text stays as it is. */
export const translated = (text: string): string => own(vscode.l10n.bundle, text) ?? text;

export function errorLabel(kind: ErrorKind): string {
  return {
    request: vscode.l10n.t('Invalid request'),
    settings: vscode.l10n.t('Not allowed by the settings'),
    auth: vscode.l10n.t('Key or login not accepted'),
    quota: vscode.l10n.t('Out of credit'),
    rate_limit: vscode.l10n.t('Rate limited'),
    overloaded: vscode.l10n.t('Overloaded'),
    context: vscode.l10n.t('Thread too long'),
    model: vscode.l10n.t('Unknown model'),
    tools: vscode.l10n.t('No tool support'),
    url: vscode.l10n.t('Wrong address'),
    rejected: vscode.l10n.t('Request refused'),
    refusal: vscode.l10n.t('The model declined'),
    network: vscode.l10n.t('Unreachable'),
    timeout: vscode.l10n.t('Timed out'),
    server: vscode.l10n.t('Provider error'),
    internal: vscode.l10n.t('Internal error'),
  }[kind];
}

/** What to call the step that mends a provider's credential. */
export function credentialAction(provider: Provider): string {
  const { usesEditorAccount, cli, runsCommand } = authOf(provider);
  if (runsCommand) return vscode.l10n.t('Review command');
  return usesEditorAccount || cli ? vscode.l10n.t('Sign in again') : vscode.l10n.t('Replace key');
}

/** What `local: true` means, for a provider that is local only by that flag. */
export function describeLocalFlag({ local, baseUrl }: Provider): string | undefined {
  const url = new URL(baseUrl);
  if (!local || isLoopback(url)) return undefined;
  return vscode.l10n.t(
    'On your own network (marked local): code leaves this machine for {0}, and folder locks allow it.',
    url.host,
  );
}

export function describeRates({ input, output, cacheRead = input, cacheWrite = input }: Rates): string {
  const dollars = [input, output, cacheRead, cacheWrite].map(formatDollars);
  return vscode.l10n.t('{0} in, {1} out, {2} cache read, {3} cache write', ...dollars);
}

export function roleLabel(role: Role): string {
  return {
    subagent: vscode.l10n.t('Sub-agents'),
    review: vscode.l10n.t('Reviews'),
    background: vscode.l10n.t('Titles and memories'),
  }[role];
}

/** What a request was for. Nothing for a turn. */
export function jobLabel({ purpose, role }: Activity): string | undefined {
  return {
    turn: undefined,
    compaction: vscode.l10n.t('compaction'),
    side: role ? roleLabel(role) : vscode.l10n.t('side job'),
    search: vscode.l10n.t('helper: search'),
    vision: vscode.l10n.t('helper: vision'),
    check: vscode.l10n.t('check'),
  }[purpose];
}

/** The name of a repair stays in English. */
export function noticeLabel(notice: string): string {
  const repair = /^Mended: (.+)\.$/.exec(notice)?.[1];
  return repair ? vscode.l10n.t('Mended: {0}.', repair) : translated(notice);
}

export const describeOff = (hasFolderRules: boolean): string =>
  hasFolderRules
    ? vscode.l10n.t('Pins and locks still apply. Elsewhere, Codex uses its own provider')
    : vscode.l10n.t('Codex uses its own settings');

export const describeNamed = (model: string): string =>
  vscode.l10n.t(
    'The last thread was given {0} in Codex, so it does not follow the status bar. To make it follow, choose Switchboard in /model.',
    model,
  );

export function describeModel({ contextWindow, images, reasoning, effort, price }: Model): string {
  const isFree = price?.input === 0 && price.output === 0;
  return joinFacts(
    vscode.l10n.t('{0} context', formatCount(contextWindow)),
    images && vscode.l10n.t('vision'),
    effort ? vscode.l10n.t('reasoning: {0}', effort) : reasoning && vscode.l10n.t('reasoning'),
    isFree
      ? vscode.l10n.t('free')
      : price && vscode.l10n.t('{0} in, {1} out per 1M', formatDollars(price.input), formatDollars(price.output)),
  );
}

/** Pairs of a name and a value, in plain text. */
export function describeActivity(activity: Activity): [string, string][] {
  const { slug, answeredBy, fallbackFrom, usage, cost, firstOutputMs, error, notices = [] } = activity;
  const speed = tokensPerSecond(activity);
  const facts: [string, string | undefined][] = [
    [vscode.l10n.t('Sent to'), slug],
    [vscode.l10n.t('Answered by'), answeredBy],
    [vscode.l10n.t('Fallback for'), fallbackFrom],
    [
      vscode.l10n.t('Tokens'),
      usage && vscode.l10n.t('{0} in, {1} out', formatCount(usage.input), formatCount(usage.output)),
    ],
    [vscode.l10n.t('Cache hits'), usage?.input ? `${Math.floor((usage.cached * 100) / usage.input)}%` : undefined],
    [
      vscode.l10n.t('Speed'),
      joinFacts(
        speed !== undefined && vscode.l10n.t('{0} tokens/s', speed),
        firstOutputMs !== undefined && vscode.l10n.t('first output after {0}', formatSeconds(firstOutputMs)),
      ),
    ],
    [vscode.l10n.t('Estimated cost'), usage && (cost === undefined ? vscode.l10n.t('unknown') : formatDollars(cost))],
    ...(error ? [[errorLabel(error.kind), error.message] satisfies [string, string]] : []),
    ...notices.map((notice): [string, string] => [vscode.l10n.t('Note'), noticeLabel(notice)]),
  ];
  return facts.filter((fact): fact is [string, string] => Boolean(fact[1]));
}

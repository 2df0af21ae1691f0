import type { Activity, Usage } from '../core/activity.ts';
import type { ModelRequest } from '../core/conversation.ts';
import { GatewayError, toGatewayError } from '../core/errors.ts';
import type { Finish } from '../core/events.ts';
import { slugOf, type Target } from '../core/provider.ts';
import { NUDGE } from '../core/repair.ts';
import { type Tailoring, tailor } from '../gateway/tailor.ts';
import { appendItem, emptyHistory } from '../responses/read/history.ts';
import type { Bridge } from '../responses/write/bridge.ts';
import type { Thread } from '../server/threads.ts';
import { exchange, type Scope } from '../upstream/http-model.ts';
import type { HeaderMap } from '../upstream/transport/index.ts';
import { amendTarget } from './degrade/index.ts';
import { addUsage, Meter } from './meter.ts';
import type { Relay } from './tool-calls/index.ts';

/** The most times that a model is asked again within one reply, after a pause or a search. */
const MOST_ROUNDS = 6;
const MOST_CONCESSIONS = 3;

export interface Run extends Tailoring, Pick<Activity, 'purpose' | 'fallbackFrom' | 'memoised'> {
  bridge: Bridge;
  thread: Thread;
  notices?: readonly string[];
  /** The request is worthless without its search or its image, so a refusal of those is an error. */
  exact?: boolean;
  /** Throws when the reply, though whole, is of no use. */
  verify?(outcome: Outcome): void;
  /** Whether nothing more will be tried after this error. */
  isFinal?(error: GatewayError): boolean;
  onSent?(): void;
  onHeaders?(headers: HeaderMap): void;
  flush?(): Promise<void> | undefined;
}

export interface Outcome {
  truncated: boolean;
  /** `input` is the size of the context, by which Codex decides when to compact. */
  usage?: Usage;
}

/** Gets one model's whole reply into the bridge, and reports it as one activity. The caller ends the bridge. */
export async function runModel(scope: Scope, run: Run): Promise<Outcome> {
  const { purpose, fallbackFrom, memoised, target } = run;
  const meter = new Meter(
    scope.access,
    { purpose, fallbackFrom, memoised, slug: slugOf(target), cwd: scope.cwd },
    target.model.price,
  );
  run.notices?.forEach(meter.notify);
  try {
    const outcome = await converse(scope, run, meter);
    run.verify?.(outcome);
    meter.end('completed');
    return outcome;
  } catch (thrown) {
    // A helper's deadline ends its request with an error as the reason. Codex's cancel gives none.
    const reason: unknown = scope.signal?.reason;
    const error = reason instanceof GatewayError ? reason : toGatewayError(thrown);
    if (scope.signal?.aborted && error !== reason) meter.end('cancelled');
    else meter.fail(error, run.isFinal?.(error) ?? false);
    throw error;
  }
}

async function converse(scope: Scope, run: Run, meter: Meter): Promise<Outcome> {
  const { bridge, target } = run;
  const fail = (kind: 'server' | 'refusal', what: string, summary?: string) =>
    new GatewayError(kind, `${target.provider.name}'s model ${what}`, { summary });
  // Claude answers the same history with the same silence, so Codex's retry of an empty reply goes with a nudge.
  let request = run.thread.retries.wasEmpty ? { ...run.request, items: [...run.request.items, NUDGE] } : run.request;
  let resumes: Finish | undefined;
  let usage: Usage | undefined;
  for (let round = 1, hasText = false, replayed = bridge.output.length; ; round++) {
    const relay = await exchangeConceding(scope, run, meter, request, resumes);
    const { finish, searches } = relay;
    usage = relay.usage ? { ...addUsage(usage, relay.usage), ...contextOf(relay, target) } : usage;
    hasText = relay.hasText || (hasText && resumes !== undefined);
    resumes = finish.reason === 'paused' ? finish : undefined;
    if (!resumes?.resumeToken) bridge.closeItem();

    if (finish.reason === 'refused') {
      const detail = finish.detail ? ` (${finish.detail.slice(0, 600)})` : '';
      throw fail(
        'refusal',
        `declined to answer${detail}. Rephrase the request, or switch model.`,
        'The model declined.',
      );
    }
    if (finish.reason === 'max_tokens') return { truncated: true, usage };
    if (relay.hasBrokenCall)
      throw fail('server', 'sent a tool call that was cut off or malformed. That call was not run.');
    if (searches.length > 0) await run.search?.(searches);
    if (relay.hasCalls) return { truncated: false, usage };
    if (!resumes && searches.length === 0) {
      if (!hasText) throw emptyReply(run);
      return { truncated: false, usage };
    }
    if (round > MOST_ROUNDS) return { truncated: true, usage };
    if (resumes?.resumeToken) continue;

    // The reply so far joins the history just as it will when Codex sends it back.
    const addition = emptyHistory();
    for (const [index, item] of bridge.output.slice(replayed).entries()) appendItem(addition, item, index);
    replayed = bridge.output.length;
    const toolChoice = round === MOST_ROUNDS && !resumes ? 'none' : 'auto';
    request = { ...request, items: [...request.items, ...addition.items], toolChoice };
  }
}

function emptyReply({ target, thread: { retries } }: Run): GatewayError {
  const exhausted = retries.wasEmpty;
  retries.wasEmpty = true;
  return new GatewayError(
    'server',
    `${target.provider.name}'s model sent an empty reply. Try again, or switch model.`,
    { exhausted },
  );
}

/** Server-side tools inflate the count of input. Where that could bring on a compaction, the estimate is used. */
function contextOf({ usage, context }: Relay, { model }: Target): Partial<Usage> {
  const { input = 0, cached = 0 } = usage ?? {};
  const size = context !== undefined && input > model.contextWindow / 2 ? context : input;
  return { input: size, cached: Math.min(cached, size) };
}

async function exchangeConceding(scope: Scope, run: Run, meter: Meter, asked: ModelRequest, resumes?: Finish) {
  const { bridge, thread } = run;
  for (let concessions = 0; ; concessions++) {
    const conceded = thread.concessions.to(run.target);
    const target = amendTarget(run.target, conceded);
    const request = await tailor({ ...run, request: asked }, meter.notify, conceded);
    let latest: Relay | undefined;
    let accepted = false;
    try {
      return await exchange(scope, {
        target,
        request,
        bridge,
        resumes,
        // A thread with nothing read is past the memos' bounds, or no longer counted in them.
        memo: thread.memo.read ? thread.memo : {},
        mayResend: () => thread.retries.spendOnResend(),
        notify: meter.notify,
        onSent: run.onSent,
        onHeaders(headers) {
          accepted = true;
          run.onHeaders?.(headers);
        },
        onEvents(relay) {
          latest = relay;
          if (bridge.hasOutput) meter.sawOutput();
          return run.flush?.();
        },
      });
    } catch (error) {
      const mayRepeat =
        error instanceof GatewayError &&
        !(accepted && bridge.hasOutput) &&
        !run.exact &&
        concessions < MOST_CONCESSIONS;
      const notice = mayRepeat && thread.concessions.concede(error, request, target);
      if (!notice) throw error;
      meter.notify(notice);
    } finally {
      if (latest) meter.count(latest);
    }
  }
}

import type { Activity, Usage } from '../core/activity.ts';
import type { CallContext, CallFacts, CallHost, Sink, Step } from '../core/call.ts';
import type { AdapterEvent } from '../core/conversation/events.ts';
import { GatewayError, toGatewayError } from '../core/errors.ts';
import { newId } from '../core/ids.ts';
import { costOf } from '../core/provider/cost.ts';
import { type Price, slugOf } from '../core/provider/index.ts';
import { soon } from '../platform/soon.ts';

export const addUsage = (some: Usage | undefined, more: Usage): Usage => ({
  input: (some?.input ?? 0) + more.input,
  cached: (some?.cached ?? 0) + more.cached,
  cacheWrite: (some?.cacheWrite ?? 0) + more.cacheWrite,
  output: (some?.output ?? 0) + more.output,
  reasoning: (some?.reasoning ?? 0) + more.reasoning,
});

export const meter: Step = (next) => async (request, context, sink) => {
  const { target, signal } = context;
  const report = new Meter(context, slugOf(target), target.model.price);
  request.notices?.forEach(report.notify);
  try {
    const outcome = await next(
      request,
      { ...context, notify: report.notify, onLoading: report.showLoading },
      report.watch(sink),
    );
    report.end('completed');
    return outcome;
  } catch (thrown) {
    // A helper's deadline ends its request with an error as the reason. Codex's cancel gives none.
    const reason: unknown = signal?.reason;
    const error = reason instanceof GatewayError ? reason : toGatewayError(thrown);
    if (signal?.aborted && error !== reason) report.end('cancelled');
    else report.fail(error, context.isFinal?.(error) ?? false);
    throw error;
  }
};

/** Reports one model's work on one request, to the log and to the activity feed. */
export class Meter {
  private readonly activity: Activity;
  private readonly notices = new Set<string>();

  private readonly host: CallHost;

  constructor(
    context: CallFacts & Pick<CallContext, 'host' | 'thread'>,
    slug: string,
    private readonly price?: Price,
  ) {
    const { host, thread, purpose, role, cwd, fallbackFrom, stay, named, memoised } = context;
    this.host = host;
    this.activity = {
      id: newId('activity'),
      state: 'running',
      startedAt: Date.now(),
      slug,
      threadId: thread.id,
      purpose,
      role,
      cwd,
      fallbackFrom,
      stay,
      named,
      memoised,
    };
    // The editor redraws its views for this, which the provider's request need not wait for.
    soon(() => this.activity.state === 'running' && host.onActivity({ ...this.activity }));
  }

  readonly notify = (notice: string): void => void this.notices.add(notice);

  readonly showLoading = (): void => {
    if (this.activity.loading) return;
    this.activity.loading = true;
    this.host.log.info(`${this.label} waits for the model to load.`);
    this.host.onActivity({ ...this.activity });
  };

  /** A sink that counts what passes through it to `sink`. */
  watch(sink: Sink): Sink {
    const activity = this.activity;
    return {
      hasOutput: sink.hasOutput,
      emit: (event: AdapterEvent) => {
        if (event.type === 'usage') this.count(event.usage);
        else if (event.type === 'model') activity.answeredBy = event.model.slice(0, 200) || activity.answeredBy;
        sink.emit(event);
        if (activity.firstOutputMs === undefined && sink.hasOutput()) this.noteOutput();
      },
      flush: sink.flush,
    };
  }

  end(state: 'completed' | 'cancelled'): void {
    const { usage, durationMs } = this.report({ state });
    const tokens = usage ? `, ${usage.input} tokens in (${usage.cached} cached), ${usage.output} out` : '';
    this.host.log.info([`${this.label} ${state} in ${durationMs} ms${tokens}.`, ...this.notices].join(' '));
  }

  fail(error: GatewayError, final: boolean): void {
    const { kind, message, summary, details } = error;
    this.report({ state: 'failed', error: { kind, message, summary, final, retryAfterMs: details.retryAfterMs } });
    this.host.log[kind === 'internal' ? 'error' : 'warn'](`${this.label} failed: ${summary}`);
  }

  private noteOutput(): void {
    const activity = this.activity;
    activity.firstOutputMs = Date.now() - activity.startedAt;
    if (!activity.loading) return;
    delete activity.loading;
    this.host.onActivity({ ...activity });
  }

  /** Each round is priced by itself, since the rates depend on the size of its prompt. */
  private count(usage: Usage): void {
    const activity = this.activity;
    const cost = costOf(usage, this.price, activity.startedAt);
    activity.usage = addUsage(activity.usage, usage);
    if (cost !== undefined) activity.cost = (activity.cost ?? 0) + cost;
  }

  private get label(): string {
    return `${this.activity.purpose} on ${JSON.stringify(this.activity.slug)}`;
  }

  private report(ending: Pick<Activity, 'state' | 'error'>): Activity {
    const { startedAt } = this.activity;
    this.activity.state = ending.state;
    delete this.activity.loading;
    const activity = {
      ...this.activity,
      ...ending,
      durationMs: Date.now() - startedAt,
      notices: this.notices.size > 0 ? [...this.notices] : undefined,
    };
    this.host.onActivity(activity);
    return activity;
  }
}

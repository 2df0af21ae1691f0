import { randomUUID } from 'node:crypto';
import type { Activity, Usage } from '../core/activity.ts';
import type { GatewayError } from '../core/errors.ts';
import type { Price } from '../core/provider.ts';
import { meanwhile } from '../gateway/meanwhile.ts';
import type { ProviderAccess } from '../server/options.ts';

type Subject = Pick<Activity, 'purpose' | 'slug' | 'cwd' | 'fallbackFrom' | 'memoised'>;

export const addUsage = (some: Usage | undefined, more: Usage): Usage => ({
  input: (some?.input ?? 0) + more.input,
  cached: (some?.cached ?? 0) + more.cached,
  cacheWrite: (some?.cacheWrite ?? 0) + more.cacheWrite,
  output: (some?.output ?? 0) + more.output,
  reasoning: (some?.reasoning ?? 0) + more.reasoning,
});

function costOf({ input, cached, cacheWrite, output }: Usage, price: Price): number {
  const uncached = Math.max(0, input - cached - cacheWrite);
  const inputCost =
    uncached * price.input + cached * (price.cacheRead ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (inputCost + output * price.output) / 1e6;
}

/** Reports one model's work on one request, to the log and to the activity feed. */
export class Meter {
  readonly #activity: Activity;
  readonly #notices = new Set<string>();

  constructor(
    private readonly access: ProviderAccess,
    subject: Subject,
    private readonly price?: Price,
  ) {
    this.#activity = { id: randomUUID(), state: 'running', startedAt: Date.now(), ...subject };
    meanwhile(() => this.#activity.state === 'running' && access.onActivity({ ...this.#activity }));
  }

  readonly notify = (notice: string): void => void this.#notices.add(notice);

  sawOutput(): void {
    this.#activity.firstOutputMs ??= Date.now() - this.#activity.startedAt;
  }

  count({ model, usage }: { model?: string; usage?: Usage }): void {
    this.#activity.answeredBy = model ?? this.#activity.answeredBy;
    if (usage) this.#activity.usage = addUsage(this.#activity.usage, usage);
  }

  end(state: 'completed' | 'cancelled'): void {
    const { usage, durationMs } = this.#report({ state });
    const tokens = usage ? `, ${usage.input} tokens in (${usage.cached} cached), ${usage.output} out` : '';
    this.access.log.info([`${this.#label} ${state} in ${durationMs} ms${tokens}.`, ...this.#notices].join(' '));
  }

  fail(error: GatewayError, final: boolean): void {
    const { kind, message, details } = error;
    this.#report({ state: 'failed', error: { kind, message, final, retryAfterMs: details.retryAfterMs } });
    this.access.log.warn(`${this.#label} failed: ${error.summary}`);
  }

  get #label(): string {
    return `${this.#activity.purpose} on ${JSON.stringify(this.#activity.slug)}`;
  }

  #report(ending: Pick<Activity, 'state' | 'error'>): Activity {
    const { usage, startedAt } = this.#activity;
    this.#activity.state = ending.state;
    const activity = {
      ...this.#activity,
      ...ending,
      durationMs: Date.now() - startedAt,
      cost: usage && this.price && costOf(usage, this.price),
      notices: this.#notices.size > 0 ? [...this.#notices] : undefined,
    };
    this.access.onActivity(activity);
    return activity;
  }
}

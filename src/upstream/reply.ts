import type { Usage } from '../core/activity.ts';
import type { Outcome, Sink } from '../core/call.ts';
import type { AdapterEvent, Finish } from '../core/conversation/events.ts';
import { sharesPlainState } from '../core/conversation/index.ts';
import { GatewayError } from '../core/errors.ts';
import type { Target } from '../core/provider/index.ts';

/** Passes one reply's events on until it ends, with its state marked by its issuer, and keeps how it ended. */
export class Reply {
  private finish?: Finish;
  private failure?: { body: unknown };
  private usage?: { usage: Usage; context?: number };

  constructor(
    private readonly sink: Sink,
    private readonly target: Target,
    private readonly issuer: string,
  ) {}

  get ended(): boolean {
    return this.finish !== undefined || this.failure !== undefined;
  }

  readonly emit = (event: AdapterEvent): void => {
    if (event.type === 'usage') this.usage = event;
    else if (this.ended) return;
    else if (event.type === 'error') this.failure = event;
    else if (event.type === 'finish') this.finish = event;
    else if (event.type === 'state') this.sink.emit({ ...event, issuer: this.issuer });
    else if (event.type === 'item' && event.item.type === 'reasoning')
      this.sink.emit({
        ...event,
        item: { ...event.item, issuer: this.issuer },
        plain: sharesPlainState(this.target.provider),
      });
    else this.sink.emit(event);
  };

  /** Counts replace one another within a reply, so the steps above hear only the last. */
  reportUsage(): void {
    if (this.usage) this.sink.emit({ type: 'usage', usage: this.usage.usage });
  }

  /** Throws unless the reply has ended properly. `explain` reads an error that the provider sent. */
  outcome(explain: (body: unknown) => GatewayError): Outcome {
    if (this.failure) throw explain(this.failure.body);
    if (this.finish) return { finish: this.finish, usage: this.contextUsage() };
    const cause = `${this.target.provider.name} ended its reply before it was complete.`;
    throw new GatewayError('server', `${cause} Try again, or switch model.`);
  }

  /** Server-side tools inflate the count of input. Where that could bring on a compaction, the estimate is used. */
  private contextUsage(): Usage | undefined {
    if (!this.usage) return undefined;
    const { usage, context } = this.usage;
    const input = context !== undefined && usage.input > this.target.model.contextWindow / 2 ? context : usage.input;
    return { ...usage, input, cached: Math.min(usage.cached, input) };
  }
}

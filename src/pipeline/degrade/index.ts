import {
  type CallContext,
  intercept,
  type ModelCall,
  type Outcome,
  perThread,
  type Sink,
  type Step,
} from '../../core/call.ts';
import { type ImagePart, imagesIn, type ModelRequest, textPart } from '../../core/conversation/index.ts';
import { GatewayError } from '../../core/errors.ts';
import { slugOf } from '../../core/provider/index.ts';
import { Collector } from '../collector.ts';
import { promptedRequest } from '../helper/ask.ts';
import { type Concessions, combine, concede } from './concessions.ts';
import type { Refused, Trial } from './remedies.ts';
import { type Rule, rulesFor } from './rules.ts';

const MAX_TRIALS = 12;

const concessionsOf = perThread(() => new Map<string, Concessions>());

/**
 * Sends a refused request again without what the provider may mean, the least first. What made it succeed is left out
 * for the rest of the thread. What did not is put back.
 */
export const degrade: Step = (next) => (request, context, sink) =>
  new Negotiation(next, request, context, sink).begin();

/** A request that was refused before anything was shown, for a reason that some rule knows. */
interface Refusal extends Refused {
  error: GatewayError;
  rules: Rule[];
}

async function* trialsFor(refusal: Refusal): AsyncIterable<Trial & { notice: string }> {
  for (const { remedy, notice } of refusal.rules) {
    for await (const trial of remedy(refusal)) yield { notice, ...trial };
  }
}

class Negotiation {
  private trials = 0;

  constructor(
    private readonly next: ModelCall,
    private readonly request: ModelRequest,
    private readonly context: CallContext,
    private readonly sink: Sink,
  ) {}

  async begin(): Promise<Outcome> {
    const known = concessionsOf(this.context.thread).get(slugOf(this.context.target));
    const result = await this.send(known);
    return 'error' in result ? this.answer(result, known ?? {}, []) : result;
  }

  private async send(concessions?: Concessions): Promise<Outcome | Refusal> {
    const { sink } = this;
    const [request, context] = concessions
      ? await concede(concessions, this.request, this.context)
      : [this.request, this.context];
    let wasAccepted = false;
    const watched = intercept(sink, (event) => {
      wasAccepted ||= event.type === 'headers';
      sink.emit(event);
    });
    try {
      return await this.next(request, context, watched);
    } catch (error) {
      const hasBegun = wasAccepted && sink.hasOutput();
      if (hasBegun || !(error instanceof GatewayError)) throw error;
      const rules = rulesFor(error);
      if (rules.length === 0) throw error;
      const { target, refusesImage } = context;
      const sent = target.model.images && !request.exact ? imagesIn(request.items) : [];
      const images = sent.filter((image) => !refusesImage?.(image));
      const takes = (some: ImagePart[]) => this.takes(some, context);
      return { error, rules, quote: error.details.quote ?? '', request, target, images, takes };
    }
  }

  private async answer(refusal: Refusal, given: Concessions, notices: string[]): Promise<Outcome> {
    const { thread, target, notify } = this.context;
    for await (const trial of trialsFor(refusal)) {
      if (++this.trials > MAX_TRIALS) break;
      const concessions = combine(given, trial);
      const result = await this.send(concessions);
      if (!('error' in result)) {
        concessionsOf(thread).set(slugOf(target), concessions);
        for (const notice of [...notices, trial.notice]) notify?.(notice);
        return result;
      }
      // Another complaint shows that this one has been met.
      const isMet =
        result.rules[0] !== refusal.rules[0] || trial.fields?.every((field) => !result.quote.includes(field));
      if (isMet) return this.answer(result, concessions, [...notices, trial.notice]);
    }
    throw refusal.error;
  }

  private async takes(images: ImagePart[], context: CallContext): Promise<boolean> {
    const request = promptedRequest('Answer with one word.', [textPart('Say OK.'), ...images], { effort: undefined });
    const unseen = new Collector();
    const billed = intercept(unseen, (event) => (event.type === 'usage' ? this.sink : unseen).emit(event));
    try {
      await this.next(request, { ...context, thread: {}, notify: undefined }, billed);
      return true;
    } catch (error) {
      if (error instanceof GatewayError && (error.kind === 'context' || rulesFor(error).length > 0)) return false;
      throw error;
    }
  }
}

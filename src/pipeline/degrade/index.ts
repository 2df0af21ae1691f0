import {
  type CallContext,
  intercept,
  type ModelCall,
  type Outcome,
  perThread,
  type Sink,
  type Step,
} from '../../core/call.ts';
import { type ImagePart, type ModelRequest, textPart } from '../../core/conversation/index.ts';
import { GatewayError } from '../../core/errors.ts';
import { slugOf } from '../../core/provider/index.ts';
import { Collector } from '../collector.ts';
import { promptedRequest } from '../helper/ask.ts';
import { type Concessions, combine, concede } from './concessions.ts';
import { imagesSent, type Refused, type Trial } from './remedies.ts';
import { rulesFor } from './rules.ts';

const MAX_TRIALS = 12;

const concessionsOf = perThread(() => new Map<string, Concessions>());

/**
 * Sends a refused request again without what the provider may mean, the least first. What made it succeed is left out
 * for the rest of the thread. What did not is put back.
 */
export const degrade: Step = (next) => (request, context, sink) =>
  new Negotiation(next, request, context, sink).begin();

/** A request that was refused before anything was shown, for a reason that some rule knows. */
class Refusal {
  constructor(
    readonly error: GatewayError,
    readonly request: ModelRequest,
    readonly context: CallContext,
  ) {}
}

class Negotiation {
  #trials = 0;

  constructor(
    private readonly next: ModelCall,
    private readonly request: ModelRequest,
    private readonly context: CallContext,
    private readonly sink: Sink,
  ) {}

  async begin(): Promise<Outcome> {
    const known = concessionsOf(this.context.thread).get(slugOf(this.context.target));
    const result = await this.#send(known);
    return result instanceof Refusal ? this.#answer(result, known ?? {}, []) : result;
  }

  async #send(concessions?: Concessions): Promise<Outcome | Refusal> {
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
      if (hasBegun || !(error instanceof GatewayError) || rulesFor(error).length === 0) throw error;
      return new Refusal(error, request, context);
    }
  }

  async #answer(refusal: Refusal, given: Concessions, notices: string[]): Promise<Outcome> {
    const { thread, target, notify } = this.context;
    const rules = rulesFor(refusal.error);
    for await (const trial of this.#trialsFor(refusal)) {
      if (++this.#trials > MAX_TRIALS) break;
      const concessions = combine(given, trial);
      const result = await this.#send(concessions);
      if (!(result instanceof Refusal)) {
        concessionsOf(thread).set(slugOf(target), concessions);
        for (const notice of [...notices, trial.notice]) notify?.(notice);
        return result;
      }
      // Another complaint shows that this one has been met.
      const { quote = '' } = result.error.details;
      const isMet = rulesFor(result.error)[0] !== rules[0] || trial.fields?.every((field) => !quote.includes(field));
      if (isMet) return this.#answer(result, concessions, [...notices, trial.notice]);
    }
    throw refusal.error;
  }

  async *#trialsFor({ error, request, context }: Refusal): AsyncIterable<Trial & { notice: string }> {
    const { target, refusesImage } = context;
    const refused: Refused = {
      quote: error.details.quote ?? '',
      request,
      target,
      images: imagesSent(request, target).filter((image) => !refusesImage?.(image)),
      takes: (images) => this.#takes(images, context),
    };
    for (const { remedy, notice } of rulesFor(error)) {
      for await (const trial of remedy(refused)) yield { notice, ...trial };
    }
  }

  async #takes(images: ImagePart[], context: CallContext): Promise<boolean> {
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

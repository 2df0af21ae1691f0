import { type CallContext, intercept, perThread, type Step } from '../core/call.ts';
import { GatewayError } from '../core/errors.ts';
import type { AdapterEvent, Finish } from '../core/events.ts';
import { NUDGE } from '../core/repair.ts';

const LONGEST_DETAIL = 600;

const lastReplyOf = perThread(() => ({ wasEmpty: false }));

/** Whether the model has called a tool, or has said anything since its last search. */
class Answered {
  #hasText = false;
  #hasCalls = false;

  get value(): boolean {
    return this.#hasText || this.#hasCalls;
  }

  see(event: AdapterEvent): void {
    if (event.type === 'text') this.#hasText ||= /\S/.test(event.text);
    else if (event.type === 'note' && event.note.searches) this.#hasText = false;
    else if (event.type === 'item' && event.item.type === 'call') this.#hasCalls = true;
    else if (event.type === 'item') this.#hasText ||= event.item.type !== 'reasoning';
  }
}

function declined({ target }: CallContext, { detail }: Finish): GatewayError {
  const why = detail ? ` (${detail.slice(0, LONGEST_DETAIL)})` : '';
  const message = `${target.provider.name}'s model declined to answer${why}. Rephrase the request, or switch model.`;
  return new GatewayError('refusal', message, { summary: 'The model declined.' });
}

export const requireAnswer: Step = (next) => async (request, context, sink) => {
  const last = lastReplyOf(context.thread);
  const { wasEmpty } = last;
  last.wasEmpty = false;
  const answered = new Answered();
  // Claude answers the same history with the same silence, so Codex's retry of an empty reply goes with a nudge.
  const outcome = await next(
    wasEmpty ? { ...request, items: [...request.items, NUDGE] } : request,
    context,
    intercept(sink, (event) => {
      answered.see(event);
      sink.emit(event);
    }),
  );
  if (outcome.finish.reason === 'refused') throw declined(context, outcome.finish);
  if (outcome.finish.reason !== 'max_tokens' && !answered.value) {
    last.wasEmpty = !wasEmpty;
    const message = `${context.target.provider.name}'s model sent an empty reply. Try again, or switch model.`;
    throw new GatewayError('server', message, { exhausted: wasEmpty });
  }
  context.verify?.(outcome);
  return outcome;
};

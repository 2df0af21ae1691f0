import type { Outcome, Step } from '../core/call.ts';
import { Collector } from './collector.ts';
import { addUsage } from './meter.ts';

/** The most times that a model is asked again within one reply, for one reason. */
export const MAX_ROUNDS = 6;

/** The outcome of a reply that took one more round. Output adds up, whereas the context is the latest round's. */
export function afterRound(before: Outcome | undefined, { finish, usage }: Outcome): Outcome {
  if (!usage) return { finish, usage: before?.usage };
  return { finish, usage: { ...addUsage(before?.usage, usage), input: usage.input, cached: usage.cached } };
}

export const outOfRounds = ({ usage }: Outcome): Outcome => ({
  usage,
  finish: { type: 'finish', reason: 'max_tokens' },
});

/** Has a model that paused carry on: by its token, or else by sending back the reply so far. */
export const resumePauses: Step = (next) => async (asked, context, sink) => {
  const reply = new Collector(sink);
  let request = asked;
  let outcome: Outcome | undefined;
  for (let round = 1; ; round++) {
    outcome = afterRound(outcome, await next(request, context, reply));
    const { finish } = outcome;
    if (finish.reason !== 'paused' || reply.items.some((item) => item.type === 'call')) return outcome;
    if (round > MAX_ROUNDS) return outOfRounds(outcome);
    const items = finish.resumeToken ? request.items : [...asked.items, ...reply.items];
    request = { ...asked, items, resumes: finish, ...(!finish.resumeToken && { toolChoice: 'auto' }) };
  }
};

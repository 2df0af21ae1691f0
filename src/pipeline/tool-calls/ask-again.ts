import { intercept, type Outcome, type Step } from '../../core/call.ts';
import { type Finish, isCallItem } from '../../core/conversation/events.ts';
import { type Item, type Note, noteItems, sharesPlainState, storedCall } from '../../core/conversation/index.ts';
import { GatewayError } from '../../core/errors.ts';
import { Collector } from '../collector.ts';
import { afterRound } from '../continuation.ts';
import { echoOf } from './index.ts';

/** Replies in a row of which no call could be run. */
const MAX_TRIES = 4;

function reminderFor({ lostCall }: Finish): string | undefined {
  if (!lostCall) return undefined;
  const again = 'Make the call again, whole, to one of your tools and as the last thing in your reply.';
  if (lostCall === true) return `Your last reply was meant to call a tool, but no call arrived. ${again}`;
  return `Your last reply had a tool call written as text, which was not run:\n\n${echoOf(lostCall)}\n\n${again} To show such text to the user, put it in a code fence.`;
}

/** Some servers fail the request when they cannot parse the model's call. */
function asLostCall(error: unknown): Outcome {
  if (!(error instanceof GatewayError && error.details.lostCall)) throw error;
  return { finish: { type: 'finish', reason: 'completed', lostCall: true } };
}

/** Tells the model of each call that could not be run. When that leaves Codex nothing to do, asks the model again. */
export const askAgain: Step = (next) => async (asked, context, sink) => {
  const { provider } = context.target;
  const said: Item[] = [];
  let outcome: Outcome | undefined;
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const reply = new Collector(sink);
    // A note would stop plain Codex from carrying such a thread on.
    const keep = (note: Note) =>
      sharesPlainState(provider) ? reply.items.push(...noteItems(note)) : reply.emit({ type: 'note', note });
    const results: Note['results'] = [];
    let hasCalls = false;
    const watched = intercept(reply, (event) => {
      if (!isCallItem(event)) return reply.emit(event);
      hasCalls ||= !event.problem;
      if (!event.problem) return reply.emit(event);
      results.push({ id: event.item.id, text: event.problem });
      keep({ calls: [storedCall(event.item)] });
    });
    const request = tries === 1 ? asked : { ...asked, items: [...asked.items, ...said] };
    outcome = afterRound(outcome, await next(request, context, watched).catch(asLostCall));
    const isOver = hasCalls || outcome.finish.reason !== 'completed';
    const reminder = isOver ? undefined : reminderFor(outcome.finish);
    if (results.length === 0 && !reminder) return outcome;
    keep({ results, reminder });
    context.notify?.('A tool call could not be run, and the model was told why.');
    if (isOver) return outcome;
    said.push(...reply.items);
    await sink.flush();
  }
  const cause = `${provider.name}'s model sent ${MAX_TRIES} replies in a row whose tool calls were malformed or could not be applied.`;
  throw new GatewayError('server', `${cause} None was run. Try again, or switch model.`, { exhausted: true });
};

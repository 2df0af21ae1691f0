import { type CallContext, intercept, perThread, type Step } from '../core/call.ts';
import { type AdapterEvent, type Finish, isCallItem } from '../core/conversation/events.ts';
import { type ModelRequest, type Note, NUDGE, sharesPlainState } from '../core/conversation/index.ts';
import { GatewayError } from '../core/errors.ts';
import { isPassthrough } from '../core/provider/index.ts';

const MAX_DETAIL_LENGTH = 600;
const SHOWN = new Set<AdapterEvent['type']>(['text', 'reasoning', 'state', 'search', 'raw', 'item', 'note']);

const lastReplyOf = perThread(() => ({ wasEmpty: false }));

const asksAgain = ({ searches, results, reminder }: Note): boolean => Boolean(searches ?? results ?? reminder);

function declined({ target }: CallContext, { detail }: Finish): GatewayError {
  const why = detail ? ` (${detail.slice(0, MAX_DETAIL_LENGTH)})` : '';
  const message = `${target.provider.name}'s model declined to answer${why}. Rephrase the request, or switch model.`;
  return new GatewayError('refusal', message, { summary: 'The model declined.' });
}

/** After a broken stream the history ends with the model's own words, which only the Responses API goes on from. */
function endsMidReply({ items }: ModelRequest, { target }: CallContext): boolean {
  const last = items.findLast((item) => item.type !== 'reasoning');
  return last?.type === 'message' && last.role === 'assistant' && !isPassthrough(target.provider);
}

export const requireAnswer: Step = (next) => async (request, context, sink) => {
  const last = lastReplyOf(context.thread);
  const { wasEmpty } = last;
  last.wasEmpty = false;
  let hasCalls = false;
  /** Since the model was last asked again. */
  let hasText = false;
  // Claude answers the same history with the same silence, so Codex's retry of an empty reply goes with a nudge.
  // Its note would keep plain Codex from going on with a thread of OpenAI's.
  const nudges = (wasEmpty && !sharesPlainState(context.target.provider)) || endsMidReply(request, context);
  let isUnnoted = nudges;
  const outcome = await next(
    nudges ? { ...request, items: [...request.items, NUDGE] } : request,
    context,
    intercept(sink, (event) => {
      // The thread keeps the nudge, so that later requests begin like this one. Any sooner, it would rule out a fallback.
      if (isUnnoted && SHOWN.has(event.type) && !('atEnd' in event)) {
        isUnnoted = false;
        sink.emit({ type: 'note', note: { nudged: true } });
      }
      if (event.type === 'text') hasText ||= /\S/.test(event.text);
      else if (event.type === 'note' && asksAgain(event.note)) hasText = false;
      else if (isCallItem(event)) hasCalls = true;
      else if (event.type === 'item') hasText ||= event.item.type !== 'reasoning';
      sink.emit(event);
    }),
  );
  if (outcome.finish.reason === 'refused') throw declined(context, outcome.finish);
  if (outcome.finish.reason !== 'max_tokens' && !hasText && !hasCalls) {
    last.wasEmpty = !wasEmpty;
    const message = `${context.target.provider.name}'s model sent an empty reply. Try again, or switch model.`;
    throw new GatewayError('server', message, { exhausted: wasEmpty });
  }
  context.verify?.(outcome);
  return outcome;
};

import { type CallContext, intercept, type ModelCall, type Outcome, type Sink, type Step } from '../../core/call.ts';
import { type Item, type ModelRequest, textMessage } from '../../core/conversation.ts';
import { GatewayError } from '../../core/errors.ts';
import { Collector } from '../collector.ts';

/** The last item of a request to summarise, where Codex has not put one of its own. */
export const SUMMARY_PROMPT = textMessage(
  'user',
  `This conversation is about to be replaced by your summary of it. Call no tool. Write what a colleague needs in order to carry on: the user's goal and constraints, what is done and in which files, what was tried and failed, exact names, commands and errors that still matter, and the next steps.`,
);
const MAX_TRIMS = 4;
const TRIM_NOTICE = 'The thread was too long to summarise whole, so its oldest tool calls and replies were left out.';

/** Codex sees nothing of a summary until it is known to be whole, because it would replace the history with whatever came. */
export const summarise: Step = (next) => (request, context, sink) => {
  if (context.purpose !== 'compaction') return next(request, context, sink);
  const whole = { ...request, toolChoice: 'none' as const, output: undefined, oneOff: true };
  return summariseWithin(MAX_TRIMS, next, whole, context, sink);
};

async function summariseWithin(
  trims: number,
  next: ModelCall,
  request: ModelRequest,
  context: CallContext,
  sink: Sink,
): Promise<Outcome> {
  const reply = new Collector();
  // Codex keeps the user's images, so their descriptions go with the summary.
  const hidden = intercept(reply, (event) =>
    (event.type === 'headers' || event.type === 'note' ? sink : reply).emit(event),
  );
  const verify = ({ finish }: Outcome) => {
    if (reply.text && finish.reason !== 'max_tokens') return;
    const cause = `${context.target.provider.name}'s summary of the thread was ${reply.text ? 'cut off' : 'empty'}, so the history was kept.`;
    throw new GatewayError('rejected', `${cause} Compact again, or switch model.`);
  };
  try {
    const outcome = await next(request, { ...context, verify }, hidden);
    sink.emit({ type: 'summary', text: reply.text });
    return outcome;
  } catch (error) {
    // Codex would drop one item per request from the very start, the prompt and the user's task first.
    const items =
      error instanceof GatewayError && error.kind === 'context' && trims > 0 && withoutOlderHalf(request.items);
    if (!items) throw error;
    return summariseWithin(trims - 1, next, { ...request, items, notices: [TRIM_NOTICE] }, context, sink);
  }
}

/** Keeps all that the user and Codex said, and the newer half of the model's work. */
function withoutOlderHalf(items: readonly Item[]): Item[] | undefined {
  const work = items.filter((item) => !('role' in item) || item.role === 'assistant');
  let cut = Math.ceil(work.length / 2);
  while (work[cut]?.type === 'result') cut++;
  const dropped = new Set(work.slice(0, cut));
  return dropped.size > 0 ? items.filter((item) => !dropped.has(item)) : undefined;
}
